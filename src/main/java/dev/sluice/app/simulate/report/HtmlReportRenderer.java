package dev.sluice.app.simulate.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.ToLongFunction;
import org.eclipse.jetty.util.StringUtil;

/**
 * Renders a simulation report as a self-contained HTML page with no scripts or external resources.
 */
public final class HtmlReportRenderer {

  private final SimulationReport report;
  private final StringBuilder html = new StringBuilder();

  private HtmlReportRenderer(SimulationReport report) {
    this.report = report;
  }

  public static String renderReport(SimulationReport report, int top) {
    HtmlReportRenderer renderer = new HtmlReportRenderer(report);
    renderer.html.append(renderElement("p", report.formatHeadline()));
    if (!report.notes().isEmpty()) {
      renderer.html.append("<ul>").append(renderElements("li", report.notes())).append("</ul>\n");
    }
    renderer.appendSummary();
    renderer.appendCharts();
    renderer.appendTenants(top);
    if (report.suggestion() != null) {
      String lines =
          report.suggestion().lines().map(HtmlReportRenderer::escapeText).collect(joining("\n"));
      renderer
          .html
          .append("<section><h2>Suggested configuration</h2><pre>")
          .append(lines)
          .append("</pre></section>\n");
    }
    return """
    <!doctype html>
    <html lang="en">
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <title>Sluice simulation</title>
    <style>
    %s</style>
    <main>
    <h1>Sluice simulation</h1>
    %s</main>
    </html>
    """
        .formatted(loadStylesheet(), renderer.html);
  }

  private void appendSummary() {
    html.append("<section><table><tr><td></td>");
    html.append(
        renderElements(
            "th", report.results().stream().map(SimulationResult::scenarioName).toList()));
    html.append("</tr>\n<tr><th>%s</th>".formatted(SvgChartRenderer.BAR_LEGEND));
    report.results().forEach(result -> appendOutcomeBar(result.total()));
    html.append("</tr>\n");
    for (List<String> row : report.buildSummaryRows()) {
      html.append("<tr>")
          .append(renderElement("th", row.getFirst()))
          .append(renderElements("td", row.subList(1, row.size())))
          .append("</tr>\n");
    }
    html.append("</table></section>\n");
  }

  private void appendOutcomeBar(OutcomeStats stats) {
    html.append("<td>").append(SvgChartRenderer.renderOutcomeBar(stats)).append("</td>");
  }

  /**
   * Appends the charts of each scenario. All scenarios use the same axes, so that they are
   * comparable.
   */
  private void appendCharts() {
    long endMs = findMax(SimulationResult::endMs);
    SvgChartRenderer rateChart =
        new SvgChartRenderer(
            report.firstMs(),
            endMs,
            findMax(result -> Math.max(result.arrivals().getPeak(), result.releases().getPeak())));
    SvgChartRenderer backlogChart =
        new SvgChartRenderer(
            report.firstMs(), endMs, findMax(result -> result.backlog().getPeak()));
    for (SimulationResult result : report.results()) {
      html.append("<section>")
          .append(renderElement("h2", result.scenarioName()))
          .append("<div class=\"charts\">");
      html.append(
          rateChart.renderFigure(
              "Peak events per second",
              new SvgChartRenderer.AreaSeries("in", result.arrivals()),
              new SvgChartRenderer.AreaSeries("downstream", result.releases())));
      html.append(
          backlogChart.renderFigure(
              "Backlog in events", new SvgChartRenderer.AreaSeries("waiting", result.backlog())));
      html.append("</div></section>\n");
    }
  }

  private long findMax(ToLongFunction<SimulationResult> metric) {
    return report.results().stream().mapToLong(metric).max().orElseThrow();
  }

  private void appendTenants(int top) {
    boolean isComparison = report.results().size() > 1;
    List<Integer> ranking = report.rankTenants(top);
    html.append("<section>")
        .append(
            renderElement(
                "h2",
                "The most affected tenants: %s of %s"
                    .formatted(
                        DisplayFormat.formatCount(ranking.size()),
                        DisplayFormat.formatCount(report.results().getFirst().tenants().size()))))
        .append("<table><tr><th>Tenant</th>")
        .append(isComparison ? "<th>Scenario</th>" : "")
        .append(renderElements("th", SimulationReport.TENANT_COLUMNS))
        .append("<td></td></tr>\n");
    for (int index : ranking) {
      String name =
          "<th rowspan=\"%s\">%s</th>"
              .formatted(
                  report.results().size(),
                  escapeText(
                      SimulationReport.formatTenantName(
                          report.results().getFirst().tenants().get(index))));
      for (SimulationResult result : report.results()) {
        SimulationResult.TenantResult tenant = result.tenants().get(index);
        html.append("<tr>")
            .append(name)
            .append(isComparison ? renderElement("td", result.scenarioName()) : "");
        html.append(renderElements("td", report.buildTenantCells(tenant)));
        appendOutcomeBar(tenant.stats());
        html.append("</tr>\n");
        name = "";
      }
    }
    html.append("</table></section>\n");
  }

  private static String renderElements(String name, List<String> contents) {
    return contents.stream().map(content -> renderElement(name, content)).collect(joining());
  }

  private static String renderElement(String name, String content) {
    return "<" + name + ">" + escapeText(content) + "</" + name + ">";
  }

  /** Escapes text for HTML. All user-supplied text must pass through this method. */
  private static String escapeText(String content) {
    return StringUtil.sanitizeXmlString(ControlCharacterFilter.sanitizeLine(content));
  }

  private static String loadStylesheet() {
    try (InputStream css =
        requireNonNull(HtmlReportRenderer.class.getResourceAsStream("simulation.css"))) {
      return new String(css.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
