package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.result.PerformanceTarget;
import dev.sluice.benchmark.result.WorkloadResults;
import java.util.List;

/** A named benchmark scenario, with its measurement procedure and performance targets. */
public record Workload(
    String name, String title, Measurement measurement, List<PerformanceTarget> targets) {
  /** A procedure that runs a workload's subjects and adds their samples to the results. */
  public interface Measurement {
    void measure(BenchmarkEnvironment environment, RunOptions options, WorkloadResults results);

    /**
     * Returns whether it uses so little CPU that it can run beside others for which this is true.
     */
    default boolean canRunConcurrently() {
      return false;
    }
  }

  public Workload(
      String name, String title, Measurement measurement, PerformanceTarget... targets) {
    this(name, title, measurement, List.of(targets));
  }
}
