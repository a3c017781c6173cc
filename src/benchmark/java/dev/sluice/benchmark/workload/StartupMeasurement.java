package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import java.util.List;

/**
 * Measures the time from the launch of a new deployment until a consumer receives its first event.
 */
record StartupMeasurement(List<SubjectSpec> specs) implements Workload.Measurement {
  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    List<SubjectSpec> selectedSpecs = options.selectSubjects(specs);
    // An unrecorded run, because the broker's first transaction is slow for any subject.
    measureStartup(environment, selectedSpecs.getFirst(), new WorkloadResults());
    for (int round = 0; round < options.rounds(); round++) {
      SubjectGroup.getRoundOrder(selectedSpecs, round)
          .forEach(spec -> measureStartup(environment, spec, results));
    }
  }

  private static void measureStartup(
      BenchmarkEnvironment environment, SubjectSpec spec, WorkloadResults results) {
    try (BenchmarkSubject subject = new BenchmarkSubject(environment, spec)) {
      subject.sendInTransaction(1);
      long startNanos = System.nanoTime();
      subject.start();
      subject.readAllSentEvents(BenchmarkSubject.OutputListener.NONE);
      results.addSample(
          subject.getLabel(), Metric.STARTUP_TIME, Waits.getElapsedSeconds(startNanos));
      results.addPeakMemory(subject);
    }
  }
}
