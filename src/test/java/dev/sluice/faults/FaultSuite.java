package dev.sluice.faults;

import static java.util.stream.Collectors.joining;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Main class of {@code ./faults}. Prints one table row per scenario, and exits 1 if any failed. */
@Command(
    name = "faults",
    description =
        "Injects faults into real Sluice and Kafka processes on loopback, and audits what they commit.",
    usageHelpWidth = 100)
final class FaultSuite implements Callable<Integer> {
  @Parameters(paramLabel = "SCENARIO", description = "By default all: ${COMPLETION-CANDIDATES}.")
  List<FaultScenario> scenarios = List.of(FaultScenario.values());

  @Option(names = "--scale", description = "Multiplies the number of faults. Default: 1.")
  double scale = 1;

  @Option(
      names = "--at-once",
      paramLabel = "COUNT",
      description = "Number of concurrent scenarios. Default: 1. `recovery` always runs alone.")
  int concurrency = 1;

  @Option(
      names = "--seed",
      description = "Random seed. It reproduces the faults, but not their timing.")
  long seed = new SplittableRandom().nextInt(1_000_000);

  @Option(names = "-X", paramLabel = "NAME=VALUE", description = "A Kafka setting for Sluice.")
  Map<String, String> kafka = new HashMap<>();

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  boolean help;

  public static void main(String[] args) {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> ProcessHandle.current().children().forEach(ProcessHandle::destroyForcibly)));
    System.exit(new CommandLine(new FaultSuite()).execute(args));
  }

  @Override
  public Integer call() {
    Path outputDirectory =
        Path.of(
                "target",
                "faults",
                Instant.now().truncatedTo(ChronoUnit.SECONDS).toString().replace(":", ""))
            .toAbsolutePath();
    SuiteOptions options = new SuiteOptions(outputDirectory, seed, scale, kafka);
    System.out.printf("Seed %d. The logs are in %s%n%n", seed, outputDirectory);
    System.out.println("| Scenario | Faults | Events | Seconds | Result |\n|---|--:|--:|--:|---|");
    ExecutorService executor = Executors.newFixedThreadPool(concurrency);
    List<CompletableFuture<FaultRun.Result>> futures =
        scenarios.stream()
            .distinct()
            .filter(scenario -> scenario != FaultScenario.RECOVERY)
            .map(scenario ->
                CompletableFuture.supplyAsync(() -> runScenario(scenario, options), executor))
            .toList();
    List<FaultRun.Result> results =
        new ArrayList<>(futures.stream().map(CompletableFuture::join).toList());
    if (scenarios.contains(FaultScenario.RECOVERY)) {
      results.add(runScenario(FaultScenario.RECOVERY, options));
    }
    long failedCount = results.stream().filter(result -> !result.violations().isEmpty()).count();
    System.out.printf(
        "%n%,d faults and %,d events. %s%n",
        results.stream().mapToInt(FaultRun.Result::faultCount).sum(),
        results.stream().mapToLong(FaultRun.Result::eventCount).sum(),
        failedCount == 0
            ? "No unreported loss, duplicate, reordering or limit violation."
            : "Scenarios that FAILED: " + failedCount);
    return failedCount == 0 ? 0 : 1;
  }

  private static FaultRun.Result runScenario(FaultScenario scenario, SuiteOptions options) {
    long startNanos = System.nanoTime();
    FaultRun.Result result;
    try {
      result = scenario.run(options);
    } catch (IOException | RuntimeException | AssertionError e) {
      result =
          new FaultRun.Result(
              0, 0, List.of(String.format("%.600s", e).replaceAll("\\s+", " ")), List.of());
    }
    String status = result.violations().isEmpty() ? "passed" : "FAILED: " + result.violations();
    System.out.printf(
        "| `%s` | %d | %,d | %d | %s |%n",
        scenario,
        result.faultCount(),
        result.eventCount(),
        TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - startNanos),
        Stream.concat(Stream.of(status), result.notes().stream()).collect(joining("; ")));
    return result;
  }
}
