package dev.sluice.app.simulate.report;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.FormatMethod;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.TimeSeries;
import java.text.NumberFormat;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Renders time series as SVG. All charts from one instance share their axes. Titles and names are
 * not escaped, so they must not contain user input.
 */
final class SvgChartRenderer {
  static final String BAR_LEGEND =
      renderLegendEntry("passed") + renderLegendEntry("waited") + renderLegendEntry("refused");

  private static final int LEFT_MARGIN = 48;
  private static final int TOP_MARGIN = 10;
  private static final int WIDTH = 500;
  private static final int HEIGHT = 150;
  private static final int MAX_GRID_LINES = 4;
  private static final long DAY_MS = 86_400_000;

  /** One filled series. {@code name} is both its legend label and its CSS class. */
  record AreaSeries(String name, TimeSeries series) {}

  private final long fromMs;
  private final long spanMs;
  private final long gridStep;
  private final long axisMax;

  SvgChartRenderer(long fromMs, long toMs, long maxValue) {
    this.fromMs = fromMs;
    spanMs = Math.max(1000, toMs - fromMs);
    gridStep = computeGridStep(maxValue);
    axisMax = Math.max(1, (maxValue + gridStep - 1) / gridStep) * gridStep;
  }

  /**
   * Returns the smallest of 1, 2, 5, 10, 20, ... that covers {@code maxValue} in {@link
   * #MAX_GRID_LINES} steps.
   */
  private static long computeGridStep(long maxValue) {
    for (long power = 1; ; power *= 10) {
      for (int digit : List.of(1, 2, 5)) {
        if (digit * power * MAX_GRID_LINES >= maxValue) {
          return digit * power;
        }
      }
    }
  }

  String renderFigure(String title, AreaSeries... areas) {
    return format(
        "<figure><figcaption>%s %s</figcaption><svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%1$s\">%s%s</svg></figure>",
        title,
        Stream.of(areas).map(area -> renderLegendEntry(area.name())).collect(joining()),
        LEFT_MARGIN + WIDTH,
        TOP_MARGIN + HEIGHT + 22,
        renderAxes(),
        Stream.of(areas).map(this::renderArea).collect(joining()));
  }

  private String renderAxes() {
    StringBuilder svg = new StringBuilder();
    NumberFormat compactFormat =
        NumberFormat.getCompactNumberInstance(Locale.US, NumberFormat.Style.SHORT);
    compactFormat.setMaximumFractionDigits(1);
    for (long value = 0; value <= axisMax; value += gridStep) {
      svg.append(
          format(
              "<path class=\"grid\" d=\"M%d %.1fh%d\"/><text x=\"%d\" y=\"%2$.1f\" dy=\"4\" text-anchor=\"end\">%s</text>",
              LEFT_MARGIN, toPixelY(value), WIDTH, LEFT_MARGIN - 6, compactFormat.format(value)));
    }
    DateTimeFormatter timeFormat =
        DateTimeFormatter.ofPattern(spanMs < DAY_MS ? "HH:mm:ss" : "uuuu-MM-dd HH:mm", Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    List<String> anchors = List.of("start", "middle", "end");
    for (int labelIndex = 0; labelIndex < anchors.size(); labelIndex++) {
      long atMs = fromMs + spanMs * labelIndex / 2;
      svg.append(
          format(
              "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s%s</text>",
              toPixelX(atMs),
              TOP_MARGIN + HEIGHT + 17,
              anchors.get(labelIndex),
              timeFormat.format(Instant.ofEpochMilli(atMs)),
              labelIndex == 0 ? " UTC" : ""));
    }
    return svg.toString();
  }

  private String renderArea(AreaSeries area) {
    TimeSeries series = area.series();
    StringBuilder pathData = new StringBuilder();
    long atMs = series.startMs();
    for (long value : series.values()) {
      atMs += series.stepMs();
      pathData.append(format("V%.1fH%.1f", toPixelY(value), toPixelX(atMs)));
    }
    return format(
        "<path class=\"area %s\" d=\"M%d %.1f%sV%3$.1f\"/>",
        area.name(), LEFT_MARGIN, toPixelY(0), pathData);
  }

  private double toPixelX(long atMs) {
    return LEFT_MARGIN + WIDTH * Math.min(1, (double) (atMs - fromMs) / (double) spanMs);
  }

  private double toPixelY(long value) {
    return TOP_MARGIN + HEIGHT * (1 - (double) value / (double) axisMax);
  }

  /**
   * Renders the proportions of passed, waited and refused events. Events held by a pause count as
   * waited.
   */
  static String renderOutcomeBar(OutcomeStats stats) {
    return format(
        "<div class=\"bar\"><i class=\"passed\" style=\"flex:%d\"></i><i class=\"waited\" style=\"flex:%d\"></i><i class=\"refused\" style=\"flex:%d\"></i></div>",
        stats.passedCount(), stats.waitedCount() + stats.getHeldCount(), stats.getRefusedCount());
  }

  private static String renderLegendEntry(String name) {
    return "<span class=\"key " + name + "\">" + name + "</span>";
  }

  @FormatMethod
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
