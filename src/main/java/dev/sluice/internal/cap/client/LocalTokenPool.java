package dev.sluice.internal.cap.client;

import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.cap.protocol.TokenLease;
import java.util.Comparator;
import java.util.NavigableMap;
import java.util.PriorityQueue;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Holds the cap tokens that one partition may consume: active leases, and a reserve of expired
 * tokens. It is not stored: a grant is read in the transaction that starts to consume it, so a new
 * owner receives only unconsumed grants. Not thread-safe.
 */
public final class LocalTokenPool {
  /** Leases whose expiry times differ by about 1/64 of their lifetime share one expiry bucket. */
  private static final int BUCKETS_PER_LIFETIME = 64;

  private record PendingLease(TokenLease lease, long holdbackMs, long reserveCapacity) {}

  private static final class ExpiryBucket {
    long amount;
    long eligibleAtMs = Long.MAX_VALUE;

    /** The smallest reserve capacity among the grants whose tokens are in this bucket. */
    long reserveCapacity = Long.MAX_VALUE;
  }

  private final PriorityQueue<PendingLease> pendingLeases =
      new PriorityQueue<>(Comparator.comparingLong(pendingLease -> pendingLease.lease().fromMs()));
  private final NavigableMap<Long, ExpiryBucket> bucketsByExpiry = new TreeMap<>();
  private @Nullable ExpiryBucket earliestBucket;
  private long leasedTokens;
  private long reserveTokens;
  private long reserveCapacity;
  private boolean breakerOpen;
  private long nowMs;
  private long nextChangeMs = Long.MAX_VALUE;

  public void applyGrant(CapMessage.Grant grant, long wallMs) {
    advanceTo(wallMs);
    if (grant.breakerOpen() && !breakerOpen) {
      pendingLeases.clear();
      bucketsByExpiry.clear();
      leasedTokens = 0;
    }
    breakerOpen = grant.breakerOpen();
    reserveCapacity = grant.reserve();
    reserveTokens = Math.min(reserveTokens, reserveCapacity);
    for (TokenLease grantedLease : grant.leases()) {
      TokenLease lease = grantedLease.shiftTime(-grant.getClockSkewMs(wallMs));
      // Discards a lease that expired in transit. The partition may have spent its reserve since
      // then, so adding the lease's tokens to the reserve could exceed the burst.
      if (lease.untilMs() >= wallMs) {
        pendingLeases.add(new PendingLease(lease, grant.holdbackMs(), grant.reserve()));
      }
    }
    activateAndExpireLeases();
  }

  public void advanceTo(long wallMs) {
    nowMs = wallMs;
    if (wallMs >= nextChangeMs) {
      activateAndExpireLeases();
    }
  }

  private void activateAndExpireLeases() {
    while (!pendingLeases.isEmpty() && pendingLeases.element().lease().fromMs() <= nowMs) {
      activateLease(pendingLeases.remove());
    }
    while (!bucketsByExpiry.isEmpty() && bucketsByExpiry.firstKey() < nowMs) {
      ExpiryBucket expiredBucket = bucketsByExpiry.pollFirstEntry().getValue();
      leasedTokens -= expiredBucket.amount;
      reserveTokens =
          Math.max(
              reserveTokens,
              Math.min(
                  reserveTokens + expiredBucket.amount,
                  Math.min(expiredBucket.reserveCapacity, reserveCapacity)));
    }
    updateEarliestExpiryBucket();
    nextChangeMs =
        Math.min(
            getNextLeaseStartMs(),
            bucketsByExpiry.isEmpty() ? Long.MAX_VALUE : bucketsByExpiry.firstKey() + 1);
  }

  private void activateLease(PendingLease pendingLease) {
    TokenLease lease = pendingLease.lease();
    long bucketWidthMs =
        Long.highestOneBit(Math.max(1, (lease.untilMs() - lease.fromMs()) / BUCKETS_PER_LIFETIME));
    ExpiryBucket bucket =
        bucketsByExpiry.computeIfAbsent(
            lease.untilMs() - Math.floorMod(lease.untilMs(), bucketWidthMs),
            _ -> new ExpiryBucket());
    bucket.amount += lease.amount();
    bucket.eligibleAtMs = Math.min(bucket.eligibleAtMs, lease.fromMs() + pendingLease.holdbackMs());
    bucket.reserveCapacity = Math.min(bucket.reserveCapacity, pendingLease.reserveCapacity());
    leasedTokens += lease.amount();
  }

  private void updateEarliestExpiryBucket() {
    earliestBucket = bucketsByExpiry.isEmpty() ? null : bucketsByExpiry.firstEntry().getValue();
  }

  public long getAvailableTokens() {
    return leasedTokens + reserveTokens;
  }

  public long getReserveCapacity() {
    return reserveCapacity;
  }

  public boolean isBreakerOpen() {
    return breakerOpen;
  }

  /** Returns the time from which a tenant above its fair share may consume the active leases. */
  public long getHoldbackEndMs() {
    return earliestBucket == null ? Long.MAX_VALUE : earliestBucket.eligibleAtMs;
  }

  public long getNextLeaseStartMs() {
    return pendingLeases.isEmpty() ? Long.MAX_VALUE : pendingLeases.element().lease().fromMs();
  }

  /**
   * Consumes the tokens that expire first, and the reserve last. {@code amount} must be available.
   */
  public void consumeTokens(long amount) {
    long remainingAmount = amount;
    while (earliestBucket != null && remainingAmount > 0) {
      long consumedAmount = Math.min(remainingAmount, earliestBucket.amount);
      earliestBucket.amount -= consumedAmount;
      leasedTokens -= consumedAmount;
      remainingAmount -= consumedAmount;
      if (earliestBucket.amount == 0) {
        bucketsByExpiry.pollFirstEntry();
        updateEarliestExpiryBucket();
      }
    }
    reserveTokens -= remainingAmount;
  }
}
