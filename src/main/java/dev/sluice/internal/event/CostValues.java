package dev.sluice.internal.event;

import dev.sluice.internal.meter.Meter;
import java.math.BigDecimal;
import java.math.RoundingMode;

/** Converts a value read from an event into a cost. Negative results are error codes. */
public final class CostValues {
  /** The error code for an event that does not have the cost source. */
  public static final long MISSING = -1;

  /** The error code for a value that is not a number between 0 and {@link #MAX}. */
  public static final long INVALID = -2;

  /** The maximum cost of an event. */
  public static final long MAX = Meter.MAX_AMOUNT;

  private static final int MAX_CHARACTERS = 64;
  private static final BigDecimal MAX_DECIMAL = BigDecimal.valueOf(MAX);

  private CostValues() {}

  /** Returns the amount if it is between 0 and {@link #MAX}, else {@link #INVALID}. */
  public static long of(long amount) {
    return amount < 0 || amount > MAX ? INVALID : amount;
  }

  /** Parses a decimal number, or returns {@link #INVALID}. A fraction is rounded up. */
  public static long parse(String text) {
    if (text.length() > MAX_CHARACTERS) {
      return INVALID;
    }
    BigDecimal amount;
    try {
      amount = new BigDecimal(text.strip());
    } catch (NumberFormatException _) {
      return INVALID;
    }
    if (amount.signum() < 0 || amount.compareTo(MAX_DECIMAL) > 0) {
      return INVALID;
    }
    // Handles tiny values separately, because rounding 1e-999999999 would first compute a number
    // with a billion digits.
    if (amount.compareTo(BigDecimal.ONE) <= 0) {
      return amount.signum();
    }
    return amount.setScale(0, RoundingMode.CEILING).longValueExact();
  }
}
