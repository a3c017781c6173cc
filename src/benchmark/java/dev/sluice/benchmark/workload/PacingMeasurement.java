package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.Samples;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Measures, from release timestamps, how evenly a leaky bucket drains a backlog. The backlog is
 * filled first under a limit of 1/h, so that ingest throughput does not affect the result.
 */
record PacingMeasurement(List<Integer> ratesPerSecond) implements Workload.Measurement {
  private static final int WARM_UP_SECONDS = 10;

  static String formatRateLabel(int ratePerSecond) {
    return String.format(Locale.ROOT, "%,d/s", ratePerSecond);
  }

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    for (int ratePerSecond : ratesPerSecond) {
      SubjectSpec spec =
          SubjectSpec.of(
                  Implementation.SLUICE,
                  EventGenerator.ofRandomTenants(1),
                  Limit.leakyBucket("1/h"))
              .withLabel(formatRateLabel(ratePerSecond))
              .withReleaseTimestamps();
      int warmUpEventCount = ratePerSecond * WARM_UP_SECONDS;
      int eventsPerRound = (int) (ratePerSecond * 2 * options.roundSeconds());
      try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
        BenchmarkSubject sluice = subjects.getSubjects().getFirst();
        sluice.measureFloodIngest(warmUpEventCount + options.rounds() * eventsPerRound);
        sluice.getProcesses().stop();
        sluice.restartWithLimit(Limit.leakyBucket(ratePerSecond + "/s"));
        LongStream.Builder timestamps = LongStream.builder();
        sluice.readToEndOfOutput((_, record) -> timestamps.add(record.timestamp()));
        sluice.outputVerifier.requireAtMost(sluice.getMaxReleasesSinceStart());
        long[] releaseTimesMs = timestamps.build().toArray();
        for (int startIndex = warmUpEventCount;
            startIndex < releaseTimesMs.length;
            startIndex += eventsPerRound) {
          recordMetrics(
              Arrays.copyOfRange(releaseTimesMs, startIndex, startIndex + eventsPerRound),
              ratePerSecond,
              results);
        }
      }
    }
  }

  /**
   * Records the rate error and the jitter. Jitter is relative to an evenly spaced schedule through
   * the earliest release, so one stall counts against every later release.
   */
  private static void recordMetrics(
      long[] releaseTimesMs, int ratePerSecond, WorkloadResults results) {
    double intervalMs = 1000.0 / ratePerSecond;
    double[] deviationsMs =
        IntStream.range(0, releaseTimesMs.length)
            .mapToDouble(i -> releaseTimesMs[i] - releaseTimesMs[0] - i * intervalMs)
            .toArray();
    double relativeRate =
        (releaseTimesMs.length - 1)
            * intervalMs
            / (releaseTimesMs[releaseTimesMs.length - 1] - releaseTimesMs[0]);
    results.addSample(
        formatRateLabel(ratePerSecond), Metric.RATE_ERROR, Math.abs(relativeRate - 1) * 100);
    double minDeviationMs = Arrays.stream(deviationsMs).min().orElseThrow();
    results.addSample(
        formatRateLabel(ratePerSecond),
        Metric.RELEASE_JITTER_P99,
        Samples.computePercentile(deviationsMs, 99) - minDeviationMs);
  }
}
