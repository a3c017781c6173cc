package dev.sluice.limit;

import dev.sluice.internal.meter.Meter;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.internal.validation.ArgumentConstraint;
import dev.sluice.internal.validation.ConstraintViolationException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An amount per period, such as {@code 100/s}, {@code 5/10s} or {@code 10MiB/s}.
 *
 * @param amount above 0 and at most 10^15, with at most 6 decimals and 15 digits
 * @param periodMs between 1 millisecond and 366 days
 * @param inBytes whether the amount was given in a byte unit
 */
public record Rate(BigDecimal amount, long periodMs, boolean inBytes) {
  private static final long MAX_PERIOD_MS = 366 * 86_400_000L;
  private static final int MAX_DECIMALS = 6;
  private static final Pattern SYNTAX = Pattern.compile("(?i)([^/]+?) ?(?:/| per ) ?([^/]+)");

  /** Validates the amount and the period. */
  public Rate {
    amount = amount.stripTrailingZeros();
    if (amount.signum() <= 0) {
      throw new ConstraintViolationException(
          ArgumentConstraint.RATE_POSITIVE,
          "the amount of a rate must be above 0, but is " + amount);
    }
    if (amount.scale() > MAX_DECIMALS
        || amount.compareTo(BigDecimal.valueOf(Meter.MAX_AMOUNT)) > 0) {
      throw new IllegalArgumentException(
          "the amount of a rate must be at most 10^15 with at most 6 decimals, but is " + amount);
    }
    if (amount.unscaledValue().bitLength() > 52) {
      throw new IllegalArgumentException(
          "the amount of a rate must have at most 15 digits, but is " + amount);
    }
    if (periodMs < 1 || periodMs > MAX_PERIOD_MS) {
      throw new IllegalArgumentException(
          "the period of a rate must be between 1ms and 366d, but is %dms".formatted(periodMs));
    }
  }

  /** Returns a rate of {@code amount} per {@code period}, with no byte unit. */
  public static Rate of(long amount, Duration period) {
    return new Rate(BigDecimal.valueOf(amount), period.toMillis(), false);
  }

  /**
   * Parses a rate such as {@code 100/s}, {@code 5/10s}, {@code 0.5/min} or {@code 10MiB/s}.
   *
   * @throws IllegalArgumentException if {@code text} is invalid or ambiguous
   */
  public static Rate parse(String text) {
    Matcher matcher =
        SYNTAX.matcher(UnitParser.normalizeWhitespace(text).replaceFirst("(?i) ?[rq]ps$", "/s"));
    if (!matcher.matches()) {
      throw new IllegalArgumentException(
          "\"" + text + "\" is not a rate. Write an amount per period, such as 100/s or 10MiB/min");
    }
    UnitParser.Quantity quantity = UnitParser.parseQuantity(matcher.group(1));
    String period = matcher.group(2);
    return new Rate(
        quantity.inBytes() ? BigDecimal.valueOf(UnitParser.toLong(quantity)) : quantity.amount(),
        UnitParser.parseMillis(Character.isLetter(period.charAt(0)) ? "1" + period : period),
        quantity.inBytes());
  }

  /** Returns the mean amount per second. */
  public double perSecond() {
    return amount.doubleValue() * 1000 / periodMs;
  }

  /** Returns the rate in a form that {@link #parse} accepts. */
  @Override
  public String toString() {
    return (inBytes ? UnitParser.formatBytes(amount.longValue()) : UnitParser.formatNumber(amount))
        + "/"
        + UnitParser.formatMillis(periodMs).replaceFirst("^1(?=[a-z])", "");
  }
}
