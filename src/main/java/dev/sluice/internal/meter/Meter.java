package dev.sluice.internal.meter;

/**
 * Tracks one tenant's consumption of one limit, as of a time that {@link #advanceTo} sets. An
 * amount that fits now also fits later, so the wait for several meters is the maximum of their
 * waits. Only {@link #chargeCost} consumes anything. Not thread-safe.
 */
public abstract class Meter {
  /** The maximum wait that a meter reports: 100 years. */
  public static final long MAX_WAIT_MS = 100 * 366 * 86_400_000L;

  /**
   * The maximum amount, burst or cost. The sum of thousands of such values fits in a {@code long}.
   */
  public static final long MAX_AMOUNT = 1_000_000_000_000_000L;

  /**
   * A waiting event may use the tokens that accrue while its release is late, for up to this time,
   * even beyond the burst.
   */
  public static final long SLACK_MS = 50;

  long timeMs;

  Meter(long timeMs) {
    this.timeMs = timeMs;
  }

  /**
   * Advances the meter's time. A time in the past is ignored.
   *
   * @param hasWaitingEvent whether an event was waiting during the interval, in which case a bucket
   *     may exceed its capacity by {@link #SLACK_MS} of tokens
   */
  public abstract void advanceTo(long toMs, boolean hasWaitingEvent);

  /**
   * Returns the time until {@code amount} fits, or 0. The amount must not exceed the limit's
   * maximum cost.
   */
  public abstract long getWaitMs(long amount);

  public abstract void chargeCost(long amount);

  /** Returns the amount that can be charged now. It is negative for a leaky bucket in debt. */
  public abstract long getBalance();

  /** Returns the time at which this meter will equal a new one, if nothing more is charged. */
  public abstract long getFullyReplenishedAtMs();

  /**
   * Shifts the meter's time and its history of charges after the clock has been reset, without
   * refilling the balance.
   */
  public void shiftTime(long deltaMs) {
    timeMs += deltaMs;
  }

  /** Returns the number of allocated log entries, for estimating the meter's heap size. */
  public int getLogCapacity() {
    return 0;
  }

  /**
   * Returns the state without the meter's time. Times in it are relative, so they encode compactly.
   */
  public abstract long[] saveState();

  /** Loads the result of {@link #saveState} into a new meter with the same limit and time. */
  public abstract void restoreState(long[] state);

  /** Copies into a new meter the consumption of another limit's meter, which has the same time. */
  public abstract void inheritUsage(Meter previousMeter);

  /** Visits the charges that still count against the limit, oldest first. */
  abstract void forEachCharge(CumulativeTimeLog.Visitor visitor);
}
