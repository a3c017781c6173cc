package dev.sluice.policy;

import org.jspecify.annotations.Nullable;

/**
 * The latest measurements of the downstream system.
 *
 * @param lag the number of released events that it has not yet processed, or null if unknown
 * @param load any metric that rises with its load, such as utilization, or null if unknown
 */
public record Health(@Nullable Reading lag, @Nullable Reading load) {
  /** No measurements. */
  public static final Health UNKNOWN = new Health(null, null);

  /**
   * One measurement. The cap adjusts only when a reading is newer than the previous one.
   *
   * @param value the measured value
   * @param atMs the time at which the value was true, in epoch milliseconds
   */
  public record Reading(double value, long atMs) {
    /** The age above which a reading counts as missing. */
    public static final long MAX_AGE_MS = 60_000;

    /**
     * Returns whether the value is not NaN, and is at most {@link #MAX_AGE_MS} old at {@code
     * nowMs}.
     */
    public boolean isUsable(long nowMs) {
      return !Double.isNaN(value) && atMs >= nowMs - MAX_AGE_MS;
    }
  }

  /** Returns a lag of {@code events} at the epoch time {@code atMs}, with an unknown load. */
  public static Health ofLag(long events, long atMs) {
    return new Health(new Reading((double) events, atMs), null);
  }

  /** Returns a load at the epoch time {@code atMs}, with an unknown lag. */
  public static Health ofLoad(double load, long atMs) {
    return new Health(null, new Reading(load, atMs));
  }
}
