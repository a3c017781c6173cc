package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.Samples;
import dev.sluice.benchmark.result.WorkloadResults;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Measures the latency from the producer to a {@code read_committed} consumer, at a constant rate.
 *
 * @param isTimedEvent selects the timed events by event number. The others may remain in a backlog
 */
record LatencyMeasurement(List<SubjectSpec> specs, int eventsPerSecond, IntPredicate isTimedEvent)
    implements Workload.Measurement {
  private static final int WARM_UP_SECONDS = 15;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    try (SubjectGroup subjects = new SubjectGroup(environment, options.selectSubjects(specs))) {
      subjects
          .getSubjects()
          .forEach(subject -> measureLatencies(environment, subject, WARM_UP_SECONDS));
      for (int round = 0; round < options.rounds(); round++) {
        for (BenchmarkSubject subject : subjects.getRoundOrder(round)) {
          double[] latenciesMs = measureLatencies(environment, subject, 2 * options.roundSeconds());
          results.addSample(
              subject.getLabel(), Metric.LATENCY_P50, Samples.computePercentile(latenciesMs, 50));
          results.addSample(
              subject.getLabel(), Metric.LATENCY_P99, Samples.computePercentile(latenciesMs, 99));
        }
      }
      for (BenchmarkSubject subject : subjects.getSubjects()) {
        int sentCount = subject.getSentCount();
        long timedCount = IntStream.range(0, sentCount).filter(isTimedEvent).count();
        subject.outputVerifier.requireNoneSkipped(sentCount);
        if (subject.getSpec().implementation().enforcesLimit()) {
          subject.outputVerifier.requireAtMost(timedCount + subject.getMaxReleasesSinceStart());
        }
      }
    }
  }

  /**
   * Sends events for {@code seconds}, and returns their latencies. Each is measured from the
   * event's scheduled send time, to avoid coordinated omission.
   */
  private double[] measureLatencies(
      BenchmarkEnvironment environment, BenchmarkSubject subject, double seconds) {
    int firstNumber = subject.getSentCount();
    int eventCount = (int) (eventsPerSecond * seconds);
    double[] latenciesMs =
        new double
            [(int)
                IntStream.range(firstNumber, firstNumber + eventCount)
                    .filter(isTimedEvent)
                    .count()];
    int[] receivedCount = {0};
    long startNanos = System.nanoTime();
    CompletableFuture<Void> sender =
        CompletableFuture.runAsync(() -> {
          while (subject.getSentCount() < firstNumber + eventCount) {
            int dueCount =
                (int) Math.min(eventCount, Waits.getElapsedSeconds(startNanos) * eventsPerSecond);
            subject.sendEvents(
                environment.plainProducer, firstNumber + dueCount - subject.getSentCount());
            Waits.sleepMillis(1);
          }
        });
    subject.readOutputUntil(
        () -> receivedCount[0] == latenciesMs.length,
        (eventNumber, _) -> {
          if (isTimedEvent.test(eventNumber)) {
            double dueSeconds = (double) (eventNumber - firstNumber) / eventsPerSecond;
            latenciesMs[receivedCount[0]++] =
                (Waits.getElapsedSeconds(startNanos) - dueSeconds) * 1000;
          }
        });
    sender.join();
    environment.plainProducer.flush();
    // Wait until the input is consumed, so that this subject uses no CPU while the next is
    // measured.
    subject.awaitIngestComplete();
    subject.deleteConsumedRecords();
    return latenciesMs;
  }
}
