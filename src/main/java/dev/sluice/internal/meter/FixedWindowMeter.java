package dev.sluice.internal.meter;

/** Admits at most {@code capacity} in each window. Windows are aligned to the Unix epoch. */
public final class FixedWindowMeter extends WindowMeter {
  private long consumed;
  private long lastChargeMs;

  public FixedWindowMeter(long capacity, long periodMs, long nowMs) {
    super(capacity, periodMs, nowMs);
    lastChargeMs = nowMs;
  }

  @Override
  public void advanceTo(long toMs, boolean hasWaitingEvent) {
    if (toMs > timeMs) {
      if (consumed > 0 && toMs >= getWindowEndMs()) {
        consumed = 0;
      }
      timeMs = toMs;
    }
  }

  private long getWindowEndMs() {
    return timeMs - Math.floorMod(timeMs, periodMs) + periodMs;
  }

  @Override
  public long getWaitMs(long amount) {
    return amount == 0 || amount <= getBalance() ? 0 : getWindowEndMs() - timeMs;
  }

  @Override
  public void chargeCost(long amount) {
    consumed += amount;
    lastChargeMs = timeMs;
  }

  @Override
  public long getBalance() {
    return Math.max(0, capacity - consumed);
  }

  @Override
  public long getFullyReplenishedAtMs() {
    return consumed == 0 ? timeMs : getWindowEndMs();
  }

  @Override
  public void shiftTime(long deltaMs) {
    super.shiftTime(deltaMs);
    // After a clock reset, the consumed amount moves to the window that contains the new time.
    lastChargeMs = timeMs;
  }

  @Override
  public long[] saveState() {
    return new long[] {consumed, timeMs - lastChargeMs};
  }

  @Override
  public void restoreState(long[] state) {
    consumed = state[0];
    lastChargeMs = timeMs - state[1];
  }

  @Override
  void forEachCharge(CumulativeTimeLog.Visitor visitor) {
    visitor.visit(lastChargeMs, consumed);
  }
}
