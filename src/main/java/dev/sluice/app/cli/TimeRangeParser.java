package dev.sluice.app.cli;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.simulate.source.TimestampParser;
import dev.sluice.app.simulate.trace.TimeRange;
import dev.sluice.internal.text.ControlCharacterFilter;
import dev.sluice.internal.text.UnitParser;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses the {@code --from} and {@code --to} options of {@code sluice simulate}. */
final class TimeRangeParser {
  private static final Pattern RELATIVE_TIME =
      Pattern.compile("-?((?:[\\d.]{1,5} ?[A-Za-z]+ ?){1,5})(?: ago)?");

  private TimeRangeParser() {}

  /**
   * Parses each bound as a timestamp, {@code now}, or a duration before {@code nowMs} such as
   * {@code 2h}. A null bound is open.
   */
  static TimeRange parseRange(
      @Nullable String from, @Nullable String to, TimestampParser timestampParser, long nowMs) {
    long fromMs =
        from == null ? TimeRange.ALL.fromMs() : parseBound("--from", from, timestampParser, nowMs);
    long toMs = to == null ? TimeRange.ALL.toMs() : parseBound("--to", to, timestampParser, nowMs);
    if (fromMs >= toMs) {
      throw new ConfigurationException("--from must be earlier than --to");
    }
    return new TimeRange(fromMs, toMs);
  }

  private static long parseBound(
      String flag, String text, TimestampParser timestampParser, long nowMs) {
    if (text.equalsIgnoreCase("now")) {
      return nowMs;
    }
    Matcher relativeTime = RELATIVE_TIME.matcher(text);
    try {
      return relativeTime.matches()
          ? Math.max(0, nowMs - UnitParser.parseMillis(relativeTime.group(1)))
          : timestampParser.parseMs(text);
    } catch (IllegalArgumentException e) {
      throw new ConfigurationException(
          flag + ": " + ControlCharacterFilter.sanitizeLine(String.valueOf(e.getMessage())));
    }
  }
}
