package dev.sluice.internal.text;

import dev.sluice.internal.meter.Meter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses and formats numbers, sizes and durations with units. Ambiguous input is rejected. */
public final class UnitParser {
  /** A number of bytes if {@code inBytes} is true, and otherwise a count. */
  public record Quantity(BigDecimal amount, boolean inBytes) {}

  private static final int MAX_CHARACTERS = 100;
  private static final String NUMBER = "(\\.?\\d(?:[\\d.,_' ]*\\d)?(?:[eE]\\+?\\d{1,2})?)";
  private static final Pattern QUANTITY = Pattern.compile("\\+?" + NUMBER + " ?([A-Za-z ]*)");
  private static final Pattern DURATION_PART = Pattern.compile(NUMBER + " ?([A-Za-z]+) ?");
  private static final Pattern COUNT_UNIT =
      Pattern.compile("(?i)(k)? ?(r|reqs?|requests?|events?|msgs?|messages?|records?)?");
  private static final Pattern BYTE_UNIT = Pattern.compile("(?i)(?:([kmgt])(i?))?(b|bytes?)");
  private static final Pattern AMBIGUOUS_NUMBER =
      Pattern.compile("[1-9]\\d{0,2}(\\.\\d{3}|,(?!000)\\d{3})");
  private static final String SIZE_PREFIXES = "KMGT";

  /**
   * The names of each time unit, by its length in milliseconds, largest first. Formatting uses each
   * unit's first name.
   */
  private static final List<Map.Entry<Long, List<String>>> TIME_UNITS =
      List.of(
          Map.entry(86_400_000L, List.of("d", "day", "days")),
          Map.entry(3_600_000L, List.of("h", "hr", "hrs", "hour", "hours")),
          Map.entry(60_000L, List.of("min", "m", "mins", "minute", "minutes")),
          Map.entry(1000L, List.of("s", "sec", "secs", "second", "seconds")),
          Map.entry(1L, List.of("ms", "msec", "millis", "millisecond", "milliseconds")));

  private UnitParser() {}

  /** Parses a quantity such as {@code 500}, {@code 10k}, {@code 0.5} or {@code 10MiB}. */
  public static Quantity parseQuantity(String text) {
    Matcher matcher = QUANTITY.matcher(normalizeWhitespace(text));
    if (!matcher.matches()) {
      throw new IllegalArgumentException(
          "\"" + text + "\" is not an amount. Write a positive number, such as 500 or 10MiB");
    }
    Quantity quantity = applyUnit(parseNumber(matcher.group(1)), matcher.group(2), text);
    if (quantity.amount().compareTo(BigDecimal.valueOf(Meter.MAX_AMOUNT)) > 0) {
      throw new IllegalArgumentException("\"" + text + "\" is above the largest amount, 10^15");
    }
    return quantity;
  }

  /**
   * Converts a quantity to an integer. A fraction of a byte is truncated, and any other fraction is
   * rejected.
   */
  public static long toLong(Quantity quantity) {
    if (!quantity.inBytes() && quantity.amount().stripTrailingZeros().scale() > 0) {
      throw new IllegalArgumentException(quantity.amount() + " is not an integer");
    }
    return quantity.amount().longValue();
  }

  private static Quantity applyUnit(BigDecimal number, String unit, String text) {
    Matcher countUnitMatcher = COUNT_UNIT.matcher(unit);
    if (countUnitMatcher.matches()) {
      return new Quantity(
          countUnitMatcher.group(1) == null ? number : number.movePointRight(3), false);
    }
    if (unit.matches("[KMGT]i?b|(?i:[kmgt]?(bits?|bps))")) {
      throw new IllegalArgumentException(
          "\"" + text + "\" may mean bits. Sluice counts bytes: write kB, MB, GB or KiB, MiB, GiB");
    }
    if (unit.matches("(?i)[mg]")) {
      throw new IllegalArgumentException(
          "\"%s\" may mean a count or bytes. Write the number out, or %sB for bytes"
              .formatted(text, unit.toUpperCase(Locale.ROOT)));
    }
    // Kubernetes writes 10Mi for 10MiB.
    Matcher byteUnitMatcher = BYTE_UNIT.matcher(unit.endsWith("i") ? unit + "B" : unit);
    if (!byteUnitMatcher.matches()) {
      throw new IllegalArgumentException(
          "\"" + unit + "\" is not a unit. Write a plain number, or bytes such as 10MB or 10MiB");
    }
    if (byteUnitMatcher.group(1) == null) {
      return new Quantity(number, true);
    }
    int power = SIZE_PREFIXES.indexOf(byteUnitMatcher.group(1).toUpperCase(Locale.ROOT)) + 1;
    BigDecimal base = BigDecimal.valueOf(byteUnitMatcher.group(2).isEmpty() ? 1000 : 1024);
    return new Quantity(number.multiply(base.pow(power)), true);
  }

  private static BigDecimal parseNumber(String text) {
    if (AMBIGUOUS_NUMBER.matcher(text).matches()) {
      throw new IllegalArgumentException(
          "\"%s\" may be %s or a fraction. Write %2$s, or %s0"
              .formatted(text, text.replaceAll("[.,]", ""), text.replace(',', '.')));
    }
    boolean hasDigitGrouping = text.matches("[1-9]\\d{0,2}([.,_' ])\\d{3}(\\1\\d{3})*");
    try {
      return new BigDecimal(hasDigitGrouping ? text.replaceAll("\\D", "") : text.replace(',', '.'));
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          "\"" + text + "\" is not a number. Write it like 1500 or 1.5", e);
    }
  }

  /** Parses a duration such as {@code 500ms}, {@code 1.5h}, {@code 2 days} or {@code 1h30m}. */
  public static long parseMillis(String text) {
    String normalizedText = normalizeWhitespace(text);
    Matcher partMatcher = DURATION_PART.matcher(normalizedText);
    BigDecimal totalMs = BigDecimal.ZERO;
    int position = 0;
    do {
      if (!partMatcher.region(position, normalizedText.length()).lookingAt()) {
        throw new IllegalArgumentException(
            "\"" + text + "\" is not a duration. Write a number and a unit, such as 30s or 6h");
      }
      totalMs =
          totalMs.add(
              parseNumber(partMatcher.group(1))
                  .multiply(BigDecimal.valueOf(parseTimeUnitMs(partMatcher.group(2)))));
      position = partMatcher.end();
    } while (position < normalizedText.length());
    if (totalMs.stripTrailingZeros().scale() > 0
        || totalMs.compareTo(BigDecimal.valueOf(Meter.MAX_WAIT_MS)) > 0) {
      throw new IllegalArgumentException(
          "\"" + text + "\" must be an integer number of milliseconds, and at most 100 years");
    }
    return totalMs.longValue();
  }

  private static long parseTimeUnitMs(String unit) {
    String lowerCaseUnit = unit.toLowerCase(Locale.ROOT);
    if (unit.equals("M")) {
      throw new IllegalArgumentException("\"M\" may mean minutes or months. Write min, or 30d");
    }
    if (lowerCaseUnit.matches("w|weeks?")) {
      return 7 * 86_400_000L;
    }
    for (Map.Entry<Long, List<String>> timeUnit : TIME_UNITS) {
      if (timeUnit.getValue().contains(lowerCaseUnit)) {
        return timeUnit.getKey();
      }
    }
    throw new IllegalArgumentException(
        lowerCaseUnit.matches("mo|months?|y|yr|years?")
            ? "months and years vary in length. Write days, such as 30d"
            : "\"" + unit + "\" is not a unit of time. Write ms, s, min, h or d");
  }

  public static String normalizeWhitespace(String text) {
    if (text.length() > MAX_CHARACTERS) {
      throw new IllegalArgumentException("the value is over " + MAX_CHARACTERS + " characters");
    }
    return text.replaceAll("\\h+", " ").strip();
  }

  /** Formats a number so that it parses unambiguously: 1.125, which could mean 1125, as 1.1250. */
  public static String formatNumber(BigDecimal number) {
    String text = number.toPlainString();
    return AMBIGUOUS_NUMBER.matcher(text).matches() ? text + "0" : text;
  }

  /** Formats a duration in the largest unit that divides it, such as {@code 90s} or {@code 6h}. */
  public static String formatMillis(long millis) {
    for (Map.Entry<Long, List<String>> unit : TIME_UNITS) {
      if (millis != 0 && millis % unit.getKey() == 0) {
        return millis / unit.getKey() + unit.getValue().getFirst();
      }
    }
    return "0s";
  }

  /** Formats a size in the largest unit that divides it, such as {@code 10MB} or {@code 5GiB}. */
  public static String formatBytes(long bytes) {
    for (int power = SIZE_PREFIXES.length(); power > 0 && bytes != 0; power--) {
      long decimal = BigInteger.valueOf(1000).pow(power).longValue();
      long binary = 1L << (10 * power);
      if (bytes % decimal == 0) {
        return bytes / decimal + SIZE_PREFIXES.substring(power - 1, power) + "B";
      }
      if (bytes % binary == 0) {
        return bytes / binary + SIZE_PREFIXES.substring(power - 1, power) + "iB";
      }
    }
    return bytes + "B";
  }
}
