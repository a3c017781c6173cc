package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Measures throughput while no event exceeds its limit. Each subject keeps one warmed-up JVM, and
 * processes one batch per round.
 */
record ThroughputMeasurement(List<SubjectSpec> specs) implements Workload.Measurement {
  /**
   * About how long JIT compilation takes while it shares the cores with the subject and the broker.
   */
  static final double WARM_UP_SECONDS = 14;

  private static final int FIRST_BATCH_BYTES = 20_000_000;
  private static final double MAX_BATCH_BYTES = 1e9;

  ThroughputMeasurement(SubjectSpec... specs) {
    this(List.of(specs));
  }

  static ThroughputMeasurement of(
      EventGenerator events, Limit limit, Implementation... implementations) {
    return new ThroughputMeasurement(
        Stream.of(implementations)
            .map(implementation -> SubjectSpec.of(implementation, events, limit))
            .toList());
  }

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    try (SubjectGroup subjects = new SubjectGroup(environment, options.selectSubjects(specs))) {
      Map<BenchmarkSubject, Integer> batchSizeBySubject = new HashMap<>();
      subjects
          .getSubjects()
          .forEach(subject -> batchSizeBySubject.put(subject, warmUp(subject, options)));
      for (int round = 0; round < options.rounds(); round++) {
        for (BenchmarkSubject subject : subjects.getRoundOrder(round)) {
          BenchmarkSubject.Timing timing =
              subject.measurePassThrough(batchSizeBySubject.get(subject));
          results.addTiming(subject, timing, Metric.THROUGHPUT, Metric.CPU_PER_EVENT);
          batchSizeBySubject.put(subject, computeNextBatchSize(subject, timing, options));
        }
      }
      for (BenchmarkSubject subject : subjects.getSubjects()) {
        subject.verifyPendingOutput();
        results.addPeakMemory(subject);
        if (subject.getSpec().implementation().enforcesLimit()) {
          subject.verifyLimitIsEnforced();
        }
        subject.getProcesses().close();
      }
    }
  }

  /** Runs batches until the JVM is warm and has seen every tenant. Returns the next batch size. */
  static int warmUp(BenchmarkSubject subject, RunOptions options) {
    EventGenerator events = subject.getSpec().events();
    int batchSize = FIRST_BATCH_BYTES / events.valueBytes();
    double seconds = 0;
    while (seconds < WARM_UP_SECONDS || subject.getSentCount() < events.tenantCount()) {
      BenchmarkSubject.Timing timing = subject.measurePassThrough(batchSize);
      seconds += timing.seconds();
      batchSize = computeNextBatchSize(subject, timing, options);
    }
    return batchSize;
  }

  /**
   * Returns a batch size that takes about {@code roundSeconds}, so that the wait for the final
   * commit affects all subjects equally.
   */
  static int computeNextBatchSize(
      BenchmarkSubject subject, BenchmarkSubject.Timing lastTiming, RunOptions options) {
    double maxBatchSize = MAX_BATCH_BYTES / subject.getSpec().events().valueBytes();
    return (int) Math.min(maxBatchSize, lastTiming.getEventsPerSecond() * options.roundSeconds());
  }
}
