package dev.sluice.internal.engine.cap;

import dev.sluice.internal.cap.client.DemandHistogram;
import dev.sluice.internal.cap.client.LocalTokenPool;
import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.engine.state.FairQueueEntry;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.limit.Limit;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Shares a partition's part of the cap among its tenants by start-time fair queuing. Serving an
 * event advances its tenant's virtual time by {@code cost / weight}, and the waiting tenant with
 * the lowest virtual time is served first.
 *
 * <p>A tenant whose virtual time is below the queue's is within its fair share, and may spend any
 * token. Other tenants must wait until a token's holdback has elapsed. The held-back tokens let a
 * tenant within its share pass without delay.
 */
public final class StartTimeFairQueue {
  /**
   * The maximum credit that an idle tenant accumulates, in seconds of its fair share of the cap.
   */
  private static final double CREDIT_SECONDS = 1;

  /**
   * A tenant that recently spent this multiple of the available tokens may not use the tokens that
   * are reserved for tenants below their share.
   */
  private static final double HEAVY_USER_FACTOR = 16;

  /**
   * At this value the virtual time restarts in a new epoch, before a {@code double} loses the
   * precision to add one event.
   */
  private static final double MAX_VIRTUAL_TIME = 1e9;

  private final LocalTokenPool tokenPool = new LocalTokenPool();
  private final DemandHistogram demandHistogram = new DemandHistogram();

  /**
   * The recent cost of the queued tenants that are paged out, which {@link #demandHistogram} omits.
   */
  private final DemandHistogram pagedHistogram = new DemandHistogram();

  private final List<Limit> limits;
  private final PartitionClock clock;
  private final NavigableMap<FairQueueEntry, TenantBacklog> waitingBacklogs =
      new TreeMap<>(FairQueueEntry.SERVICE_ORDER);
  private double fairShareRate;
  private double virtualTime;
  private long epoch;
  private long advancedMs;
  private long nextSequence;

  /** The total weight of the queued tenants that are paged out. */
  private double pagedWeight;

  private double pagedVirtualTime = Double.POSITIVE_INFINITY;

  // The events and the cost released since the last demand message.
  private long spentEvents;
  private long spentCost;

  StartTimeFairQueue(Limit capLimit, PartitionClock clock) {
    this.limits = List.of(capLimit);
    this.clock = clock;
    advancedMs = clock.getMonotonicMs();
    advanceHistograms(advancedMs);
  }

  /** Returns a list whose only element is the cap's limit. */
  public List<Limit> getLimits() {
    return limits;
  }

  /** Returns the cost per second to which a tenant of weight 1 is entitled. */
  public double getFairShareRate() {
    return fairShareRate;
  }

  public boolean isBreakerOpen() {
    return tokenPool.isBreakerOpen();
  }

  LocalTokenPool getTokenPool() {
    return tokenPool;
  }

  DemandHistogram getDemandHistogram() {
    return demandHistogram;
  }

  /** Returns the decayed cost of all tenants, on the heap or paged out. */
  double getRecentCost() {
    return demandHistogram.getTotalCost() + pagedHistogram.getTotalCost();
  }

  long getSpentEvents() {
    return spentEvents;
  }

  long getSpentCost() {
    return spentCost;
  }

  void resetSpentTotals() {
    spentEvents = 0;
    spentCost = 0;
  }

  void applyGrant(CapMessage.Grant grant) {
    advance();
    tokenPool.applyGrant(grant, clock.getWallMs());
    fairShareRate = grant.fairShare();
  }

  /** Advances the token pool, the histogram and the virtual time to the current time. */
  void advance() {
    long nowMs = clock.getMonotonicMs();
    if (nowMs == advancedMs) {
      return;
    }
    tokenPool.advanceTo(clock.getWallMs());
    advanceHistograms(nowMs);
    if (waitingBacklogs.isEmpty() && pagedWeight == 0) {
      virtualTime += fairShareRate * (double) (nowMs - advancedMs) / 1000;
      if (virtualTime > MAX_VIRTUAL_TIME) {
        virtualTime = 0;
        epoch++;
      }
    }
    advancedMs = nowMs;
  }

  private void advanceHistograms(long nowMs) {
    demandHistogram.advanceTo(nowMs / 1000);
    pagedHistogram.advanceTo(nowMs / 1000);
  }

  /** Returns whether it is the tenant's turn and tokens are available for {@code cost}. */
  public boolean canAdmit(TenantState tenant, long cost) {
    advance();
    FairQueueEntry entry = tenant.getOrCreateFairQueueEntry();
    FairQueueEntry first = waitingBacklogs.isEmpty() ? null : waitingBacklogs.firstKey();
    if (first != entry
        && computeVirtualStartTime(entry)
            >= (first == null
                ? pagedVirtualTime
                : Math.min(first.getVirtualTime(), pagedVirtualTime))) {
      return false;
    }
    return canUseHeldBackTokens(entry, cost)
        || (hasTokensFor(cost) && tokenPool.getHoldbackEndMs() <= clock.getWallMs());
  }

  /**
   * Returns the tokens that an event needs. While the breaker is open this is at least one, so that
   * the breaker also holds zero-cost events.
   */
  private long getRequiredTokens(long cost) {
    return tokenPool.isBreakerOpen() ? Math.max(1, cost) : cost;
  }

  private boolean hasTokensFor(long cost) {
    return tokenPool.getAvailableTokens() >= getRequiredTokens(cost);
  }

  private boolean canUseHeldBackTokens(FairQueueEntry entry, long cost) {
    return getRequiredTokens(cost) == 0
        || (hasTokensFor(cost)
            && computeVirtualStartTime(entry) < virtualTime
            && demandHistogram.getDecayedCost(entry)
                <= HEAVY_USER_FACTOR * (double) tokenPool.getAvailableTokens());
  }

  private double computeVirtualStartTime(FairQueueEntry entry) {
    return entry.computeVirtualStartTime(epoch, virtualTime - fairShareRate * CREDIT_SECONDS);
  }

  /** Charges an event for which {@link #canAdmit} returned true. */
  public void charge(TenantState tenant, long cost) {
    remove(tenant);
    FairQueueEntry entry = tenant.getOrCreateFairQueueEntry();
    double startTag = computeVirtualStartTime(entry);
    double weight = tenant.getPolicy().weight();
    virtualTime = Math.max(virtualTime, startTag);
    entry.advanceVirtualTime(epoch, startTag, cost, weight);
    tokenPool.consumeTokens(getRequiredTokens(cost));
    demandHistogram.recordCost(entry, weight, cost);
    spentEvents++;
    spentCost += cost;
  }

  /**
   * Queues a tenant whose next event waits only for the cap. A tenant that is already queued keeps
   * its position.
   */
  public void enqueue(TenantBacklog backlog, long cost) {
    FairQueueEntry entry = backlog.getTenantState().getOrCreateFairQueueEntry();
    entry.setNextEventCost(getRequiredTokens(cost));
    if (!entry.isQueued()) {
      entry.markQueued(epoch, computeVirtualStartTime(entry), nextSequence++);
      waitingBacklogs.put(entry, backlog);
    }
  }

  /** Removes the tenant from the queue of tenants that wait for the cap, if it is there. */
  public void remove(TenantState tenant) {
    if (tenant.isWaitingForCap()) {
      FairQueueEntry entry = tenant.getOrCreateFairQueueEntry();
      waitingBacklogs.remove(entry);
      entry.markDequeued();
    }
  }

  /**
   * Removes a tenant that is being paged out, if it is queued. Call it before the tenant is
   * encoded.
   */
  public void pageOutTenant(TenantState tenant) {
    if (tenant.isWaitingForCap()) {
      demandHistogram.moveTenant(tenant.getOrCreateFairQueueEntry(), pagedHistogram);
      remove(tenant);
    }
  }

  /** Queues a tenant at the position that it had when it was paged out. */
  public void restoreTenant(TenantBacklog backlog, double startTag, long sequence) {
    FairQueueEntry entry = backlog.getTenantState().getOrCreateFairQueueEntry();
    pagedHistogram.moveTenant(entry, demandHistogram);
    entry.setNextEventCost(1);
    entry.markQueued(epoch, startTag, sequence);
    waitingBacklogs.put(entry, backlog);
  }

  /** Continues from the previous owner's values, to which the paged tenants' positions refer. */
  public void restorePosition(double storedVirtualTime, long storedSequence) {
    virtualTime = storedVirtualTime;
    nextSequence = storedSequence;
  }

  public double getVirtualTime() {
    return virtualTime;
  }

  public long getNextSequence() {
    return nextSequence;
  }

  /** Describes the queued tenants that are paged out. With none, the time must be infinite. */
  public void setPagedTenants(double totalWeight, double lowestVirtualTime) {
    pagedWeight = totalWeight;
    pagedVirtualTime = lowestVirtualTime;
  }

  double getPagedWeight() {
    return pagedWeight;
  }

  public boolean hasWaitingTenants() {
    return !waitingBacklogs.isEmpty();
  }

  /** Returns the backlogs of the queued tenants on the heap, in service order. */
  Collection<TenantBacklog> getWaitingBacklogs() {
    return waitingBacklogs.values();
  }

  /** Returns the backlog that is served next. At least one tenant must be queued. */
  public TenantBacklog getFirstBacklog() {
    return waitingBacklogs.firstEntry().getValue();
  }

  /** Returns the tokens that the next event to be served requires. A tenant must be queued. */
  long getNextEventCost() {
    return waitingBacklogs.firstKey().getNextEventCost();
  }

  /**
   * Returns the monotonic time at which the first queued tenant can be served with the leases
   * received so far, or {@link PartitionClock#NEVER}.
   */
  public long getNextReleaseMs() {
    if (waitingBacklogs.isEmpty()) {
      return PartitionClock.NEVER;
    }
    advance();
    FairQueueEntry first = waitingBacklogs.firstKey();
    if (canUseHeldBackTokens(first, first.getNextEventCost())) {
      return clock.getMonotonicMs();
    }
    long eligibleAtMs =
        hasTokensFor(first.getNextEventCost())
            ? tokenPool.getHoldbackEndMs()
            : PartitionClock.NEVER;
    long wallMs = Math.min(tokenPool.getNextLeaseStartMs(), eligibleAtMs);
    return wallMs == PartitionClock.NEVER
        ? PartitionClock.NEVER
        : clock.getMonotonicMs() + wallMs - clock.getWallMs();
  }
}
