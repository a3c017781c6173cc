package dev.sluice.benchmark;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.InvalidRunException;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.report.MarkdownReport;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.benchmark.workload.Workload;
import dev.sluice.benchmark.workload.WorkloadCatalog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.utils.Utils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

/** The {@code ./benchmark} command, which runs the selected workloads and writes their report. */
@Command(
    name = "./benchmark",
    description = {
      "Measures Sluice and its baselines on an embedded broker, and verifies the output of each run.",
      "Requires Linux, redis-server and an otherwise idle machine.",
      "Exits with 1 if a run fails verification. Performance targets are printed to standard output"
          + " only, and do not affect the exit code.%n"
    },
    sortOptions = false,
    usageHelpWidth = 100)
public final class Benchmark implements Callable<Integer> {
  private static final Path REPORTS_DIRECTORY = Path.of("target", "benchmark");

  private final Map<String, Workload> workloads = new LinkedHashMap<>();

  @CommandLine.Spec private CommandLine.Model.CommandSpec spec;

  @Parameters(
      paramLabel = "WORKLOAD",
      description =
          "A name, or a common prefix such as partitions-drain. Default: all, which takes over an hour and 50 GB of disk.")
  private List<String> workloadNames = List.of();

  @Option(
      names = "--rounds",
      paramLabel = "N",
      description = "Rounds per measured program. Default: 5.")
  private int rounds = 5;

  @Option(
      names = "--seconds",
      paramLabel = "S",
      description = "Seconds per program in each round. Default: 2.")
  private double roundSeconds = 2;

  @Option(
      names = "--without",
      paramLabel = "BASELINE",
      split = ",",
      description =
          "Baselines to skip: floor (Streams pass-through), usual (Streams RocksDB limiter),"
              + " redis (Redis Lua limiter) or bucket4j (in-memory Bucket4j).")
  private Set<String> excludedBaselines = Set.of();

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Shows this help.")
  boolean help;

  private Benchmark() {
    WorkloadCatalog.createAll().forEach(workload -> workloads.put(workload.name(), workload));
  }

  public static void main(String[] args) {
    Benchmark benchmark = new Benchmark();
    CommandLine commandLine = new CommandLine(benchmark);
    commandLine
        .getCommandSpec()
        .usageMessage()
        .footerHeading("%nWorkloads:%n")
        .footer(
            benchmark.workloads.values().stream()
                .map(workload -> "  %-22s%s".formatted(workload.name(), workload.title()))
                .toArray(String[]::new));
    System.exit(commandLine.execute(args));
  }

  @Override
  public Integer call() throws IOException {
    List<Workload> selectedWorkloads =
        workloadNames.isEmpty()
            ? List.copyOf(workloads.values())
            : workloadNames.stream().flatMap(name -> findWorkloads(name).stream()).toList();
    Set<Implementation> excludedImplementations = new HashSet<>();
    for (String baseline : excludedBaselines) {
      Implementation implementation = Implementation.BASELINES_BY_FLAG_VALUE.get(baseline);
      requireValidArgument(
          implementation != null,
          "--without must be floor, usual, redis or bucket4j, but is '" + baseline + "'");
      excludedImplementations.add(implementation);
    }
    requireValidArgument(
        rounds >= 1 && rounds <= 100, "--rounds must be from 1 to 100, but is " + rounds);
    requireValidArgument(
        roundSeconds >= 0.5 && roundSeconds <= 30,
        "--seconds must be from 0.5 to 30, but is " + roundSeconds);
    RunOptions options = new RunOptions(rounds, roundSeconds, excludedImplementations);
    Path outputDirectory =
        REPORTS_DIRECTORY.resolve(Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
    MarkdownReport report = new MarkdownReport(outputDirectory, options, System.out);
    BenchmarkEnvironment environment = new BenchmarkEnvironment();
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> Utils.closeQuietly(environment, "the broker")));
    int exitCode = 0;
    for (List<Workload> group : groupConcurrentWorkloads(selectedWorkloads)) {
      List<CompletableFuture<WorkloadResults>> runs =
          group.stream()
              .map(workload -> Waits.startTask(() -> runWorkload(workload, environment, options)))
              .toList();
      for (int i = 0; i < group.size(); i++) {
        try {
          report.addWorkload(group.get(i), Waits.awaitResult(runs.get(i)));
        } catch (InvalidRunException | UncheckedIOException e) {
          report.addFailure(group.get(i), e);
          exitCode = 1;
        }
      }
    }
    System.err.println("The report is in " + outputDirectory.toAbsolutePath());
    return exitCode;
  }

  /** Groups adjacent workloads that can run concurrently. Each other workload is a group of one. */
  private static List<List<Workload>> groupConcurrentWorkloads(List<Workload> workloads) {
    List<List<Workload>> groups = new ArrayList<>();
    boolean isLastGroupConcurrent = false;
    for (Workload workload : workloads) {
      boolean isConcurrent = workload.measurement().canRunConcurrently();
      if (!isConcurrent || !isLastGroupConcurrent) {
        groups.add(new ArrayList<>());
      }
      groups.getLast().add(workload);
      isLastGroupConcurrent = isConcurrent;
    }
    return groups;
  }

  private static WorkloadResults runWorkload(
      Workload workload, BenchmarkEnvironment environment, RunOptions options) {
    long startNanos = System.nanoTime();
    WorkloadResults results = new WorkloadResults();
    try {
      workload.measurement().measure(environment, options, results);
      return results;
    } finally {
      System.err.printf(
          "%n(%s took %.0f s)%n", workload.name(), Waits.getElapsedSeconds(startNanos));
    }
  }

  /** Returns the workload called {@code name}, or else all whose names start with {@code name-}. */
  private List<Workload> findWorkloads(String name) {
    List<Workload> matches =
        workloads.containsKey(name)
            ? List.of(workloads.get(name))
            : workloads.values().stream()
                .filter(workload -> workload.name().startsWith(name + "-"))
                .toList();
    requireValidArgument(
        !matches.isEmpty(), "Unknown workload '" + name + "'. --help lists the workloads");
    return matches;
  }

  private void requireValidArgument(boolean condition, String message) {
    if (!condition) {
      throw new ParameterException(spec.commandLine(), message);
    }
  }
}
