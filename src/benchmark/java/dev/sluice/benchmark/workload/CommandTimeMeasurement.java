package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.InvalidRunException;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectProcesses;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import java.util.List;

/** Measures the wall-clock time of launcher commands, from process start to exit. */
record CommandTimeMeasurement(SubjectSpec spec) implements Workload.Measurement {
  static final String SHOW_LABEL = "tenants show --url";
  static final String LIST_LABEL = "tenants list --config";

  /** A command line, and a regular expression for its whole output. */
  private record Command(String label, String outputPattern, List<String> arguments) {}

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
      BenchmarkSubject sluice = subjects.getSubjects().getFirst();
      // Twice the burst, so that the tenants have backlogs and remain in the list.
      sluice.measureFloodIngest((int) (2 * spec.limit().burst() * spec.events().tenantCount()));
      SubjectProcesses processes = sluice.getProcesses();
      List<Command> commands = createCommands(processes.readConsoleUrl());
      // An unrecorded call of each command warms up the instance and the page cache.
      commands.forEach(command -> measureSeconds(processes, command));
      for (int round = 0; round < options.rounds(); round++) {
        for (Command command : commands) {
          results.addSample(
              command.label(), Metric.COMMAND_TIME, measureSeconds(processes, command));
        }
      }
      sluice.readAvailableOutput();
      sluice.outputVerifier.requireNoneSkipped(sluice.getSentCount());
    }
  }

  private static List<Command> createCommands(String url) {
    String configFile = SubjectProcesses.CONFIG_FILE;
    return List.of(
        new Command("--version", ".*\\d+\\.\\d+\\.\\d+.*", List.of("--version")),
        new Command("check", ".*token-bucket.*", List.of("check", configFile)),
        new Command(
            SHOW_LABEL,
            ".*tenant-7, in partition.*",
            List.of("tenants", "show", "tenant-7", "--url", url)),
        new Command(
            LIST_LABEL, ".*tenant-\\d+.*", List.of("tenants", "list", "--config", configFile)));
  }

  private static double measureSeconds(SubjectProcesses processes, Command command) {
    long startNanos = System.nanoTime();
    String output = processes.runCommand(command.arguments());
    double seconds = Waits.getElapsedSeconds(startNanos);
    if (!output.matches("(?s)" + command.outputPattern())) {
      throw new InvalidRunException(
          "the output of sluice %s does not match %s:%n%s"
              .formatted(command.label(), command.outputPattern(), output));
    }
    return seconds;
  }
}
