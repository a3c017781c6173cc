package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.InvalidRunException;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Measures, from release timestamps, the drain rate of many backlogs as a percentage of the sum of
 * their limits. The rate is that of the interval in which every tenant has spent its burst and
 * still has a backlog. If that interval is under half of the drain, the rate is that of the whole
 * drain, which includes the ingest and takes at least 14 s.
 */
record PartitionDrainMeasurement(int partitionCount) implements Workload.Measurement {
  private static final int TENANT_COUNT = 2000;
  private static final int EVENTS_PER_TENANT = 300;

  /** The rate of each tenant's limit, and also its burst. */
  private static final int RATE_PER_SECOND = 20;

  /** The time from a tenant's first release to its last, at exactly its rate. */
  private static final long EXPECTED_SPAN_MS =
      1000L * (EVENTS_PER_TENANT - RATE_PER_SECOND) / RATE_PER_SECOND;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    EventGenerator events =
        EventGenerator.ofTenantFunction(TENANT_COUNT, eventNumber -> eventNumber % TENANT_COUNT)
            .withPartitionCount(partitionCount);
    SubjectSpec spec =
        SubjectSpec.of(
                Implementation.SLUICE,
                events,
                Limit.tokenBucket(RATE_PER_SECOND + "/s", RATE_PER_SECOND))
            .withReleaseTimestamps();
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
      BenchmarkSubject sluice = subjects.getSubjects().getFirst();
      // An unrecorded drain warms up the JVM.
      measureDrain(sluice, new WorkloadResults());
      for (int round = 0; round < options.getLongRoundCount(); round++) {
        measureDrain(sluice, results);
      }
      sluice.readToEndOfOutput(BenchmarkSubject.OutputListener.NONE);
      results.addPeakMemory(sluice);
    }
  }

  private static void measureDrain(BenchmarkSubject sluice, WorkloadResults results) {
    int firstNumber = sluice.getSentCount();
    // Indexed by the event's position among its tenant's events, then by tenant.
    long[][] releaseTimesMs = new long[EVENTS_PER_TENANT][TENANT_COUNT];
    sluice.sendInTransaction(TENANT_COUNT * EVENTS_PER_TENANT);
    sluice.readAllSentEvents((eventNumber, record) ->
        releaseTimesMs[(eventNumber - firstNumber) / TENANT_COUNT][eventNumber % TENANT_COUNT] =
            record.timestamp());
    long[] firstTimesMs = releaseTimesMs[0];
    long[] lastTimesMs = releaseTimesMs[EVENTS_PER_TENANT - 1];
    requireLimitEnforced(firstTimesMs, lastTimesMs);
    long fromMs = findMax(releaseTimesMs[2 * RATE_PER_SECOND]);
    long toMs = findMin(lastTimesMs);
    long drainMs = findMax(lastTimesMs) - findMin(firstTimesMs);
    if (toMs - fromMs < drainMs / 2) {
      // Tenants were served so unevenly that the common interval is not representative.
      fromMs = findMin(firstTimesMs);
      toMs = findMax(lastTimesMs);
    }
    double allowedCount = (toMs - fromMs) / 1000.0 * RATE_PER_SECOND * TENANT_COUNT;
    results.addSample(
        sluice.getLabel(),
        Metric.DRAIN_RATE_OF_LIMIT,
        100 * (double) countReleases(releaseTimesMs, fromMs, toMs) / allowedCount);
    results.addSample(sluice.getLabel(), Metric.DRAIN_TIME, drainMs / 1000.0);
    long[] sortedSpansMs =
        IntStream.range(0, TENANT_COUNT)
            .mapToLong(i -> lastTimesMs[i] - firstTimesMs[i])
            .sorted()
            .toArray();
    results.addSample(
        sluice.getLabel(),
        Metric.MEDIAN_TENANT_RATE,
        100.0 * EXPECTED_SPAN_MS / (double) sortedSpansMs[TENANT_COUNT / 2]);
  }

  /** Counts the releases from {@code fromMs} until {@code toMs}, without each tenant's burst. */
  private static long countReleases(long[][] releaseTimesMs, long fromMs, long toMs) {
    return Arrays.stream(releaseTimesMs)
        .skip(RATE_PER_SECOND)
        .flatMapToLong(Arrays::stream)
        .filter(timeMs -> timeMs >= fromMs && timeMs < toMs)
        .count();
  }

  private static void requireLimitEnforced(long[] firstTimesMs, long[] lastTimesMs) {
    long minSpanMs = EXPECTED_SPAN_MS - Limit.SLACK_MS;
    for (int tenantIndex = 0; tenantIndex < TENANT_COUNT; tenantIndex++) {
      long spanMs = lastTimesMs[tenantIndex] - firstTimesMs[tenantIndex];
      if (spanMs < minSpanMs) {
        throw new InvalidRunException(
            "tenant %d was drained in %d ms, but its limit requires %d ms"
                .formatted(tenantIndex, spanMs, minSpanMs));
      }
    }
  }

  private static long findMin(long[] values) {
    return Arrays.stream(values).min().orElseThrow();
  }

  private static long findMax(long[] values) {
    return Arrays.stream(values).max().orElseThrow();
  }
}
