package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.event.RawEvent;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Parses a record header with the syntax of HTTP's {@code Retry-After}. */
final class RetryAfterHeader {
  private static final Pattern SECONDS = Pattern.compile("\\d+(\\.\\d+)?");

  /**
   * The latest accepted year. An HTTP date has a four-digit year, and a larger year could overflow
   * in epoch milliseconds.
   */
  private static final int MAX_YEAR = 9999;

  /** RFC 9110 reads a two-digit year as at most this many years ahead. */
  private static final int MAX_YEARS_AHEAD = 50;

  private static final DateTimeFormatter ASCTIME =
      DateTimeFormatter.ofPattern("MMM ppd HH:mm:ss yyyy", Locale.US).withZone(ZoneOffset.UTC);

  private static final int MAX_LENGTH = 64;

  private RetryAfterHeader() {}

  /** Returns the three date formats of RFC 9110, each without its weekday. */
  private static List<DateTimeFormatter> createDateFormats(long nowMs) {
    int currentYear = Instant.ofEpochMilli(nowMs).atZone(ZoneOffset.UTC).getYear();
    DateTimeFormatter rfc850 =
        new DateTimeFormatterBuilder()
            .appendPattern("dd-MMM-")
            .appendValueReduced(ChronoField.YEAR, 2, 2, currentYear + MAX_YEARS_AHEAD - 99)
            .appendPattern(" HH:mm:ss 'GMT'")
            .toFormatter(Locale.US)
            .withZone(ZoneOffset.UTC);
    return List.of(DateTimeFormatter.RFC_1123_DATE_TIME, rfc850, ASCTIME);
  }

  /**
   * Removes the last {@code retry-after} header, ignoring case, so that it is applied only once.
   * Returns its value, or the empty string if the header is missing or too long.
   */
  static String removeLastHeader(List<RawEvent.RawHeader> headers) {
    for (int i = headers.size() - 1; i >= 0; i--) {
      if (headers.get(i).name().equalsIgnoreCase(SluiceHeaders.RETRY_AFTER)) {
        byte[] value = headers.remove(i).value();
        return value == null || value.length > MAX_LENGTH ? "" : new String(value, UTF_8).strip();
      }
    }
    return "";
  }

  /**
   * Returns the requested delay, or {@link ArrivalInfo#UNSPECIFIED} if {@code value} is invalid.
   */
  static long parseDelayMs(String value, long nowMs) {
    if (value.isEmpty()) {
      return ArrivalInfo.UNSPECIFIED;
    }
    if (SECONDS.matcher(value).matches()) {
      return (long) Math.ceil(1000 * Double.parseDouble(value));
    }
    String date = value.replaceFirst("^[A-Za-z]+,? ", "");
    for (DateTimeFormatter format : createDateFormats(nowMs)) {
      try {
        ZonedDateTime time = format.parse(date, ZonedDateTime::from);
        return time.getYear() < 0 || time.getYear() > MAX_YEAR
            ? ArrivalInfo.UNSPECIFIED
            : Math.max(0, time.toInstant().toEpochMilli() - nowMs);
      } catch (DateTimeParseException _) {
        // Try the next format.
      }
    }
    return ArrivalInfo.UNSPECIFIED;
  }
}
