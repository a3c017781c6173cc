package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.internal.engine.DecisionBenchmark;
import java.util.Collection;
import java.util.Locale;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs {@link DecisionBenchmark} under JMH, with one fork per benchmark method in each round. */
final class JmhDecisionMeasurement implements Workload.Measurement {
  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions runOptions, WorkloadResults results) {
    Options jmhOptions =
        new OptionsBuilder()
            .include(DecisionBenchmark.class.getName())
            .forks(1)
            .warmupIterations(2)
            .warmupTime(TimeValue.milliseconds(500))
            .measurementIterations(1)
            .measurementTime(TimeValue.milliseconds((long) (500 * runOptions.roundSeconds())))
            .addProfiler(GCProfiler.class)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT)
            .build();
    for (int round = 0; round < runOptions.rounds(); round++) {
      for (RunResult runResult : runJmh(jmhOptions)) {
        String methodName = runResult.getPrimaryResult().getLabel();
        String label = methodName.replaceAll("(?=[A-Z])", " ").toLowerCase(Locale.ROOT);
        results.addSample(
            label, Metric.DECISION_THROUGHPUT, runResult.getPrimaryResult().getScore() / 1e6);
        results.addSample(
            label,
            Metric.ALLOCATION_PER_DECISION,
            runResult.getSecondaryResults().get("gc.alloc.rate.norm").getScore());
      }
    }
  }

  private static Collection<RunResult> runJmh(Options jmhOptions) {
    try {
      return new Runner(jmhOptions).run();
    } catch (RunnerException e) {
      throw new IllegalStateException(e);
    }
  }
}
