package dev.sluice.benchmark.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.PerformanceTarget;
import dev.sluice.benchmark.result.Samples;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.benchmark.workload.Workload;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Writes the results to {@code report.md} and {@code chart.svg}, and prints them to the console.
 * Only the console output includes performance targets, so that the files can be used in the docs.
 */
public final class MarkdownReport {
  private final Path outputDirectory;
  private final PrintStream console;
  private final ThroughputChart chart = new ThroughputChart();
  private final StringBuilder markdown = new StringBuilder();

  public MarkdownReport(Path outputDirectory, RunOptions options, PrintStream console)
      throws IOException {
    this.console = console;
    this.outputDirectory = Files.createDirectories(outputDirectory);

    String cpuModel =
        Files.readString(Path.of("/proc/cpuinfo"))
            .lines()
            .filter(line -> line.startsWith("model name"))
            .map(line -> line.substring(line.indexOf(':') + 2))
            .findFirst()
            .orElse(System.getProperty("os.arch"));
    appendAndPrint(
        "%d cores (%s), Java %s, %d rounds of %s s. Medians, with the range in brackets.\n"
            .formatted(
                Runtime.getRuntime().availableProcessors(),
                cpuModel,
                System.getProperty("java.version"),
                options.rounds(),
                options.roundSeconds()));
  }

  public void addWorkload(Workload workload, WorkloadResults results) throws IOException {
    List<Metric> metrics = results.getMetrics();
    StringBuilder section = new StringBuilder(formatHeading(workload));
    section.append(formatRow("", metrics.stream().map(metric -> metric.title)));
    section.append(formatRow("---", metrics.stream().map(_ -> "--:")));
    for (String label : results.getLabels()) {
      section.append(
          formatRow(label, metrics.stream().map(metric -> formatCell(results, label, metric))));
    }
    appendAndPrint(section + "\n");
    for (PerformanceTarget target : workload.targets()) {
      Optional<Samples> samples = target.findSamples(results);
      if (samples.isPresent()) {
        String line = "- " + target.formatMeasurement(samples.get());
        appendToFile(line + "\n");
        printToConsole(line + target.formatVerdict(samples.get()) + "\n");
      }
    }
    if (chart.addWorkload(workload, results)) {
      Files.writeString(outputDirectory.resolve("chart.svg"), chart.toSvg());
    }
  }

  public void addFailure(Workload workload, RuntimeException failure) throws IOException {
    appendAndPrint(formatHeading(workload) + "**Failed**: " + failure.getMessage() + "\n");
  }

  private static String formatHeading(Workload workload) {
    return "\n## %s: %s\n\n".formatted(workload.name(), workload.title());
  }

  private static String formatCell(WorkloadResults results, String label, Metric metric) {
    return results
        .findSamples(label, metric)
        .map(samples -> samples.formatMedianAndRange(metric.format))
        .orElse("");
  }

  private static String formatRow(String firstCell, Stream<String> cells) {
    return cells.collect(joining(" | ", "| " + firstCell + " | ", " |\n"));
  }

  private void appendAndPrint(String text) throws IOException {
    printToConsole(text);
    appendToFile(text);
  }

  private void printToConsole(String text) {
    console.writeBytes(text.getBytes(UTF_8));
    console.flush();
  }

  private void appendToFile(String text) throws IOException {
    Files.writeString(outputDirectory.resolve("report.md"), markdown.append(text));
  }
}
