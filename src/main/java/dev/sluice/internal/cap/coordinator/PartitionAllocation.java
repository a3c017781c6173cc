package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.cap.protocol.TokenLease;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The coordinator's in-memory state for one partition, or for the spare leases that are not yet
 * assigned to a partition. It is not stored.
 */
final class PartitionAllocation {
  private static final int MAX_PENDING_LEASES = 256;

  CapMessage.@Nullable Demand demand;
  long lastDemandMs;
  long clockSkewMs;

  /** The reserve in the last grant to the partition's current owner, or -1 if there was none. */
  long lastSentReserve = -1;

  boolean lastSentBreakerOpen;

  double rate;
  long eventCost = 1;

  /** Whether the partition has waiting events whose cost is large relative to its token pool. */
  boolean isCoarseGrained;

  /** The tokens of the partition's current turn that have not been leased yet. */
  long remainingQuantum;

  /**
   * The tokens accrued towards the partition's next turn. The initial value schedules a new
   * partition first.
   */
  double credit = Double.MAX_VALUE;

  /** The leases that have been issued but not yet sent. */
  final List<TokenLease> pendingLeases = new ArrayList<>();

  /** Moves every second unexpired lease to {@code recipient}. */
  void transferHalfOfLeases(PartitionAllocation recipient, long nowMs) {
    compactLeases(nowMs);
    List<TokenLease> leases = List.copyOf(pendingLeases);
    pendingLeases.clear();
    for (int i = 0; i < leases.size(); i++) {
      (i % 2 == 0 ? recipient : this).pendingLeases.add(leases.get(i));
    }
  }

  /**
   * Removes expired leases, and merges the closest pair in the older half until at most {@code
   * MAX_PENDING_LEASES} remain. Leases accumulate under a large burst, which makes them long-lived.
   */
  void compactLeases(long nowMs) {
    pendingLeases.removeIf(lease -> lease.untilMs() < nowMs);
    while (pendingLeases.size() > MAX_PENDING_LEASES) {
      int index =
          IntStream.range(0, MAX_PENDING_LEASES / 2)
              .boxed()
              .min(
                  Comparator.comparingLong(
                      i -> pendingLeases.get(i + 1).fromMs() - pendingLeases.get(i).fromMs()))
              .orElseThrow();
      TokenLease laterLease = pendingLeases.remove(index + 1);
      TokenLease earlierLease = pendingLeases.get(index);
      pendingLeases.set(
          index,
          new TokenLease(
              laterLease.fromMs(),
              Math.min(earlierLease.untilMs(), laterLease.untilMs()),
              earlierLease.amount() + laterLease.amount()));
    }
  }
}
