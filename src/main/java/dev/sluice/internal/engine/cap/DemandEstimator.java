package dev.sluice.internal.engine.cap;

import dev.sluice.internal.cap.client.DemandHistogram;
import dev.sluice.internal.cap.client.SlidingRateMeter;
import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.FairQueueEntry;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.limit.Limit;
import java.util.List;
import java.util.stream.Stream;

/**
 * Estimates the rate at which a partition's tenants would consume the cap. For a tenant that
 * passes, this is its recent consumption. For a tenant that waits for the cap, it is the rate at
 * which its own limits would release its backlog.
 */
final class DemandEstimator {
  // The maximum numbers of tenants and subkeys that are sampled. Beyond them, the demand is
  // extrapolated from the sample.
  private static final int MAX_SAMPLED_TENANTS = 2000;
  private static final int MAX_SAMPLED_SUBKEYS = 20;

  /** A backlog's demand on the cap is the rate that would drain it in this time. */
  private static final double DRAIN_TARGET_SECONDS = 0.5;

  private final StartTimeFairQueue fairQueue;
  private final SlidingRateMeter spendRate = new SlidingRateMeter();

  DemandEstimator(StartTimeFairQueue fairQueue) {
    this.fairQueue = fairQueue;
  }

  /**
   * Returns the partition's current demand on the cap. The caller must then reset the fair queue's
   * totals of spent events and cost.
   */
  List<CapMessage.DemandBucket> estimateDemand(long nowMs) {
    spendRate.recordAmount(fairQueue.getSpentCost(), nowMs);
    // Scale the slowly decaying histogram to the rate of the last second.
    double rateFactor = spendRate.getRatePerSecond() / Math.max(1e-3, fairQueue.getRecentCost());
    DemandHistogram passingDemand = fairQueue.getDemandHistogram().copy();
    DemandHistogram waitingDemand = new DemandHistogram();
    List<TenantBacklog> sample =
        fairQueue.getWaitingBacklogs().stream().limit(MAX_SAMPLED_TENANTS).toList();
    double heapSampleWeight =
        computeSampleWeight(fairQueue.getWaitingBacklogs().size(), MAX_SAMPLED_TENANTS);
    // The sample also represents the tenants that are paged out, in proportion to their weight.
    double sampleWeight =
        heapSampleWeight
            + fairQueue.getPagedWeight()
                / sample.stream()
                    .mapToDouble(backlog -> backlog.getTenantState().getPolicy().weight())
                    .sum();
    for (TenantBacklog backlog : sample) {
      TenantState tenant = backlog.getTenantState();
      FairQueueEntry entry = tenant.getOrCreateFairQueueEntry();
      passingDemand.removeTenants(entry, heapSampleWeight);
      double currentRate = passingDemand.getDecayedCost(entry) * rateFactor;
      waitingDemand.addTenants(
          tenant.getPolicy().weight(),
          estimateTenantDemand(backlog, entry, currentRate),
          sampleWeight);
    }
    return Stream.concat(
            passingDemand.toDemandBuckets(rateFactor).stream(),
            waitingDemand.toDemandBuckets(1).stream())
        .toList();
  }

  double getSpentPerSecond() {
    return spendRate.getRatePerSecond();
  }

  /** Returns how many members of the population each sampled member represents. */
  private static double computeSampleWeight(int populationSize, int maxSampleSize) {
    return Math.max(1, (double) populationSize / maxSampleSize);
  }

  private static double estimateTenantDemand(
      TenantBacklog backlog, FairQueueEntry entry, double currentRate) {
    double eventCost = entry.estimateEventCost();
    double allowedRate = estimateAllowedEvents(backlog.getDefaultQueue()) * eventCost;
    // The demand covers at least the head event, because the tenant's own limits have already
    // admitted it, however low they are.
    return Math.max(
        (double) Math.max(1, entry.getNextEventCost()),
        Math.min(allowedRate, currentRate + estimateDrainRate(backlog) * eventCost));
  }

  /** Returns the events per second that would drain the backlog, within the subkeys' limits. */
  private static double estimateDrainRate(TenantBacklog backlog) {
    if (!backlog.hasSubkeyQueues()) {
      return (double) backlog.getEventCount() / DRAIN_TARGET_SECONDS;
    }
    return computeSampleWeight(backlog.getReadyQueues().size(), MAX_SAMPLED_SUBKEYS)
        * backlog.getReadyQueues().stream()
            .limit(MAX_SAMPLED_SUBKEYS)
            .mapToDouble(queue ->
                Math.min(
                    estimateAllowedEvents(queue),
                    (double) queue.getEventCount() / DRAIN_TARGET_SECONDS))
            .sum();
  }

  /** Returns how many waiting events the limits of the queue's owner admit in the next second. */
  private static double estimateAllowedEvents(EventQueue queue) {
    List<Limit> limits = queue.getTenantOrSubkeyState().getPolicy().limits();
    double allowedEvents = Double.POSITIVE_INFINITY;
    for (int i = 0; i < limits.size(); i++) {
      long queuedCost = queue.estimateQueuedCost(limits.get(i), i);
      if (queuedCost > 0) {
        long balance = queue.getTenantOrSubkeyState().getBalances().getMeter(i).getBalance();
        double allowedCost = (double) Math.max(0, balance) + limits.get(i).rate().perSecond();
        allowedEvents =
            Math.min(
                allowedEvents,
                allowedCost * (double) queue.getEventCountIncludingSubkeys() / (double) queuedCost);
      }
    }
    return allowedEvents;
  }
}
