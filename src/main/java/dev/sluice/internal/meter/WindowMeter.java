package dev.sluice.internal.meter;

/** The base of the meters that limit the amount charged within a period. */
abstract class WindowMeter extends Meter {
  final long capacity;
  final long periodMs;

  WindowMeter(long capacity, long periodMs, long nowMs) {
    super(nowMs);
    this.capacity = capacity;
    this.periodMs = periodMs;
  }

  /**
   * Replays the previous meter's charges, so a raised limit has capacity immediately, and a lowered
   * limit has none until enough charges expire.
   */
  @Override
  public final void inheritUsage(Meter previousMeter) {
    long nowMs = timeMs;
    timeMs = Long.MIN_VALUE;
    previousMeter.forEachCharge((atMs, amount) -> {
      advanceTo(atMs, false);
      chargeCost(amount);
    });
    advanceTo(nowMs, false);
  }
}
