package dev.sluice.internal.cap.coordinator;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.report.DownstreamReport;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Divides one cap among the partitions. In each round it allocates the effective rate according to
 * their demands, and sends each partition the token leases for the near future. A partition that
 * receives no grant runs out of tokens.
 *
 * <p>The grants and the {@linkplain #createSnapshot snapshot} must commit in the same transaction.
 * Not thread-safe. {@code nowMs} is a monotonic time.
 */
public final class CapCoordinator {
  public static final long ROUND_MS = 250;

  /** A partition whose next demand message is late by this much counts as idle or failed. */
  private static final long DEMAND_GRACE_MS = 500;

  private static final long MIN_LEAD_MS = 250;
  private static final long MAX_HOLDBACK_MS = 250;
  private static final long IDLE_POLL_INTERVAL_MS = 1000;

  /** Sends grants to partitions. An urgent grant should be committed without delay. */
  public interface GrantSender {
    void sendGrant(int partition, CapMessage.Grant grant, boolean urgent);
  }

  /**
   * The state that a coordinator stores for its successor.
   *
   * @param leasedUntilMs the end of the last interval that has been leased
   * @param reservedTokens the maximum total of the partitions' reserves
   * @param adaptedRate the rate that feedback control has set, or 0
   * @param warmUpElapsedMs the time since the warm-up started, or -1 if it has not started
   */
  public record CoordinatorSnapshot(
      long atMs,
      long round,
      long leasedUntilMs,
      long reservedTokens,
      double adaptedRate,
      long warmUpElapsedMs,
      boolean breakerOpen) {}

  private final Downstream downstream;
  private final GrantSender grantSender;
  private final List<PartitionAllocation> allocations;
  private final PartitionAllocation spareAllocation = new PartitionAllocation();
  private final EffectiveRateController rateController;
  private final BurstReserveAllocator reserveAllocator;
  private final LeaseIssuer leaseIssuer;
  private final MessageDelayEstimator delayEstimator = new MessageDelayEstimator();
  private MaxMinAllocation maxMinAllocation;
  private long round;
  private boolean hasRunRound;
  private long lastRoundMs;
  private long nextRoundMs = Long.MAX_VALUE;

  public CapCoordinator(
      Downstream downstream,
      Supplier<Health> health,
      int partitionCount,
      GrantSender grantSender,
      @Nullable CoordinatorSnapshot snapshot,
      long nowMs) {
    this.downstream = downstream;
    this.grantSender = grantSender;
    Limit bucket = downstream.getSharedBucket();
    allocations = Stream.generate(PartitionAllocation::new).limit(partitionCount).toList();
    rateController = new EffectiveRateController(downstream, health, snapshot, nowMs);
    reserveAllocator =
        new BurstReserveAllocator(
            bucket.burst(), partitionCount, snapshot == null ? 0 : snapshot.reservedTokens());
    // Limits the stored end of the leased time. No lease is issued beyond this bound, so a later
    // value comes from the previous coordinator's clock skew.
    leaseIssuer =
        new LeaseIssuer(
            bucket.rate(),
            snapshot == null
                ? 0
                : Math.min(
                    snapshot.leasedUntilMs(),
                    nowMs + MessageDelayEstimator.MAX_GRANT_TIMEOUT_MS + ROUND_MS + 1));
    maxMinAllocation = MaxMinAllocation.of(rateController.getEffectiveRate(), List.of());
    round = snapshot == null ? 0 : snapshot.round();
    lastRoundMs = nowMs - ROUND_MS;
  }

  public void receiveDemand(CapMessage.Demand demand, long nowMs, long wallMs) {
    PartitionAllocation allocation = allocations.get(demand.partition());
    allocation.demand = demand;
    allocation.lastDemandMs = nowMs;
    allocation.clockSkewMs = demand.getClockSkewMs(wallMs);
    allocation.lastSentReserve = demand.lastGrantRound() == 0 ? -1 : allocation.lastSentReserve;
    delayEstimator.recordDemandDelay(wallMs - demand.sentMs());
    rateController.recordDemand(demand, nowMs);
    reserveAllocator.recordEventCost(demand.eventCost(), nowMs);
    nextRoundMs = Math.min(nextRoundMs, Math.max(nowMs, lastRoundMs + ROUND_MS));
    if (demand.isLowOnTokens() && !spareAllocation.pendingLeases.isEmpty()) {
      spareAllocation.transferHalfOfLeases(allocation, nowMs);
      sendGrant(demand.partition(), true, nowMs, wallMs);
    }
  }

  public long getNextRoundMs() {
    return nextRoundMs;
  }

  /**
   * Runs one round of the coordinator: allocates the cap and sends the grants. The round must be
   * due.
   */
  public void runRound(long nowMs, long wallMs) {
    boolean wasIdle = spareAllocation.rate == 0 && !maxMinAllocation.isOversubscribed();
    long elapsedMs = nowMs - lastRoundMs;
    delayEstimator.recordRoundDelay(nowMs - nextRoundMs);
    round++;
    hasRunRound = true;
    lastRoundMs = nowMs;
    rateController.updateRate(nowMs, wallMs);
    if (reserveAllocator.updateReserve(allocations, round) || rateController.isBreakerOpen()) {
      spareAllocation.pendingLeases.clear();
    }
    List<PartitionAllocation> activeAllocations =
        allocations.stream().filter(allocation -> hasActiveDemand(allocation, nowMs)).toList();
    if (rateController.isAwaitingFirstReading()) {
      nextRoundMs = nowMs + ROUND_MS / 5;
      return;
    }
    allocateRates(activeAllocations, elapsedMs);
    if (rateController.hasBreakerJustOpened()) {
      leaseIssuer.skipUnleasedTimeTo(nowMs);
    }
    // If leases would expire before a delayed grant can arrive, they are issued further ahead to
    // cover that gap.
    long leadMs = Math.max(MIN_LEAD_MS, delayEstimator.getGrantTimeoutMs() - getLeaseLifetimeMs());
    new LeaseScheduler(
            leaseIssuer,
            rateController.getEffectiveRate(),
            reserveAllocator.getBurstAvailableForLeases(),
            nowMs,
            nowMs + leadMs + ROUND_MS)
        .scheduleLeases(
            Stream.concat(activeAllocations.stream(), Stream.of(spareAllocation)).toList());
    spareAllocation.compactLeases(nowMs);
    for (int partition = 0; partition < allocations.size(); partition++) {
      sendGrant(partition, wasIdle, nowMs, wallMs);
    }
    nextRoundMs = computeNextRoundMs(!activeAllocations.isEmpty(), nowMs);
  }

  private long computeNextRoundMs(boolean hasDemand, long nowMs) {
    // Rounds continue after the last demand until the reported throughput has decayed to 0.
    if (hasDemand
        || rateController.hasRecentThroughput()
        || !reserveAllocator.hasReachedTargetReserve()) {
      return nowMs + ROUND_MS;
    }
    return downstream.needsLag() || downstream.needsLoad()
        ? nowMs + IDLE_POLL_INTERVAL_MS
        : rateController.getWarmUpResetMs();
  }

  private boolean hasActiveDemand(PartitionAllocation allocation, long nowMs) {
    CapMessage.Demand demand = allocation.demand;
    return demand != null
        && nowMs - allocation.lastDemandMs <= delayEstimator.getGrantTimeoutMs() + DEMAND_GRACE_MS
        && (rateController.isBreakerOpen()
            ? demand.isLowOnTokens() && demand.getTotalRate() > 0
            : demand.getTotalRate() > 0 || demand.shortfall() > 0);
  }

  private void allocateRates(List<PartitionAllocation> activeAllocations, long elapsedMs) {
    for (PartitionAllocation allocation : allocations) {
      if (allocation.rate == 0) {
        // An idle partition accrues tokens at the fair-share rate. When it resumes, it then neither
        // waits for a full quantum of tokens nor loses one.
        long eventCost = allocation.demand == null ? 1 : allocation.demand.eventCost();
        allocation.credit =
            Math.min(
                (double) eventCost,
                allocation.credit + maxMinAllocation.fairShare() * (double) elapsedMs / 1000);
      }
      allocation.rate = 0;
      allocation.remainingQuantum =
          rateController.isBreakerOpen() || !hasActiveDemand(allocation, lastRoundMs)
              ? 0
              : allocation.remainingQuantum;
    }
    List<CapMessage.Demand> demands =
        activeAllocations.stream().map(allocation -> requireNonNull(allocation.demand)).toList();
    maxMinAllocation = MaxMinAllocation.of(rateController.getEffectiveRate(), demands);
    spareAllocation.rate = activeAllocations.isEmpty() ? 0 : maxMinAllocation.spareRate();
    spareAllocation.eventCost = 1;
    spareAllocation.credit = 0;
    for (int i = 0; i < demands.size(); i++) {
      PartitionAllocation allocation = activeAllocations.get(i);
      allocation.rate = maxMinAllocation.rates()[i];
      allocation.eventCost =
          Math.min(demands.get(i).eventCost(), reserveAllocator.getBurstAvailableForLeases());
      spareAllocation.eventCost = Math.max(spareAllocation.eventCost, allocation.eventCost);
      double poolTokens =
          allocation.rate
              * leaseIssuer.computeLifetimeMs(0, reserveAllocator.getBurstAvailableForLeases())
              / 1000;
      allocation.isCoarseGrained =
          maxMinAllocation.isOversubscribed()
              && demands.get(i).isLowOnTokens()
              && allocation.eventCost > 1
              && 8 * (double) allocation.eventCost > poolTokens;
    }
  }

  private long getLeaseLifetimeMs() {
    return (long)
        leaseIssuer.computeLifetimeMs(
            spareAllocation.eventCost, reserveAllocator.getBurstAvailableForLeases());
  }

  private void sendGrant(int partition, boolean urgent, long nowMs, long wallMs) {
    PartitionAllocation allocation = allocations.get(partition);
    boolean breakerOpen = rateController.isBreakerOpen();
    long reserve =
        breakerOpen
            ? 0
            : reserveAllocator.computePartitionReserve(
                partition,
                rateController.getEffectiveRate()
                    / downstream.getSharedBucket().rate().perSecond());
    boolean needsAck = reserveAllocator.isAwaitingReserveAcknowledgement(allocation);
    if (allocation.pendingLeases.isEmpty()
        && reserve == allocation.lastSentReserve
        && breakerOpen == allocation.lastSentBreakerOpen
        && !(needsAck && round % 4 == 0)) {
      return;
    }
    // The time for which new tokens are reserved for tenants below their share. A lease must still
    // outlive a commit after that time, because no tokens are consumed during a commit.
    long holdbackMs =
        Math.max(
            0,
            Math.min(
                MAX_HOLDBACK_MS,
                Math.min(
                    getLeaseLifetimeMs() / 2,
                    getLeaseLifetimeMs() - delayEstimator.getMeanDelayMs())));
    // A partition whose events are expensive relative to its token pool holds back no new tokens.
    // Otherwise cheap events would starve the expensive event.
    boolean usesHoldback =
        maxMinAllocation.isOversubscribed() && !breakerOpen && !allocation.isCoarseGrained;
    long sentMs = wallMs + allocation.clockSkewMs;
    grantSender.sendGrant(
        partition,
        new CapMessage.Grant(
            round,
            sentMs,
            reserve,
            maxMinAllocation.fairShare(),
            usesHoldback ? holdbackMs : 0,
            breakerOpen,
            needsAck,
            allocation.pendingLeases.stream()
                .map(lease -> lease.shiftTime(sentMs - nowMs))
                .toList()),
        urgent || breakerOpen != allocation.lastSentBreakerOpen);
    allocation.pendingLeases.clear();
    allocation.lastSentReserve = reserve;
    allocation.lastSentBreakerOpen = breakerOpen;
  }

  public boolean hasRunRound() {
    return hasRunRound;
  }

  public CoordinatorSnapshot createSnapshot() {
    return new CoordinatorSnapshot(
        lastRoundMs,
        round,
        leaseIssuer.getLeasedUntilMs(),
        reserveAllocator.getOutstandingReserve(),
        rateController.getFeedbackRate(),
        rateController.getWarmUpElapsedMs(),
        rateController.isBreakerOpen());
  }

  public DownstreamReport createReport() {
    return rateController.createReport(
        maxMinAllocation.isOversubscribed() ? maxMinAllocation.fairShare() : null);
  }
}
