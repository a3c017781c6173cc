package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.BenchmarkSubject.FloodTiming;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.InvalidRunException;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.Samples;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Measures the latency of low-rate tenants whose events follow a burst in their partition. One
 * transaction holds a new tenant's burst and then the timed events. Latency runs from its commit
 * until an event is visible to {@code read_committed} consumers. That time is taken from the
 * output's last stable offset, so that reading the burst does not slow the pass-through.
 */
record BurstMeasurement(List<Implementation> implementations) implements Workload.Measurement {
  private static final int BURST_EVENT_COUNT = 1_000_000;
  private static final int TIMED_EVENT_COUNT = 1000;
  private static final int BATCH_SIZE = BURST_EVENT_COUNT + TIMED_EVENT_COUNT;
  private static final int LOW_RATE_TENANT_COUNT = 100;
  private static final int TENANT_INDEX_RANGE = 4000;
  private static final int PARTITION = 0;
  private static final long SAMPLE_INTERVAL_MS = 20;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    EventGenerator events = createEventGenerator();
    List<SubjectSpec> specs =
        options.selectSubjects(
            implementations.stream()
                .map(implementation ->
                    SubjectSpec.of(implementation, events, Limit.tokenBucket("100/s", 100)))
                .toList());
    for (int round = 0; round < options.getLongRoundCount(); round++) {
      try (SubjectGroup subjects = new SubjectGroup(environment, specs)) {
        for (BenchmarkSubject subject : subjects.getRoundOrder(round)) {
          results.addSample(subject.getLabel(), Metric.COLD_BURST_P99, measureP99Ms(subject));
        }
        if (round == options.getLongRoundCount() - 1) {
          measureWarmBursts(subjects, options, results);
        }
        subjects.getSubjects().forEach(BurstMeasurement::verifyRemainingOutput);
      }
    }
  }

  /** Event 0 is the one that {@link SubjectGroup} sends. The batches follow it. */
  private static boolean isTimedEvent(int eventNumber) {
    return Math.floorMod(eventNumber - 1, BATCH_SIZE) >= BURST_EVENT_COUNT;
  }

  private static EventGenerator createEventGenerator() {
    EventGenerator allTenants = EventGenerator.ofRandomTenants(TENANT_INDEX_RANGE);
    int[] tenantIndexes =
        IntStream.range(0, TENANT_INDEX_RANGE)
            .filter(tenantIndex -> allTenants.getTenantPartition(tenantIndex) == PARTITION)
            .toArray();
    return EventGenerator.ofTenantFunction(
        TENANT_INDEX_RANGE,
        eventNumber ->
            tenantIndexes[
                isTimedEvent(eventNumber)
                    ? eventNumber % LOW_RATE_TENANT_COUNT
                    : LOW_RATE_TENANT_COUNT + (eventNumber - 1) / BATCH_SIZE]);
  }

  private static void measureWarmBursts(
      SubjectGroup subjects, RunOptions options, WorkloadResults results) {
    for (BenchmarkSubject subject : subjects.getSubjects()) {
      double warmUpMs = 0;
      while (warmUpMs < 1000 * ThroughputMeasurement.WARM_UP_SECONDS) {
        warmUpMs += measureP99Ms(subject);
      }
    }
    for (int round = 0; round < options.rounds(); round++) {
      for (BenchmarkSubject subject : subjects.getRoundOrder(round)) {
        results.addSample(subject.getLabel(), Metric.WARM_BURST_P99, measureP99Ms(subject));
      }
    }
  }

  private static double measureP99Ms(BenchmarkSubject subject) {
    CompletableFuture<FloodTiming> ingest =
        Waits.startTask(() -> subject.measureFloodIngest(BATCH_SIZE, BURST_EVENT_COUNT, 1));
    NavigableMap<Long, Long> visibleNanosByEndOffset = new TreeMap<>();
    boolean isLastSample;
    do {
      isLastSample = ingest.isDone();
      Waits.sleepMillis(SAMPLE_INTERVAL_MS);
      visibleNanosByEndOffset.putIfAbsent(
          subject.fetchVisibleOutputOffsets()[PARTITION], System.nanoTime());
    } while (!isLastSample);
    long startNanos = Waits.awaitResult(ingest).startNanos();
    List<Double> latenciesMs = new ArrayList<>();
    subject.readOutputUntil(
        () -> latenciesMs.size() == TIMED_EVENT_COUNT,
        (eventNumber, record) -> {
          if (isTimedEvent(eventNumber)) {
            Map.Entry<Long, Long> sample = visibleNanosByEndOffset.higherEntry(record.offset());
            if (sample == null) {
              throw new InvalidRunException(
                  "%s delayed event %d, which was within its limit"
                      .formatted(subject.getLabel(), eventNumber));
            }
            latenciesMs.add((sample.getValue() - startNanos) / 1e6);
          }
        });
    subject.deleteConsumedRecords();
    return Samples.computePercentile(
        latenciesMs.stream().mapToDouble(Double::doubleValue).toArray(), 99);
  }

  private static void verifyRemainingOutput(BenchmarkSubject subject) {
    subject.readAvailableOutput();
    subject.requireNoDeadLetters();
    subject.outputVerifier.requireNoneSkipped(subject.getSentCount());
    if (subject.getSpec().implementation().enforcesLimit()) {
      int burstCount = subject.getSentCount() / BATCH_SIZE;
      subject.outputVerifier.requireAtMost(
          1 + burstCount * (TIMED_EVENT_COUNT + subject.getMaxReleasesSinceStart()));
    }
  }
}
