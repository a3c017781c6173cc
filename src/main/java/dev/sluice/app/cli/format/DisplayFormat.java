package dev.sluice.app.cli.format;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * Formats counts, rates, sizes, times and tables for display, independently of the default locale.
 */
public final class DisplayFormat {
  /** The maximum padding width, so that one long cell does not widen every row. */
  private static final int MAX_COLUMN_WIDTH = 48;

  private DisplayFormat() {}

  public static String formatCount(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  public static String formatCount(long count, String unit) {
    return formatCount(count) + " " + unit + (count == 1 ? "" : "s");
  }

  static String formatRate(double perSecond) {
    return String.format(
        Locale.ROOT, perSecond < 10 && perSecond > 0 ? "%.1f/s" : "%,.0f/s", perSecond);
  }

  public static String formatBytes(long bytes) {
    int exponent = bytes < 1000 ? 0 : Math.min(4, (int) Math.log10((double) bytes) / 3);
    return exponent == 0
        ? bytes + " B"
        : String.format(
            Locale.ROOT, "%.1f %cB", bytes / Math.pow(1000, exponent), "kMGT".charAt(exponent - 1));
  }

  /** Formats a duration in its two largest units, such as {@code 1h 5min}. */
  public static String formatDuration(long millis) {
    Duration duration = Duration.ofMillis(millis);
    if (duration.toDays() > 0) {
      return formatCount(duration.toDays()) + "d " + duration.toHoursPart() + "h";
    }
    if (duration.toHours() > 0) {
      return duration.toHours() + "h " + duration.toMinutesPart() + "min";
    }
    return duration.toMinutes() > 0
        ? duration.toMinutes() + "min " + duration.toSecondsPart() + "s"
        : String.format(Locale.ROOT, "%.1fs", millis / 1000.0);
  }

  static String formatTimestamp(long epochMs) {
    return Instant.ofEpochSecond(epochMs / 1000).toString();
  }

  /** Returns one line per row, with each column padded to its widest cell. */
  public static List<String> formatTable(List<List<String>> rows) {
    int[] widths =
        IntStream.range(0, rows.getFirst().size())
            .map(column ->
                rows.stream()
                    .mapToInt(row -> Math.min(MAX_COLUMN_WIDTH, row.get(column).length()))
                    .max()
                    .orElseThrow())
            .toArray();
    return rows.stream()
        .map(row ->
            IntStream.range(0, row.size())
                .mapToObj(column ->
                    row.get(column)
                        + " ".repeat(Math.max(0, widths[column] - row.get(column).length())))
                .collect(joining("  "))
                .stripTrailing())
        .toList();
  }

  static String formatDecimal(double value) {
    return BigDecimal.valueOf(value).stripTrailingZeros().toPlainString();
  }
}
