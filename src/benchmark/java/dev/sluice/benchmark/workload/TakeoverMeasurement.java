package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.BenchmarkSubject.Timing;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Measures a takeover of many waiting tenants. A cap of 1/s holds one event of each tenant. The
 * instance is then killed, and a second one restores its state from the changelogs and drains it
 * under a non-binding cap. The takeover lasts from the kill until every partition releases again.
 * The drain lasts from the second instance's first release until its last.
 */
record TakeoverMeasurement(int tenantCount) implements Workload.Measurement {
  private static final String FIRST_LABEL = "first instance";
  private static final String SECOND_LABEL = "second instance";
  private static final int BATCH_COUNT = 5;

  /** More offsets than the first instance's last transactions can add to an output partition. */
  private static final int RESUMED_OFFSET_COUNT = 20;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    SubjectSpec spec =
        SubjectSpec.of(
                Implementation.SLUICE,
                EventGenerator.ofRandomTenants(tenantCount),
                Limit.tokenBucket("100/s", 100))
            .withDownstream("{rate: 1/s}")
            .withSmallHeap();
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
      BenchmarkSubject sluice = subjects.getSubjects().getFirst();
      measureFill(sluice, results);
      measureTakeoverAndDrain(sluice, results);
      sluice.readToEndOfOutput(BenchmarkSubject.OutputListener.NONE);
      sluice.requireNoDeadLetters();
    }
  }

  private void measureFill(BenchmarkSubject sluice, WorkloadResults results) {
    Timing total = new Timing(0, 0, 0);
    for (int batchesLeft = BATCH_COUNT; batchesLeft > 0; batchesLeft--) {
      total = total.plus(sluice.measureIngest((tenantCount - sluice.getSentCount()) / batchesLeft));
      sluice.requireNoDeadLetters();
    }
    sluice.readAvailableOutput();
    // The tenants' limit of 100/s is a loose bound on the cap of 1/s.
    sluice.outputVerifier.requireAtMost(sluice.getMaxReleasesSinceStart());
    results.addSample(FIRST_LABEL, Metric.INGEST_THROUGHPUT, total.getEventsPerSecond());
    results.addSample(
        FIRST_LABEL, Metric.PEAK_RSS, (double) sluice.getProcesses().readPeakRssMegabytes());
  }

  private void measureTakeoverAndDrain(BenchmarkSubject sluice, WorkloadResults results) {
    long[] startOffsets = sluice.fetchVisibleOutputOffsets();
    int backlogSize = tenantCount - sluice.outputVerifier.getReceivedCount();
    long killNanos = System.nanoTime();
    sluice.killAndReplaceInstance("{rate: 5000000/s}");
    sluice.waitUntil(
        "the first partition to release", () -> countResumedPartitions(sluice, startOffsets) > 0);
    long drainStartNanos = System.nanoTime();
    sluice.waitUntil(
        "every partition to release",
        () -> countResumedPartitions(sluice, startOffsets) == startOffsets.length);
    results.addSample(SECOND_LABEL, Metric.TAKEOVER_TIME, Waits.getElapsedSeconds(killNanos));
    // Transaction markers are under 0.1% of the offsets. Each part has its own timeout.
    for (int part = 1; part <= BATCH_COUNT; part++) {
      long targetOffsetSum =
          Arrays.stream(startOffsets).sum() + (long) backlogSize * part / BATCH_COUNT;
      sluice.waitUntil(
          "the backlog to drain",
          () -> {
            sluice.requireNoDeadLetters();
            return Arrays.stream(sluice.fetchVisibleOutputOffsets()).sum() >= targetOffsetSum;
          });
    }
    results.addSample(
        SECOND_LABEL,
        Metric.DRAIN_THROUGHPUT,
        backlogSize / Waits.getElapsedSeconds(drainStartNanos));
    results.addSample(
        SECOND_LABEL, Metric.PEAK_RSS, (double) sluice.getProcesses().readPeakRssMegabytes());
  }

  private static long countResumedPartitions(BenchmarkSubject sluice, long[] startOffsets) {
    long[] offsets = sluice.fetchVisibleOutputOffsets();
    return IntStream.range(0, offsets.length)
        .filter(partition -> offsets[partition] - startOffsets[partition] > RESUMED_OFFSET_COUNT)
        .count();
  }
}
