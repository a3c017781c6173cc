package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.hold.HoldDecision;
import dev.sluice.internal.engine.hold.HoldEvaluator;
import dev.sluice.internal.engine.hold.HoldScope;
import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.metering.HeldEventAction;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.state.BacklogIndex;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.SubkeyState;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides what happens to an arriving event: release, wait in place, retry, dead-letter or drop.
 */
final class AdmissionController<E extends Event> {
  /** A backlog up to this size is never treated as the cause of a nearly full disk. */
  private static final long SMALL_BACKLOG_BYTES = 1L << 20;

  private final TenantStateRepository states;
  private final HoldEvaluator holdEvaluator;
  private final EventDispatcher<E> dispatcher;
  private final RedeliveryHandler<E> redeliveryHandler;
  private final RetryRecordWriter<E> retryWriter;
  private final DueTimeQueue dueQueues;
  private final PartitionClock clock;
  private final ResourceLimits resourceLimits;
  private final EventCounters counters;
  private final long takeoverHoldUntilMs;
  private final EventCosts costs = new EventCosts();
  private final HoldDecision holdDecision = new HoldDecision();

  /**
   * Creates a controller that releases no event of a limited tenant before the monotonic time
   * {@code takeoverHoldUntilMs}.
   */
  AdmissionController(
      TenantStateRepository states,
      HoldEvaluator holdEvaluator,
      EventDispatcher<E> dispatcher,
      RedeliveryHandler<E> redeliveryHandler,
      RetryRecordWriter<E> retryWriter,
      DueTimeQueue dueQueues,
      PartitionClock clock,
      ResourceLimits resourceLimits,
      EventCounters counters,
      long takeoverHoldUntilMs) {
    this.states = states;
    this.holdEvaluator = holdEvaluator;
    this.dispatcher = dispatcher;
    this.redeliveryHandler = redeliveryHandler;
    this.retryWriter = retryWriter;
    this.dueQueues = dueQueues;
    this.clock = clock;
    this.resourceLimits = resourceLimits;
    this.counters = counters;
    this.takeoverHoldUntilMs = takeoverHoldUntilMs;
  }

  void offer(Tenant tenantId, E event, ArrivalInfo arrival) {
    boolean isNew = arrival.kind() == ArrivalInfo.ArrivalKind.NEW;
    String plan = event.plan();
    TenantState tenant = states.getTenantState(tenantId, plan);
    if (!Objects.equals(plan, tenant.getPlan())) {
      applyEventPlan(tenant, plan, arrival);
    }
    counters.recordOffered(tenant);
    if (arrival.kind() == ArrivalInfo.ArrivalKind.SENT_BACK
        && !redeliveryHandler.handleSendBack(tenant, event, arrival)) {
      return;
    }
    Policy policy = tenant.getPolicy();
    String subkeySource = policy.getSubkeySource();
    SubkeyState subkey =
        subkeySource == null ? null : states.getSubkeyState(tenant, subkeySource, event);
    if (isNew) {
      evaluateShadowPolicies(tenant, subkey, event);
    }
    if (policy.blocked()) {
      dispatcher.deadLetter(tenant, event, Reason.BLOCKED, tenant.createThrottleDetails(null));
      return;
    }
    // A subkey whose limits are all in shadow mode has no queue and is not charged.
    subkey = subkey != null && subkey.isLimited() ? subkey : null;
    if (!dispatcher.computeCosts(tenant, subkey, event, /* isWaiting= */ false, costs)) {
      return;
    }
    long ageMs = arrival.getAgeMs(clock.getWallMs());
    boolean isBehindOlderEvents = subkey != null && hasEventsAwaitingSubkeyQueue(tenant);
    RateLimitState owner = subkey == null || isBehindOlderEvents ? tenant : subkey;
    if (!isBehindOlderEvents && canReleaseNow(tenant, subkey)) {
      long delayedMs = ageMs == 0 ? EventSink.NOT_DELAYED : ageMs;
      if (dispatcher.release(tenant, subkey, event, costs, delayedMs) && isNew) {
        recordImmediateRelease(tenant, subkey, event);
      }
    } else if (isNew && !isBehindOlderEvents && policy.isLimited()) {
      handleHeldNewEvent(tenant, owner, event);
    } else {
      queueOrDiscard(tenant, owner, event, null, ageMs);
      owner.invalidateWallClockSchedule();
    }
  }

  /**
   * Moves the tenant to the event's plan. A tombstone has no plan and a redelivered event may have
   * an outdated one, so these move only a tenant that is idle and fully replenished. A redelivered
   * event also moves a tenant that has no plan.
   */
  private void applyEventPlan(TenantState tenant, @Nullable String plan, ArrivalInfo arrival) {
    boolean isCurrentPlan =
        plan != null && (arrival.kind() == ArrivalInfo.ArrivalKind.NEW || tenant.getPlan() == null);
    if (isCurrentPlan
        || (tenant.getQueue() == null && tenant.getReplenishedAtMs() <= clock.getWallMs())) {
      states.changePlan(tenant, plan);
      dueQueues.scheduleAllQueues(tenant, clock.getMonotonicMs());
    }
  }

  private void evaluateShadowPolicies(TenantState tenant, @Nullable SubkeyState subkey, E event) {
    Count outcome = subkey == null ? null : evaluateShadowPolicy(subkey, event);
    // In shadow mode, as under enforcement, an event that exceeds its subkey's limits is not
    // charged to its tenant.
    if (outcome == null || outcome == Count.WOULD_WAIT) {
      Count tenantOutcome = evaluateShadowPolicy(tenant, event);
      outcome = tenantOutcome == null ? outcome : tenantOutcome;
    }
    if (outcome != null) {
      counters.recordShadowOutcome(tenant, outcome);
    }
  }

  private @Nullable Count evaluateShadowPolicy(RateLimitState state, E event) {
    Policy shadowPolicy = state.getPolicy().shadow();
    if (shadowPolicy == null) {
      return null;
    }
    states.markDirty(state);
    return state.evaluateShadow(shadowPolicy, event, costs, clock.getWallMs());
  }

  /**
   * Returns whether the tenant has events that are not yet in their subkey's queue. A new event
   * must not overtake them.
   */
  private static boolean hasEventsAwaitingSubkeyQueue(TenantState tenant) {
    TenantBacklog backlog = tenant.getBacklog();
    return backlog != null
        && (backlog.getDefaultQueue().getEventCount() > 0
            || backlog.hasQueuesOfPreviousSubkeySource());
  }

  private boolean canReleaseNow(TenantState tenant, @Nullable SubkeyState subkey) {
    TenantBacklog backlog = tenant.getBacklog();
    boolean hasNoPredecessor =
        backlog == null
            || (subkey != null && subkey.getQueue() == null && backlog.getReadyQueues().isEmpty());
    boolean isTakeoverHold =
        clock.getMonotonicMs() < takeoverHoldUntilMs && tenant.getPolicy().isLimited();
    if (!hasNoPredecessor || isTakeoverHold) {
      return false;
    }
    holdEvaluator.evaluate(tenant, subkey, costs, HoldScope.CAP, holdDecision);
    return !holdDecision.isHeld();
  }

  private void recordImmediateRelease(TenantState tenant, @Nullable SubkeyState subkey, E event) {
    tenant.recordImmediateRelease(event, costs, clock.getWallMs());
    if (subkey != null) {
      subkey.recordImmediateRelease(event, costs, clock.getWallMs());
    }
  }

  /**
   * Decides whether a new event that cannot be released is excess, and queues or discards it.
   * {@code owner} is the tenant or the event's subkey.
   */
  private void handleHeldNewEvent(TenantState tenant, RateLimitState owner, E event) {
    AdmissionDecision ownerDecision =
        AdmissionDecision.evaluate(owner, event, costs, clock.getWallMs());
    // An event that exceeds its subkey's limits is not charged to the tenant, where it would delay
    // the tenant's other subkeys.
    AdmissionDecision tenantDecision =
        owner instanceof SubkeyState && tenant.isLimited() && !ownerDecision.isExcess()
            ? AdmissionDecision.evaluate(tenant, event, costs, clock.getWallMs())
            : null;
    AdmissionDecision decision =
        tenantDecision == null ? ownerDecision : ownerDecision.selectStricter(tenantDecision);
    switch (queueOrDiscard(tenant, owner, event, decision, 0)) {
      case WAIT_IN_PLACE, RETRY -> {
        ownerDecision.chargeVirtualSchedule();
        if (tenantDecision != null) {
          tenantDecision.chargeVirtualSchedule();
          states.markDirty(tenant);
        }
      }
      case REJECT, DROP -> decision.arrival().recordDiscarded();
      case BACKLOG_FULL ->
          Stream.of(tenant, owner)
              .filter(state -> state.getQueue() == null)
              .forEach(RateLimitState::invalidateWallClockSchedule);
    }
  }

  /**
   * Queues, dead-letters or drops an event that cannot be released now.
   *
   * @param decision null if the event was not classified, and so cannot be excess
   * @param ageMs the time that a sent-back event has already waited
   */
  private HeldEventAction queueOrDiscard(
      TenantState tenant,
      RateLimitState owner,
      E event,
      @Nullable AdmissionDecision decision,
      long ageMs) {
    TenantBacklog backlog = tenant.getBacklog();
    long backlogBytes = backlog == null ? 0 : backlog.getSizeBytes();
    HeldEventAction action =
        HeldEventAction.decide(
            tenant.getPolicy(),
            event,
            decision != null && decision.isExcess(),
            backlog == null ? 0 : backlog.getEventCount(),
            backlogBytes);
    if (action.isQueued() && exceedsDiskBudget(backlogBytes)) {
      action = HeldEventAction.BACKLOG_FULL;
    }
    ThrottleDetails details =
        decision == null ? tenant.createThrottleDetails(null) : decision.createThrottleDetails();
    switch (action) {
      case DROP -> dispatcher.drop(tenant, event);
      case REJECT -> dispatcher.deadLetter(tenant, event, Reason.OVER_LIMIT, details);
      case BACKLOG_FULL -> dispatcher.deadLetter(tenant, event, Reason.BACKLOG_FULL, details);
      case WAIT_IN_PLACE, RETRY -> enqueue(tenant, owner, event, action, details, ageMs);
    }
    return action;
  }

  /**
   * Returns whether a backlog must reject events because the disk is nearly full. Only backlogs of
   * at least the mean size do, so that the other tenants are unaffected.
   */
  private boolean exceedsDiskBudget(long backlogBytes) {
    BacklogIndex backlogs = states.getBacklogs();
    return backlogBytes > SMALL_BACKLOG_BYTES
        && backlogBytes >= backlogs.getSizeBytes() / backlogs.getTenantCount()
        && resourceLimits.diskNearlyFull().getAsBoolean();
  }

  private void enqueue(
      TenantState tenant,
      RateLimitState owner,
      E event,
      HeldEventAction action,
      ThrottleDetails details,
      long ageMs) {
    // Serialize first, so that a serde failure leaves no empty queue behind.
    RawEvent raw = event.raw();
    // If the heap budget allows no further subkey queue, the event waits in the default
    // queue. QueueHeadProcessor moves it to its subkey's queue later.
    boolean usesFallbackQueue =
        owner instanceof SubkeyState
            && owner.getQueue() == null
            && !resourceLimits.canAddSubkeyQueue(
                tenant.getSubkeyQueues().size(), states.getBacklogs().getPinnedHeapBytes());
    EventQueue defaultQueue = states.getOrOpenQueue(tenant, tenant);
    EventQueue queue = usesFallbackQueue ? defaultQueue : states.getOrOpenQueue(tenant, owner);
    if (tenant.isPausedBySendBack()) {
      queue.markBlockedExternally();
    }
    long nowMs = clock.getMonotonicMs();
    ExcessDetails pendingRetry = null;
    if (action == HeldEventAction.RETRY) {
      counters.recordRetried(tenant);
      pendingRetry = retryWriter.writeOrDefer(queue, event, details);
    }
    queue.append(raw, event.getSizeBytes(), nowMs - ageMs, pendingRetry);
    dueQueues.scheduleUnlessPending(queue, nowMs);
    states.markDirty(queue.getTenantOrSubkeyState());
  }
}
