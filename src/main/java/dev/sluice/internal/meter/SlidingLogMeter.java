package dev.sluice.internal.meter;

/**
 * Admits at most {@code capacity} in every interval of {@code periodMs}, at the earliest possible
 * time. It logs one entry per millisecond that has a charge.
 */
public class SlidingLogMeter extends WindowMeter {
  final CumulativeTimeLog charges = new CumulativeTimeLog();

  public SlidingLogMeter(long capacity, long periodMs, long nowMs) {
    super(capacity, periodMs, nowMs);
  }

  @Override
  public final void advanceTo(long toMs, boolean hasWaitingEvent) {
    if (toMs > timeMs) {
      timeMs = toMs;
      charges.removeUpTo(toMs - periodMs);
    }
  }

  @Override
  public final long getWaitMs(long amount) {
    if (amount == 0 || amount <= getBalance()) {
      return 0;
    }
    return charges.findTimeReachingSum(charges.getTotal() + amount - capacity) + periodMs - timeMs;
  }

  @Override
  public void chargeCost(long amount) {
    charges.add(timeMs, amount);
  }

  @Override
  public final long getBalance() {
    return Math.max(0, capacity - charges.getTotal());
  }

  @Override
  public final long getFullyReplenishedAtMs() {
    return charges.isEmpty() ? timeMs : charges.getNewestTimeMs() + periodMs;
  }

  @Override
  public final void shiftTime(long deltaMs) {
    super.shiftTime(deltaMs);
    charges.shiftTime(deltaMs);
  }

  @Override
  public final int getLogCapacity() {
    return charges.getCapacity();
  }

  @Override
  public final long[] saveState() {
    return charges.toRelativeEntries(timeMs);
  }

  @Override
  public final void restoreState(long[] state) {
    charges.addRelativeEntries(state, timeMs);
  }

  @Override
  final void forEachCharge(CumulativeTimeLog.Visitor visitor) {
    charges.forEach(visitor);
  }
}
