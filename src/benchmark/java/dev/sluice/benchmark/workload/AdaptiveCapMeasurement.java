package dev.sluice.benchmark.workload;

import dev.sluice.app.demo.RateLimitedConsumer;
import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerConfig;

/**
 * Measures how an adaptive cap follows the lag of a real consumer whose capacity drops from 5,000/s
 * to 1,000/s and recovers. The lag is computed from event counts, independently of Sluice and of
 * committed offsets.
 *
 * @param commitIntervalMs the consumer's offset commit interval
 * @param stepSeconds the duration of each capacity level
 */
record AdaptiveCapMeasurement(int commitIntervalMs, int stepSeconds)
    implements Workload.Measurement {
  static final String SLOWDOWN_LABEL = "down to 1,000/s";
  static final String RECOVERY_LABEL = "back to 5,000/s";

  private static final int TARGET_LAG = 2000;
  private static final int HIGH_CAPACITY = 5000;
  private static final int LOW_CAPACITY = 1000;

  /** Covers the events that are released while the backlog is being filled. */
  private static final int INGEST_MARGIN_EVENTS = 40 * HIGH_CAPACITY;

  /** The window over which the consumer's utilization is averaged. */
  private static final int UTILIZATION_WINDOW_SECONDS = 2;

  @Override
  public boolean canRunConcurrently() {
    return true;
  }

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    String consumerGroup = environment.generateRunId();
    // The maximum rate exceeds both capacities, so the controller must find each of them.
    SubjectSpec spec =
        SubjectSpec.of(
                Implementation.SLUICE,
                EventGenerator.ofRandomTenants(100),
                Limit.tokenBucket("5000/s", 5000))
            .withDownstream(
                "{rate: 8000/s, consumer-group: %s, adapt: {min: 200/s, target-lag: %d}}"
                    .formatted(consumerGroup, TARGET_LAG));
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec));
        RateLimitedConsumer consumer =
            new RateLimitedConsumer(
                Map.of(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, environment.getBootstrapServers()),
                consumerGroup,
                subjects.getSubjects().getFirst().getOutputTopic(),
                Duration.ofMillis(commitIntervalMs),
                HIGH_CAPACITY)) {
      BenchmarkSubject sluice = subjects.getSubjects().getFirst();
      int rounds = options.getLongRoundCount();
      sluice.measureIngest(
          stepSeconds * (HIGH_CAPACITY + rounds * (HIGH_CAPACITY + LOW_CAPACITY))
              + INGEST_MARGIN_EVENTS);
      measureCapacityStep(sluice, consumer, HIGH_CAPACITY, "warm-up", new WorkloadResults());
      for (int round = 0; round < rounds; round++) {
        measureCapacityStep(sluice, consumer, LOW_CAPACITY, SLOWDOWN_LABEL, results);
        measureCapacityStep(sluice, consumer, HIGH_CAPACITY, RECOVERY_LABEL, results);
      }
    }
  }

  /**
   * Sets the consumer's capacity and records the settling time: the time after which the lag stays
   * below twice {@code TARGET_LAG} and the consumer's utilization stays at 85% or more.
   */
  private void measureCapacityStep(
      BenchmarkSubject sluice,
      RateLimitedConsumer consumer,
      int capacity,
      String label,
      WorkloadResults results) {
    consumer.setCapacity(capacity);
    long startNanos = System.nanoTime();
    long[] consumedCounts = new long[stepSeconds + 1];
    long[] lags = new long[stepSeconds + 1];
    for (int second = 0; second <= stepSeconds; second++) {
      while (Waits.getElapsedSeconds(startNanos) < second) {
        sluice.pollOutput(BenchmarkSubject.OutputListener.NONE);
      }
      consumedCounts[second] = consumer.getConsumedCount();
      lags[second] = sluice.outputVerifier.getReceivedCount() - consumedCounts[second];
    }
    System.err.printf("  %s: lag %s%n", label, Arrays.toString(lags));
    int lastUnsettledSecond = stepSeconds;
    while (lastUnsettledSecond > UTILIZATION_WINDOW_SECONDS
        && lags[lastUnsettledSecond] < 2 * TARGET_LAG
        && (double)
                (consumedCounts[lastUnsettledSecond]
                    - consumedCounts[lastUnsettledSecond - UTILIZATION_WINDOW_SECONDS])
            >= 0.85 * UTILIZATION_WINDOW_SECONDS * capacity) {
      lastUnsettledSecond--;
    }
    int firstSettledSecond = Math.min(lastUnsettledSecond + 1, stepSeconds - 1);
    results.addSample(label, Metric.SETTLING_TIME, lastUnsettledSecond + 1);
    results.addSample(
        label,
        Metric.STEADY_STATE_MAX_LAG,
        (double) Arrays.stream(lags, firstSettledSecond, stepSeconds + 1).max().orElseThrow());
    results.addSample(
        label,
        Metric.CONSUMER_UTILIZATION,
        100.0
            * (double) (consumedCounts[stepSeconds] - consumedCounts[firstSettledSecond])
            / (stepSeconds - firstSettledSecond)
            / capacity);
  }
}
