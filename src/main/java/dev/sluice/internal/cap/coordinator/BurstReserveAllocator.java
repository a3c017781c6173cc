package dev.sluice.internal.cap.coordinator;

import java.util.List;

/**
 * Divides the burst between the partitions' reserves and the leases. A reserve never expires, so an
 * event after an idle period passes without a round trip to the coordinator.
 *
 * <p>The reserves shrink for an expensive event or a smaller burst. The leases receive the freed
 * tokens only after every partition has acknowledged the reduction.
 */
final class BurstReserveAllocator {
  /** How long the maximum event cost is remembered, since similar events may follow. */
  private static final long MAX_EVENT_COST_RETENTION_MS = 60_000;

  private final long burst;
  private final int partitionCount;

  /** The maximum total that the partitions' reserves may currently hold. */
  private long outstandingReserve;

  private long targetReserve = -1;
  private long targetSinceRound;
  private long maxEventCost = 1;
  private long maxEventCostSeenMs;

  BurstReserveAllocator(long burst, int partitionCount, long outstandingReserve) {
    this.burst = burst;
    this.partitionCount = partitionCount;
    this.outstandingReserve = outstandingReserve;
  }

  void recordEventCost(long eventCost, long nowMs) {
    if (eventCost >= maxEventCost || nowMs - maxEventCostSeenMs > MAX_EVENT_COST_RETENTION_MS) {
      maxEventCost = Math.min(eventCost, burst);
      maxEventCostSeenMs = nowMs;
    }
  }

  /**
   * Recomputes the target size of the reserves, and returns whether the burst that is left for
   * leases has changed.
   */
  boolean updateReserve(List<PartitionAllocation> allocations, long round) {
    long defaultReserve = Math.min(burst - 1, Math.max(burst / 2, partitionCount));
    long newTarget =
        burst < partitionCount || maxEventCost > burst - defaultReserve ? 0 : defaultReserve;
    if (newTarget != targetReserve) {
      targetReserve = newTarget;
      targetSinceRound = round;
    }
    long previousReserve = outstandingReserve;
    if (targetReserve > outstandingReserve
        || allocations.stream().noneMatch(this::isAwaitingReserveAcknowledgement)) {
      outstandingReserve = targetReserve;
    }
    return outstandingReserve != previousReserve;
  }

  /** Returns whether the partition has yet to acknowledge a reduced reserve. */
  boolean isAwaitingReserveAcknowledgement(PartitionAllocation allocation) {
    return targetReserve < outstandingReserve
        && (allocation.demand == null || allocation.demand.lastGrantRound() < targetSinceRound);
  }

  boolean hasReachedTargetReserve() {
    return targetReserve == outstandingReserve;
  }

  long getOutstandingReserve() {
    return outstandingReserve;
  }

  long getBurstAvailableForLeases() {
    return Math.max(1, burst - outstandingReserve);
  }

  /**
   * Returns one partition's reserve, scaled by {@code capFraction}. That fraction is rounded down
   * to a power of two, which limits how often every partition must be sent a new value.
   */
  long computePartitionReserve(int partition, double capFraction) {
    long fullReserve = (targetReserve + partition) / partitionCount;
    return Math.max(
        Math.min(1, fullReserve),
        (long) Math.scalb((double) fullReserve, Math.getExponent(capFraction)));
  }
}
