package dev.sluice.benchmark.harness;

import dev.sluice.benchmark.baseline.Implementation;
import java.util.List;
import java.util.Set;

/**
 * The command-line options that apply to every workload.
 *
 * @param roundSeconds the approximate time for which each subject is measured in one round
 */
public record RunOptions(int rounds, double roundSeconds, Set<Implementation> excludedBaselines) {
  /** Returns the number of rounds for workloads in which one round takes about a minute. */
  public int getLongRoundCount() {
    return (rounds + 1) / 2;
  }

  public List<SubjectSpec> selectSubjects(List<SubjectSpec> specs) {
    return specs.stream()
        .filter(spec -> !excludedBaselines.contains(spec.implementation()))
        .toList();
  }
}
