package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.cap.protocol.TokenLease;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import org.jspecify.annotations.Nullable;

/**
 * Issues token leases over disjoint time intervals, so that all partitions together consume at most
 * {@code burst + maxRate × (d + slack)} in any interval {@code d}.
 *
 * <p>A lease of {@code amount} occupies an interval of at least {@code amount / maxRate}. It is
 * valid from the end of that interval for {@code (burst - amount) / maxRate + slack}. Of the leases
 * consumed during {@code d}, take the earliest, with amount {@code a}. Its interval ended at most
 * {@code (burst - a) / maxRate + slack} before {@code d} began. All other leases occupy intervals
 * between that time and the end of {@code d}, so they total at most {@code burst - a + maxRate × (d
 * + slack)}. Adding {@code a} gives the bound.
 */
final class LeaseIssuer {
  /** The minimum remaining lifetime of a new lease. A shorter one would expire in transit. */
  private static final long TRANSIT_MS = 100;

  private final double maxRatePerMs;

  /**
   * The end of the last leased interval, in full milliseconds. The fraction of a millisecond is in
   * a separate field, because one {@code double} would lose it to rounding.
   */
  private long leasedUntilMs;

  private double leasedFractionMs;

  LeaseIssuer(Rate maxRate, long leasedUntilMs) {
    maxRatePerMs = maxRate.perSecond() / 1000;
    this.leasedUntilMs = leasedUntilMs;
  }

  long getLeasedUntilMs() {
    return leasedUntilMs + (long) Math.ceil(leasedFractionMs);
  }

  void skipUnleasedTimeTo(long atMs) {
    if (atMs > leasedUntilMs) {
      leasedUntilMs = atMs;
      leasedFractionMs = 0;
    }
  }

  /**
   * Returns how long a lease of {@code amount} is valid. One millisecond of slack covers rounding.
   */
  double computeLifetimeMs(long amount, long burst) {
    return Math.min(
        (double) Meter.MAX_WAIT_MS, (double) (burst - amount) / maxRatePerMs + Limit.SLACK_MS - 1);
  }

  /** Returns the next lease, or null if it would start after {@code horizonMs}. */
  @Nullable TokenLease issueLease(
      long amount, double ratePerSecond, long burst, long nowMs, long horizonMs) {
    double accrualMs = Math.min((double) Meter.MAX_WAIT_MS, 1000 * (double) amount / ratePerSecond);
    double lifetimeMs = computeLifetimeMs(amount, burst);
    skipUnleasedTimeTo(nowMs + TRANSIT_MS - (long) (lifetimeMs + accrualMs));
    double endMs = leasedFractionMs + accrualMs;
    if (endMs > (double) (horizonMs - leasedUntilMs)) {
      return null;
    }
    TokenLease lease =
        new TokenLease(
            leasedUntilMs + (long) Math.ceil(endMs),
            leasedUntilMs + (long) (endMs + lifetimeMs),
            amount);
    leasedUntilMs += (long) endMs;
    leasedFractionMs = endMs - Math.floor(endMs);
    return lease;
  }
}
