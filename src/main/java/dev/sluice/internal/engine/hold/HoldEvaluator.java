package dev.sluice.internal.engine.hold;

import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.SubkeyState;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.report.Hold;
import org.jspecify.annotations.Nullable;

/**
 * Decides what holds a tenant's next event. Admission, release and the tenant report all call
 * {@link #evaluate}, which charges nothing. A new kind of hold must also be listed in {@code
 * PagedBacklogTotals}.
 */
public final class HoldEvaluator {
  private final PartitionClock clock;
  private final @Nullable StartTimeFairQueue fairQueue;

  /** Creates an evaluator. {@code fairQueue} is null if there is no cap. */
  public HoldEvaluator(PartitionClock clock, @Nullable StartTimeFairQueue fairQueue) {
    this.clock = clock;
    this.fairQueue = fairQueue;
  }

  /**
   * Finds the first hold that applies, in this order: a pause or a block, the subkey's limits, the
   * tenant's limits, the cap.
   *
   * @param subkey the event's subkey, or null if no subkey limit applies
   * @param costs the event's costs. A report must not read or deserialize an event and passes null;
   *     the hold is then derived from the backlog's state after the last release attempt
   * @param maxScope {@link HoldScope#QUEUE} skips the tenant's limits and the cap
   */
  public void evaluate(
      TenantState tenant,
      @Nullable SubkeyState subkey,
      @Nullable EventCosts costs,
      HoldScope maxScope,
      HoldDecision decision) {
    if (evaluatePauseOrBlock(tenant, decision)) {
      return;
    }
    if (costs == null) {
      inferHoldFromBacklog(tenant, decision);
      return;
    }
    long waitMs = subkey == null ? 0 : subkey.computeWaitMs(costs, clock.getWallMs());
    if (waitMs > 0) {
      decision.set(Hold.LIMIT, HoldScope.QUEUE, waitMs);
      return;
    }
    if (maxScope == HoldScope.QUEUE) {
      return;
    }
    waitMs = tenant.computeWaitMs(costs, clock.getWallMs());
    if (waitMs > 0) {
      decision.set(Hold.LIMIT, HoldScope.TENANT, waitMs);
    } else if (fairQueue != null && !fairQueue.canAdmit(tenant, costs.getCapCost())) {
      holdByCap(decision);
    }
  }

  /**
   * The first step of {@link #evaluate}: returns whether a pause or a block holds every event of
   * the tenant. A caller can use it to avoid deserializing an event that cannot be released.
   */
  public boolean evaluatePauseOrBlock(TenantState tenant, HoldDecision decision) {
    if (tenant.isPausedByOperator()) {
      decision.set(Hold.PAUSE, HoldScope.TENANT, PartitionClock.NEVER);
    } else if (tenant.getDeadLetterPause() != null) {
      decision.set(Hold.DEAD_LETTER, HoldScope.TENANT, PartitionClock.NEVER);
    } else if (tenant.getPolicy().blocked()) {
      decision.set(Hold.BLOCKED, HoldScope.TENANT, PartitionClock.NEVER);
    } else if (tenant.getSendBackUntilMs() > clock.getWallMs()) {
      decision.set(
          Hold.SEND_BACK, HoldScope.TENANT, tenant.getSendBackUntilMs() - clock.getWallMs());
    } else {
      decision.clear();
    }
    return decision.isHeld();
  }

  private void inferHoldFromBacklog(TenantState tenant, HoldDecision decision) {
    TenantBacklog backlog = tenant.getBacklog();
    if (backlog == null) {
      return;
    }
    if (tenant.isWaitingForCap() || isBreakerOpen()) {
      holdByCap(decision);
    } else if (backlog.getDefaultQueue().isHeadInFlight()) {
      decision.set(Hold.RETRY_TOPIC, HoldScope.QUEUE, PartitionClock.NEVER);
    } else if (tenant.getPolicy().isLimited()) {
      // A subkey queue is ready once its subkey's limits admit its head event. If no queue is
      // ready, the subkey limits hold every event, and the tenant's limits hold none.
      boolean isSubkeyLimit = backlog.hasSubkeyQueues() && backlog.getReadyQueues().isEmpty();
      decision.set(
          Hold.LIMIT, isSubkeyLimit ? HoldScope.QUEUE : HoldScope.TENANT, PartitionClock.NEVER);
    }
  }

  private void holdByCap(HoldDecision decision) {
    decision.set(isBreakerOpen() ? Hold.BREAKER : Hold.CAP, HoldScope.CAP, PartitionClock.NEVER);
  }

  private boolean isBreakerOpen() {
    return fairQueue != null && fairQueue.isBreakerOpen();
  }
}
