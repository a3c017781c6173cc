package dev.sluice.app.simulate.source;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.Month;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Parses dates in common numeric and English formats. Rejects a date whose day and month order is
 * ambiguous, unless the order was specified or an earlier date determined it. Not thread-safe.
 */
public final class DateParser {
  /** The order of day and month in a date such as 01/02/2024. */
  public enum DateOrder {
    DMY,
    MDY
  }

  private static final Pattern IGNORED_PARTS =
      Pattern.compile(
          "^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\\.?,? )|(?<=\\d)(?:st|nd|rd|th)\\b|(?:,? (?:at|@) |[t:_, ]+)$");
  private static final Pattern YEAR_FIRST =
      Pattern.compile("(\\d{4})[-/. ]?(\\d\\d?|[a-z]+)[-/. ]?(\\d\\d?)");
  private static final Pattern NUMERIC =
      Pattern.compile("(\\d\\d?)([-/.]) ?(\\d\\d?)\\2 ?(\\d{4}|(?<!-)\\d\\d)");
  private static final Pattern DAY_THEN_MONTH_NAME =
      Pattern.compile("(\\d\\d?)[-/. ]*([a-z]+)[-/., ]*(\\d{4}|\\d\\d)");
  private static final Pattern MONTH_NAME_THEN_DAY =
      Pattern.compile("([a-z]+)[-/. ]+(\\d\\d?)[-/, ]+(\\d{4})");

  /**
   * The order of day and month, as specified or as inferred from an earlier date. Null until it is
   * known.
   */
  private @Nullable DateOrder order;

  DateParser(@Nullable DateOrder order) {
    this.order = order;
  }

  long parseEpochDay(String text) {
    String date = IGNORED_PARTS.matcher(text.toLowerCase(Locale.ROOT)).replaceAll("");
    Matcher matcher = YEAR_FIRST.matcher(date);
    if (matcher.matches()) {
      return toEpochDay(matcher.group(1), matcher.group(2), matcher.group(3));
    }
    if (matcher.usePattern(DAY_THEN_MONTH_NAME).matches()) {
      return toEpochDay(matcher.group(3), matcher.group(2), matcher.group(1));
    }
    if (matcher.usePattern(MONTH_NAME_THEN_DAY).matches()) {
      return toEpochDay(matcher.group(3), matcher.group(1), matcher.group(2));
    }
    if (!matcher.usePattern(NUMERIC).matches()) {
      throw new DateTimeException("no recognized date");
    }
    return isDayFirst(matcher, date)
        ? toEpochDay(matcher.group(4), matcher.group(3), matcher.group(1))
        : toEpochDay(matcher.group(4), matcher.group(1), matcher.group(3));
  }

  private boolean isDayFirst(Matcher matcher, String date) {
    int first = Integer.parseInt(matcher.group(1));
    int second = Integer.parseInt(matcher.group(3));
    if (order == null && first != second) {
      // Dot-separated dates are always day-first.
      boolean dayFirst = first > 12 || matcher.group(2).equals(".");
      if (!dayFirst && second <= 12) {
        throw new IllegalArgumentException(
            "\""
                + date
                + "\" is ambiguous between day-first and month-first. Add --date-order dmy or mdy");
      }
      order = dayFirst ? DateOrder.DMY : DateOrder.MDY;
    }
    return order == DateOrder.DMY;
  }

  private static long toEpochDay(String year, String month, String day) {
    int fullYear = Integer.parseInt(year) + (year.length() == 2 ? 2000 : 0);
    return LocalDate.of(fullYear, parseMonth(month), Integer.parseInt(day)).toEpochDay();
  }

  private static Month parseMonth(String text) {
    if (NumberParser.isPlainInteger(text)) {
      return Month.of(Integer.parseInt(text));
    }
    return Arrays.stream(Month.values())
        .filter(
            month -> text.length() >= 3 && month.name().toLowerCase(Locale.ROOT).startsWith(text))
        .findFirst()
        .orElseThrow(() -> new DateTimeException("\"" + text + "\" is not an English month name"));
  }
}
