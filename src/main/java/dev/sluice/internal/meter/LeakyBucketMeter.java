package dev.sluice.internal.meter;

/**
 * Admits at most one event plus {@code rate × (d + slack)} in any interval {@code d}. It is a token
 * bucket of capacity 1 that any event may overdraw, and the next event waits until the debt is
 * repaid.
 */
public final class LeakyBucketMeter extends TokenBucketMeter {
  public LeakyBucketMeter(BucketParameters parameters, long nowMs) {
    super(parameters, nowMs);
  }

  @Override
  public long getWaitMs(long amount) {
    return amount == 0 ? 0 : super.getWaitMs(1);
  }

  @Override
  boolean allowsDebt() {
    return true;
  }
}
