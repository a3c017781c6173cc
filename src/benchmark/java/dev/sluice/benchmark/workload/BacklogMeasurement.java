package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures ingest throughput while nearly every event is excess, then drain throughput after a
 * restart with a non-binding limit. Each round starts with empty topics and state.
 *
 * @param backlogSizes the number of events sent to each subject, in the order of {@code specs}
 */
record BacklogMeasurement(
    List<SubjectSpec> specs, List<Integer> backlogSizes, boolean runsMultipleRounds)
    implements Workload.Measurement {
  private static final int BATCH_SIZE = 1_000_000;
  private static final Limit DRAIN_LIMIT = Limit.tokenBucket("10000000/s", 10_000_000);

  /** The sum of the output's end offsets, the time and the CPU time at one instant of a drain. */
  private record DrainSnapshot(long offsetSum, long nanos, long cpuNanos) {
    BenchmarkSubject.Timing getTimingUntil(DrainSnapshot later) {
      return new BenchmarkSubject.Timing(
          (int) (later.offsetSum - offsetSum),
          (later.nanos - nanos) / 1e9,
          later.cpuNanos - cpuNanos);
    }
  }

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    for (int round = 0; round < (runsMultipleRounds ? options.getLongRoundCount() : 1); round++) {
      try (SubjectGroup subjects = new SubjectGroup(environment, options.selectSubjects(specs))) {
        Map<BenchmarkSubject, Long> peakMegabytesBySubject = new HashMap<>();
        measureIngest(subjects, results);
        for (BenchmarkSubject subject : subjects.getSubjects()) {
          subject.readAvailableOutput();
          subject.outputVerifier.requireAtMost(
              subject.getSpec().events().tenantCount() * subject.getMaxReleasesSinceStart());
          peakMegabytesBySubject.put(subject, subject.getProcesses().readPeakRssMegabytes());
          subject.getProcesses().stop();
        }
        for (BenchmarkSubject subject : subjects.getRoundOrder(round)) {
          measureDrain(subject, results);
          long peakMegabytes =
              Math.max(
                  peakMegabytesBySubject.get(subject),
                  subject.getProcesses().readPeakRssMegabytes());
          results.addSample(subject.getLabel(), Metric.PEAK_RSS, (double) peakMegabytes);
          subject.readToEndOfOutput(BenchmarkSubject.OutputListener.NONE);
          subject.getProcesses().close();
        }
      }
    }
  }

  /**
   * Sends batches to the subjects alternately. Each subject's first batch is an unrecorded warm-up.
   */
  private void measureIngest(SubjectGroup subjects, WorkloadResults results) {
    Map<BenchmarkSubject, BenchmarkSubject.FloodTiming> totalTimings = new LinkedHashMap<>();
    for (int batchIndex = 0;
        batchIndex < Collections.max(backlogSizes) / BATCH_SIZE;
        batchIndex++) {
      for (BenchmarkSubject subject : subjects.getRoundOrder(batchIndex)) {
        if (batchIndex < backlogSizes.get(specs.indexOf(subject.getSpec())) / BATCH_SIZE) {
          BenchmarkSubject.FloodTiming timing = subject.measureFloodIngest(BATCH_SIZE);
          if (subject.getSpec().implementation() == Implementation.SLUICE) {
            subject.verifyRetryTopic();
          }
          subject.deleteConsumedRecords();
          if (batchIndex > 0) {
            totalTimings.merge(subject, timing, BenchmarkSubject.FloodTiming::plus);
          }
        }
      }
    }
    for (BenchmarkSubject subject : subjects.getSubjects()) {
      BenchmarkSubject.FloodTiming total = totalTimings.get(subject);
      results.addTiming(
          subject,
          total.retryRecordsWritten(),
          Metric.INGEST_THROUGHPUT,
          Metric.INGEST_CPU_PER_EVENT);
      results.addSample(
          subject.getLabel(),
          Metric.INPUT_COMMIT_THROUGHPUT,
          total.inputCommitted().getEventsPerSecond());
      results.addSample(
          subject.getLabel(),
          Metric.RETRY_READ_BACK_THROUGHPUT,
          total.retryRecordsConsumed().getEventsPerSecond());
    }
  }

  /**
   * Measures the drain from the output's end offsets, of which transaction markers are under 0.1%.
   * The first quintile warms up the restarted JVM, so the second is taken as the start rate.
   */
  private static void measureDrain(BenchmarkSubject subject, WorkloadResults results) {
    long startOffsetSum = subject.fetchOutputEndOffsetSum();
    long backlogSize = (long) subject.getSentCount() - subject.outputVerifier.getReceivedCount();
    subject.restartWithLimit(DRAIN_LIMIT);
    List<DrainSnapshot> quintileSnapshots = new ArrayList<>();
    for (int quintile = 1; quintile <= 5; quintile++) {
      // Excludes the last 0.1% of the backlog, which transaction markers make uncountable.
      long targetOffsetSum = startOffsetSum + backlogSize * quintile / 5 - backlogSize / 1000;
      subject.waitUntil(
          "its backlog to drain", () -> subject.fetchOutputEndOffsetSum() >= targetOffsetSum);
      quintileSnapshots.add(
          new DrainSnapshot(
              subject.fetchOutputEndOffsetSum(),
              System.nanoTime(),
              subject.getProcesses().getCpuNanos()));
    }
    results.addTiming(
        subject,
        quintileSnapshots.get(0).getTimingUntil(quintileSnapshots.get(4)),
        Metric.DRAIN_THROUGHPUT,
        Metric.DRAIN_CPU_PER_EVENT);
    double startRate =
        quintileSnapshots.get(0).getTimingUntil(quintileSnapshots.get(1)).getEventsPerSecond();
    double endRate =
        quintileSnapshots.get(3).getTimingUntil(quintileSnapshots.get(4)).getEventsPerSecond();
    results.addSample(subject.getLabel(), Metric.DRAIN_END_TO_START_RATIO, endRate / startRate);
  }
}
