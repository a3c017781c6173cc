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
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Measures, from release timestamps, the percentage of its rate that the slowest of many backlogged
 * tenants receives. The backlogs are filled under a limit of 1/h, and drained after a restart.
 */
record ManyBacklogsMeasurement(int tenantCount) implements Workload.Measurement {
  /** With 100,000 tenants, this gives 20,000 releases per second, each from a different backlog. */
  private static final int RELEASE_INTERVAL_MS = 5000;

  /** A tenant's first event passes immediately, and its second is released during JVM warm-up. */
  private static final int UNTIMED_EVENTS_PER_TENANT = 2;

  private static final int TIMED_EVENTS_PER_TENANT = 7;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    for (int round = 0; round < options.getLongRoundCount(); round++) {
      fillAndDrain(environment, results);
    }
  }

  private void fillAndDrain(BenchmarkEnvironment environment, WorkloadResults results) {
    EventGenerator events =
        EventGenerator.ofTenantFunction(tenantCount, eventNumber -> eventNumber % tenantCount);
    SubjectSpec spec =
        SubjectSpec.of(Implementation.SLUICE, events, Limit.tokenBucket("1/h", 1))
            .withReleaseTimestamps();
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
      BenchmarkSubject sluice = subjects.getSubjects().getFirst();
      BenchmarkSubject.Timing ingestTiming =
          sluice
              .measureFloodIngest(
                  tenantCount * (UNTIMED_EVENTS_PER_TENANT + TIMED_EVENTS_PER_TENANT)
                      - sluice.getSentCount())
              .retryRecordsWritten();
      results.addTiming(
          sluice, ingestTiming, Metric.INGEST_THROUGHPUT, Metric.INGEST_CPU_PER_EVENT);
      sluice.getProcesses().stop();
      sluice.restartWithLimit(Limit.tokenBucket("1/" + RELEASE_INTERVAL_MS + "ms", 1));
      long[] releaseTimesMs = new long[sluice.getSentCount()];
      sluice.readToEndOfOutput(
          (eventNumber, record) -> releaseTimesMs[eventNumber] = record.timestamp());
      int spanEventCount = (TIMED_EVENTS_PER_TENANT - 1) * tenantCount;
      DoubleSummaryStatistics spansMs =
          IntStream.range(
                  UNTIMED_EVENTS_PER_TENANT * tenantCount,
                  (UNTIMED_EVENTS_PER_TENANT + 1) * tenantCount)
              .mapToDouble(firstNumber ->
                  releaseTimesMs[firstNumber + spanEventCount] - releaseTimesMs[firstNumber])
              .summaryStatistics();
      double expectedSpanMs = (TIMED_EVENTS_PER_TENANT - 1) * RELEASE_INTERVAL_MS;
      if (spansMs.getMin() < expectedSpanMs - Limit.SLACK_MS) {
        throw new InvalidRunException(
            "a tenant was released at %.1f%% of its rate limit"
                .formatted(100 * expectedSpanMs / spansMs.getMin()));
      }
      results.addSample(
          sluice.getLabel(), Metric.MIN_TENANT_RATE, 100 * expectedSpanMs / spansMs.getMax());
      results.addPeakMemory(sluice);
    }
  }
}
