package dev.sluice.app.simulate.report;

import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Renders a simulation report as plain-text tables. */
public final class TextReportRenderer {
  private TextReportRenderer() {}

  public static List<String> renderReport(SimulationReport report, int top) {
    List<String> lines = new ArrayList<>(List.of(report.formatHeadline(), ""));
    List<List<String>> summary = new ArrayList<>(report.buildSummaryRows());
    summary.add(
        0,
        Stream.concat(Stream.of(""), report.results().stream().map(SimulationResult::scenarioName))
            .toList());
    lines.addAll(DisplayFormat.formatTable(summary));
    if (top > 0) {
      lines.add("");
      lines.addAll(DisplayFormat.formatTable(buildTenantRows(report, top)));
      int omittedCount = report.results().getFirst().tenants().size() - top;
      if (omittedCount > 0) {
        lines.add(
            "And "
                + DisplayFormat.formatCount(omittedCount)
                + " more. Raise --top, or use --json.");
      }
    }
    if (!report.notes().isEmpty()) {
      lines.add("");
      lines.addAll(report.notes());
    }
    return lines.stream().map(ControlCharacterFilter::sanitizeLine).toList();
  }

  private static List<List<String>> buildTenantRows(SimulationReport report, int top) {
    boolean isComparison = report.results().size() > 1;
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        buildRow("Tenant", isComparison ? "Scenario" : null, SimulationReport.TENANT_COLUMNS)
            .stream()
            .map(title -> title.toUpperCase(Locale.ROOT))
            .toList());
    for (int index : report.rankTenants(top)) {
      String name =
          SimulationReport.formatTenantName(report.results().getFirst().tenants().get(index));
      for (SimulationResult result : report.results()) {
        rows.add(
            buildRow(
                name,
                isComparison ? result.scenarioName() : null,
                report.buildTenantCells(result.tenants().get(index))));
        name = "";
      }
    }
    return rows;
  }

  private static List<String> buildRow(
      String tenant, @Nullable String scenarioName, List<String> cells) {
    return Stream.concat(
            Stream.concat(Stream.of(tenant), Stream.ofNullable(scenarioName)), cells.stream())
        .toList();
  }
}
