package dev.sluice.app.simulate.source;

import dev.sluice.app.simulate.trace.ExternalSorter;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.ZoneOffset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses the timestamp formats of logs and spreadsheets: a date with a time of day, or a Unix epoch
 * number. A timestamp without an offset is UTC. Parsed dates and offsets are cached, because they
 * repeat within a trace. Not thread-safe.
 */
public final class TimestampParser {
  /** The unit of a numeric timestamp. */
  public enum EpochUnit {
    S(3),
    MS(0),
    US(-3),
    NS(-6);

    private final int millisExponent;

    EpochUnit(int millisExponent) {
      this.millisExponent = millisExponent;
    }
  }

  private static final long HOUR_MS = 3_600_000;
  private static final long DAY_MS = 24 * HOUR_MS;
  private static final int MAX_CHARACTERS = 80;

  private static final Pattern NUMBER = Pattern.compile("\\d+([.,]\\d+)?([eE]\\+?\\d{1,2})?");
  private static final Pattern COMPACT_TIMESTAMP =
      Pattern.compile("^(\\d{8})[Tt_ -](\\d\\d)(\\d\\d)(\\d\\d)");
  private static final Pattern TIME_SUFFIX =
      Pattern.compile(
          "(?i)\\h*(?:([ap])\\.?m\\.?)?\\h*(?:Z|UTC|GMT)?\\h*([+-]\\d\\d?(?::?\\d\\d)?)?(?: UTC|\\[.*])?");

  /** The text after the time of day. {@code meridiem} is 'a', 'p', or 0 for a 24-hour clock. */
  private record TimeSuffix(char meridiem, long offsetMs) {}

  private final @Nullable EpochUnit unit;
  private final DateParser dateParser;
  private final MemoizingParser<Long> epochDayCache;
  private final MemoizingParser<TimeSuffix> suffixCache =
      new MemoizingParser<>(TimestampParser::parseSuffix);

  /**
   * Creates a timestamp parser. A null {@code unit} or {@code order} is inferred from the values,
   * and an ambiguous value is rejected.
   */
  public TimestampParser(@Nullable EpochUnit unit, DateParser.@Nullable DateOrder order) {
    this.unit = unit;
    dateParser = new DateParser(order);
    epochDayCache = new MemoizingParser<>(dateParser::parseEpochDay);
  }

  /**
   * Returns epoch milliseconds, or throws an {@link IllegalArgumentException} that names the value
   * and the fix.
   */
  public long parseMs(String text) {
    if (text.length() > MAX_CHARACTERS) {
      throw new IllegalArgumentException(
          "the timestamp has %s characters, and the maximum is %s"
              .formatted(text.length(), MAX_CHARACTERS));
    }
    long timeMs;
    try {
      timeMs = parseAnyFormat(text);
    } catch (DateTimeException e) {
      throw new IllegalArgumentException(
          "\"%s\" is not a valid timestamp (%s). Use a format such as 2024-03-17T10:05:03Z"
              .formatted(text, e.getMessage()),
          e);
    }
    if (timeMs < 0 || timeMs >= ExternalSorter.TIMESTAMP_LIMIT_MS) {
      throw new IllegalArgumentException("\"" + text + "\" is not between 1970 and 2248");
    }
    return timeMs;
  }

  private long parseAnyFormat(String text) {
    if (NumberParser.isPlainInteger(text)) {
      return convertEpochNumber(BigDecimal.valueOf(Long.parseLong(text)), text);
    }
    for (int colonIndex = text.indexOf(':');
        colonIndex >= 0;
        colonIndex = text.indexOf(':', colonIndex + 1)) {
      int hourIndex = colonIndex;
      while (NumberParser.isDigitAt(text, hourIndex - 1)) {
        hourIndex--;
      }
      // Skip the colon that follows the year in the Common Log Format.
      if (colonIndex - hourIndex == 1 || colonIndex - hourIndex == 2) {
        return parseDateTime(text, hourIndex, colonIndex);
      }
    }
    Matcher compact = COMPACT_TIMESTAMP.matcher(text);
    if (compact.lookingAt()) {
      return parseAnyFormat(compact.replaceFirst("$1 $2:$3:$4"));
    }
    return NUMBER.matcher(text).matches()
        ? convertEpochNumber(new BigDecimal(text.replace(',', '.')), text)
        : dateParser.parseEpochDay(text) * DAY_MS;
  }

  private long parseDateTime(String text, int hourIndex, int colonIndex) {
    int hour = Integer.parseInt(text, hourIndex, colonIndex, 10);
    long millis = parseTwoDigits(text, colonIndex + 1, 59) * 60_000L;
    int index = colonIndex + 3;
    if (text.startsWith(":", index)) {
      millis += parseTwoDigits(text, index + 1, 60) * 1000L;
      index += 3;
      if (text.startsWith(".", index) || text.startsWith(",", index)) {
        for (int digitWeightMs = 100; NumberParser.isDigitAt(text, ++index); digitWeightMs /= 10) {
          millis += (long) (text.charAt(index) - '0') * digitWeightMs;
        }
      }
    }

    TimeSuffix suffix = suffixCache.parse(text, index, text.length());
    if (hour > (suffix.meridiem() == 0 ? 23 : 12)) {
      throw new DateTimeException("hour " + hour + " is out of range");
    }
    long hours = suffix.meridiem() == 0 ? hour : hour % 12 + (suffix.meridiem() == 'p' ? 12 : 0);
    long epochDay = epochDayCache.parse(text, 0, hourIndex);
    return epochDay * DAY_MS + hours * HOUR_MS + millis - suffix.offsetMs();
  }

  private static int parseTwoDigits(String text, int index, int max) {
    boolean isNumber =
        NumberParser.isDigitAt(text, index) && NumberParser.isDigitAt(text, index + 1);
    int number = isNumber ? 10 * (text.charAt(index) - '0') + text.charAt(index + 1) - '0' : -1;
    if (number < 0 || number > max) {
      throw new DateTimeException("minutes and seconds must be 00 to 59");
    }
    return number;
  }

  private static TimeSuffix parseSuffix(String text) {
    Matcher matcher = TIME_SUFFIX.matcher(text);
    if (!matcher.matches()) {
      throw new DateTimeException(
          "\"" + text.strip() + "\" is not a UTC offset such as Z or +01:00");
    }
    return new TimeSuffix(
        matcher.group(1) == null ? 0 : Character.toLowerCase(matcher.group(1).charAt(0)),
        matcher.group(2) == null ? 0 : ZoneOffset.of(matcher.group(2)).getTotalSeconds() * 1000L);
  }

  private long convertEpochNumber(BigDecimal number, String text) {
    BigDecimal millis =
        number.scaleByPowerOfTen((unit == null ? inferUnit(number, text) : unit).millisExponent);
    if (number.scale() < 0 && millis.scale() < -EpochUnit.S.millisExponent) {
      throw new IllegalArgumentException(
          "\""
              + text
              + "\" has lost digits to scientific notation. Export the timestamps with full precision");
    }
    return millis.precision() - millis.scale() > 18 ? Long.MAX_VALUE : millis.longValue();
  }

  /** Infers the unit from the digit count, which is unique per unit for dates from 2001 to 2286. */
  private static EpochUnit inferUnit(BigDecimal number, String text) {
    return switch (number.precision() - number.scale()) {
      case 10 -> EpochUnit.S;
      case 13 -> EpochUnit.MS;
      case 16 -> EpochUnit.US;
      case 19 -> EpochUnit.NS;
      default ->
          throw new IllegalArgumentException(
              "\""
                  + text
                  + "\" has an ambiguous unit. Add --time-unit s, ms, us or ns, or use ISO 8601 timestamps");
    };
  }
}
