package dev.sluice.internal.meter;

/**
 * A sliding log with one entry per sub-window, so its size is bounded. An entry expires with its
 * newest charge: never early, and at most one sub-window late.
 */
public final class SlidingWindowMeter extends SlidingLogMeter {
  /**
   * The number of sub-windows. An entry then expires at most 1/200 of a window late, which lowers a
   * backlog's drain rate by at most 0.5%.
   */
  private static final int SUB_WINDOW_COUNT = 200;

  public SlidingWindowMeter(long capacity, long periodMs, long nowMs) {
    super(capacity, periodMs, nowMs);
  }

  @Override
  public void chargeCost(long amount) {
    long subWindowMs = periodMs / SUB_WINDOW_COUNT;
    if (amount > 0
        && !charges.isEmpty()
        && charges.getNewestTimeMs() / subWindowMs == timeMs / subWindowMs) {
      charges.setNewestTimeMs(timeMs);
    }
    super.chargeCost(amount);
  }
}
