package dev.sluice.internal.meter;

import java.math.BigDecimal;
import java.math.BigInteger;

/**
 * A rate as the exact fraction {@code units / millis}. A remainder, counted in {@code 1 / millis}
 * of a unit, is carried from call to call, so no rate is ever rounded.
 */
public record RationalRate(long units, long millis) {
  /**
   * The value at which accrued units saturate. It exceeds any capacity plus any debt, and can be
   * added to either without overflow.
   */
  private static final BigInteger MAX_UNITS = BigInteger.valueOf(Long.MAX_VALUE / 4);

  public static RationalRate of(BigDecimal amount, long periodMs) {
    int decimals = Math.max(0, amount.scale());
    BigInteger units = amount.movePointRight(decimals).toBigIntegerExact();
    BigInteger millis = BigInteger.valueOf(periodMs).multiply(BigInteger.TEN.pow(decimals));
    BigInteger divisor = units.gcd(millis);
    return new RationalRate(
        units.divide(divisor).longValueExact(), millis.divide(divisor).longValueExact());
  }

  /**
   * Returns the integer number of units that accrue in {@code elapsedMs}, given the fractional unit
   * {@code remainder} from the last call.
   */
  public long computeAccruedUnits(long elapsedMs, long remainder) {
    return multiplyAddDivide(elapsedMs, units, remainder, millis);
  }

  /**
   * Returns whether at least {@code requiredUnits} accrue in {@code elapsedMs}. This fast path
   * avoids division, and returns false if an operand exceeds 31 bits.
   */
  boolean isCertainToAccrueUnits(long requiredUnits, long elapsedMs) {
    return (requiredUnits | elapsedMs | units | millis) >>> 31 == 0
        && elapsedMs * units >= requiredUnits * millis;
  }

  /**
   * Returns the fractional unit that is left over after {@link #computeAccruedUnits}. The result is
   * small, so intermediate overflow cancels out.
   */
  long computeRemainder(long elapsedMs, long remainder, long accruedUnits) {
    return elapsedMs * units + remainder - accruedUnits * millis;
  }

  /**
   * Returns the time, rounded up, in which {@code requiredUnits} (at least 1) accrue, given the
   * fractional unit {@code remainder} from the last call.
   */
  public long computeAccrualMs(long requiredUnits, long remainder) {
    return Math.min(
        Meter.MAX_WAIT_MS, multiplyAddDivide(requiredUnits, millis, units - 1 - remainder, units));
  }

  private static long multiplyAddDivide(long a, long b, long addend, long divisor) {
    long product = a * b;
    if (Math.multiplyHigh(a, b) == 0 && product >>> 60 == 0) {
      return (product + addend) / divisor;
    }
    return BigInteger.valueOf(a)
        .multiply(BigInteger.valueOf(b))
        .add(BigInteger.valueOf(addend))
        .divide(BigInteger.valueOf(divisor))
        .min(MAX_UNITS)
        .longValue();
  }
}
