package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.InvalidRunException;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Measures, from release timestamps, how soon an idle cap reaches 90% utilization after a backlog
 * appears, and its utilization afterwards.
 */
record CapUtilizationMeasurement(List<CapCase> cases) implements Workload.Measurement {
  private static final int MEASURED_SECONDS = 10;
  private static final int PARTITION_COUNT = 32;
  private static final long IDLE_MS = 4000;

  /** A cap and a tenant count. With one tenant, all demand is in one partition. */
  record CapCase(int capPerSecond, int tenantCount) {
    String getLabel() {
      return PacingMeasurement.formatRateLabel(capPerSecond)
          + (tenantCount == 1 ? ", 1 partition of 32" : ", all 32 partitions");
    }
  }

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    for (CapCase capCase : cases) {
      int rate = capCase.capPerSecond();
      SubjectSpec spec =
          SubjectSpec.of(
                  Implementation.SLUICE,
                  EventGenerator.ofRandomTenants(capCase.tenantCount())
                      .withPartitionCount(PARTITION_COUNT),
                  Limit.tokenBucket("1000000/s", 1_000_000))
              .withDownstream("{rate: " + rate + "/s}")
              .withLabel(capCase.getLabel())
              .withReleaseTimestamps();
      try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
        BenchmarkSubject sluice = subjects.getSubjects().getFirst();
        // Round 0 warms up the JVM, and is not recorded.
        for (int round = 0; round <= options.getLongRoundCount(); round++) {
          Waits.sleepMillis(IDLE_MS);
          sluice.sendInTransaction(rate * (MEASURED_SECONDS + 5));
          long startMs = System.currentTimeMillis();
          LongStream.Builder timestamps = LongStream.builder();
          sluice.readAllSentEvents((_, record) -> timestamps.add(record.timestamp() - startMs));
          long[] releaseTimesMs = timestamps.build().sorted().toArray();
          requireCapBound(releaseTimesMs, rate);
          if (round > 0) {
            recordMetrics(releaseTimesMs, capCase, results);
          }
        }
      }
    }
  }

  /**
   * Records the utilization and the ramp-up time. Ramp-up ends with the earliest one-second window
   * from which every window reaches 90% of the cap, with a tolerance of one event.
   */
  private static void recordMetrics(
      long[] releaseTimesMs, CapCase capCase, WorkloadResults results) {
    long rampUpMs = 1000L * MEASURED_SECONDS;
    while (rampUpMs > 1000
        && countReleases(releaseTimesMs, rampUpMs - 1100, rampUpMs - 100) + 1
            >= 0.9 * capCase.capPerSecond()) {
      rampUpMs -= 100;
    }
    results.addSample(capCase.getLabel(), Metric.CAP_RAMP_UP_TIME, (double) rampUpMs / 1000);
    results.addSample(
        capCase.getLabel(),
        Metric.CAP_UTILIZATION,
        100.0
            * (double) countReleases(releaseTimesMs, 3000, 3000 + 1000L * (MEASURED_SECONDS - 2))
            / (MEASURED_SECONDS - 2)
            / capCase.capPerSecond());
  }

  private static long countReleases(long[] releaseTimesMs, long fromMs, long toMs) {
    return Arrays.stream(releaseTimesMs)
        .filter(timeMs -> timeMs >= fromMs && timeMs < toMs)
        .count();
  }

  /** Fails the run if the releases exceed a cap whose burst is one second of its rate. */
  static void requireCapBound(long[] releaseTimesMs, int capPerSecond) {
    double excessCount = 0;
    for (int i = 0; i < releaseTimesMs.length; i++) {
      excessCount =
          Math.max(
                  0,
                  excessCount
                      - (i == 0
                          ? 0
                          : (double) (releaseTimesMs[i] - releaseTimesMs[i - 1])
                              * capPerSecond
                              / 1000))
              + 1;
      if (excessCount > capPerSecond * (1 + Limit.SLACK_MS / 1000.0) + 1e-6) {
        throw new InvalidRunException(
            "releases exceed the rate of a %d/s cap by %.0f events, which is more than its burst"
                .formatted(capPerSecond, excessCount));
      }
    }
  }
}
