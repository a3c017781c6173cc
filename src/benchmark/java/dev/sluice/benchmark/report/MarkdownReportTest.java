package dev.sluice.benchmark.report;

import static dev.sluice.benchmark.baseline.Implementation.ROCKSDB_LIMITER;
import static dev.sluice.benchmark.baseline.Implementation.SLUICE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.PerformanceTarget;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.benchmark.workload.Workload;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
class MarkdownReportTest {
  @Test
  void printsTargetsOnlyToConsole(@TempDir Path outputDirectory) throws IOException {
    PerformanceTarget target =
        PerformanceTarget.of(SLUICE.label, Metric.THROUGHPUT)
            .relativeTo(ROCKSDB_LIMITER.label)
            .atLeast(2);
    WorkloadResults results = new WorkloadResults();
    results.addSample(SLUICE.label, Metric.THROUGHPUT, 1500);
    results.addSample(ROCKSDB_LIMITER.label, Metric.THROUGHPUT, 1000);
    ByteArrayOutputStream console = new ByteArrayOutputStream();

    new MarkdownReport(
            outputDirectory, new RunOptions(1, 1, Set.of()), new PrintStream(console, true, UTF_8))
        .addWorkload(new Workload("name", "title", (_, _, _) -> {}, target), results);

    String ratioLine = "- Sluice ÷ Streams RocksDB limiter, events/s: 1.50";
    assertThat(console.toString(UTF_8)).contains(ratioLine + ". Target ≥ 2: **missed**\n");
    assertThat(Files.readString(outputDirectory.resolve("report.md")))
        .contains("| Streams RocksDB limiter | 1,000 |", ratioLine + "\n")
        .doesNotContain("Target", "missed");
    assertThat(Files.readString(outputDirectory.resolve("chart.svg")))
        .contains(">Streams RocksDB limiter<", ">1,500<")
        .doesNotContain("Target", "missed");
  }
}
