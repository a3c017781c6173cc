package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.cap.protocol.TokenLease;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/**
 * Issues one round's leases, interleaved so that each partition receives its allocated rate.
 * Partitions take turns in the order of due time, and each turn leases one quantum of tokens. A
 * quantum covers at least one event, even if the partition's rate is below one event per round.
 */
final class LeaseScheduler {
  /** A quantum is the number of tokens that its allocation accrues in this time. */
  private static final long QUANTUM_MS = 10;

  /**
   * The accrual time of a quantum for a partition with expensive events. Such a partition receives
   * few, large quanta, because a small quantum may expire before it covers an event.
   */
  private static final long COARSE_QUANTUM_MS = 2000;

  /**
   * An expensive event's quantum is split into this many leases. The later leases expire later, so
   * unused tokens can count towards the next event.
   */
  private static final int LEASES_PER_EVENT = 8;

  /** Elapsed time for which no lease was issued is divided into this many quanta of tokens. */
  private static final int CATCH_UP_QUANTA = 32;

  private record TokenQuantum(PartitionAllocation allocation, long amount, double dueMs) {}

  private final LeaseIssuer leaseIssuer;
  private final double capRate;
  private final long burst;
  private final long nowMs;
  private final long horizonMs;

  LeaseScheduler(LeaseIssuer leaseIssuer, double capRate, long burst, long nowMs, long horizonMs) {
    this.leaseIssuer = leaseIssuer;
    this.capRate = capRate;
    this.burst = burst;
    this.nowMs = nowMs;
    this.horizonMs = horizonMs;
  }

  void scheduleLeases(List<PartitionAllocation> allocations) {
    PriorityQueue<TokenQuantum> quanta =
        new PriorityQueue<>(Comparator.comparingDouble(TokenQuantum::dueMs));
    boolean withinHorizon = true;
    for (PartitionAllocation allocation : allocations) {
      if (allocation.rate > 0) {
        withinHorizon &= issueRemainingQuantum(allocation);
        quanta.add(createNextQuantum(allocation));
      }
    }
    double scheduledMs = 0;
    while (withinHorizon && !quanta.isEmpty()) {
      TokenQuantum quantum = quanta.element();
      PartitionAllocation allocation = quantum.allocation();
      allocation.remainingQuantum = quantum.amount();
      withinHorizon = issueRemainingQuantum(allocation);
      if (allocation.remainingQuantum == quantum.amount()) {
        allocation.remainingQuantum = 0;
      } else {
        quanta.remove();
        scheduledMs = Math.max(scheduledMs, quantum.dueMs());
        allocation.credit -= (double) quantum.amount();
        quanta.add(createNextQuantum(allocation));
      }
    }
    for (PartitionAllocation allocation : allocations) {
      allocation.credit += scheduledMs * allocation.rate / 1000;
    }
  }

  /**
   * Leases the remaining tokens of a partition's current quantum. Returns false if the round's time
   * horizon is reached first.
   */
  private boolean issueRemainingQuantum(PartitionAllocation allocation) {
    long maxLeaseAmount = computeLeaseAmount(allocation);
    while (allocation.remainingQuantum > 0) {
      TokenLease lease =
          leaseIssuer.issueLease(
              Math.min(maxLeaseAmount, allocation.remainingQuantum),
              capRate,
              burst,
              nowMs,
              horizonMs);
      if (lease == null) {
        return false;
      }
      allocation.pendingLeases.add(lease);
      allocation.remainingQuantum -= lease.amount();
    }
    return true;
  }

  /**
   * Returns the maximum tokens per lease. An event's cost is not split if the rate is so low that
   * the first lease would expire before the last one starts.
   */
  private long computeLeaseAmount(PartitionAllocation allocation) {
    long partialCost = Math.max(1, allocation.eventCost / LEASES_PER_EVENT);
    boolean partsAccumulateInTime =
        1000 * (double) allocation.eventCost / capRate
            < leaseIssuer.computeLifetimeMs(partialCost, burst);
    return Math.max(
        partsAccumulateInTime ? partialCost : allocation.eventCost,
        computeAccruedTokens(allocation, getQuantumMs()));
  }

  private TokenQuantum createNextQuantum(PartitionAllocation allocation) {
    long amount =
        Math.max(
            allocation.eventCost,
            computeAccruedTokens(
                allocation, allocation.isCoarseGrained ? COARSE_QUANTUM_MS : getQuantumMs()));
    return new TokenQuantum(
        allocation, amount, 1000 * ((double) amount - allocation.credit) / allocation.rate);
  }

  private long getQuantumMs() {
    return Math.max(
        QUANTUM_MS,
        Math.min(
                (long) leaseIssuer.computeLifetimeMs(0, burst),
                nowMs - leaseIssuer.getLeasedUntilMs())
            / CATCH_UP_QUANTA);
  }

  private static long computeAccruedTokens(PartitionAllocation allocation, long millis) {
    return (long) (allocation.rate * (double) millis / 1000);
  }
}
