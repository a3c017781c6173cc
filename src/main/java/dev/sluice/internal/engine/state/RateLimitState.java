package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.metering.CostCalculator;
import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.metering.LimitBalances;
import dev.sluice.internal.engine.metering.ScheduledArrival;
import dev.sluice.internal.engine.metering.ShadowModeEvaluator;
import dev.sluice.internal.engine.metering.VirtualSchedule;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.storage.SubkeyId;
import dev.sluice.internal.event.Event;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import org.jspecify.annotations.Nullable;

/**
 * The rate-limiting state that a tenant and a subkey have in common: the policy, the meters, the
 * virtual schedule, the shadow state and the queue of waiting events. After a change that must
 * survive a restart, the caller calls {@link TenantStateRepository#markDirty}.
 */
public abstract sealed class RateLimitState extends IdleStateCache.CacheEntry
    permits TenantState, SubkeyState {
  /**
   * The largest backward clock step during which balances simply stop refilling. After a larger
   * step, the state's times are shifted back instead.
   */
  private static final long MAX_STEP_BACK_MS = 5000;

  /**
   * The approximate heap size of one limit's meter. The other heap estimates in this class are
   * multiples of it.
   */
  static final int METER_BYTES = 48;

  private static final int SCHEDULE_SIZE_IN_METERS = 6;
  private static final int LOG_ENTRY_BYTES = 16;

  private final Tenant tenant;
  private Policy policy;
  private @Nullable String plan;

  /**
   * The balance under each limit. It is kept even under a policy without limits, so that returning
   * to the limits does not refill them.
   */
  private LimitBalances balances;

  /**
   * The meters of limits that an override or a plan change has replaced. They are kept until they
   * are fully replenished, so that returning to those limits does not refill them.
   */
  private @Nullable LimitBalances replacedLimitBalances;

  private @Nullable VirtualSchedule schedule;
  private @Nullable ShadowModeEvaluator shadow;
  private @Nullable EventQueue queue;
  private boolean isPolicyOutdated;

  RateLimitState(Tenant tenant, Policy policy, @Nullable String plan, LimitBalances meters) {
    this.tenant = tenant;
    this.policy = policy;
    this.plan = plan;
    this.balances = meters;
  }

  /**
   * Creates a copy for a report. It has its own balances, shares the original's queue, and has no
   * virtual schedule.
   */
  RateLimitState(RateLimitState original) {
    this(original.tenant, original.policy, original.plan, original.balances.copy());
    replacedLimitBalances =
        original.replacedLimitBalances == null ? null : original.replacedLimitBalances.copy();
    shadow = original.shadow == null ? null : original.shadow.copyForReport();
    queue = original.queue;
  }

  /** Sets the optional parts of a state that is being decoded. */
  final void restoreOptionalFields(
      @Nullable VirtualSchedule storedSchedule,
      @Nullable String storedPlan,
      @Nullable LimitBalances storedSuspendedMeters,
      @Nullable ShadowModeEvaluator storedShadow) {
    schedule = storedSchedule;
    plan = storedPlan;
    replacedLimitBalances = storedSuspendedMeters;
    shadow = storedShadow;
  }

  /** Returns the key of this state on the heap: a {@link Tenant} or a {@link SubkeyId}. */
  abstract Object getId();

  abstract byte[] createStoreKey(boolean isWaiting);

  /** Returns the policy that {@code policies} assigns to this tenant or subkey. */
  abstract Policy resolvePolicy(Policies policies);

  /** Returns the part of an event's costs that applies to the limits of this tenant or subkey. */
  abstract long[] selectCosts(EventCosts costs);

  public final Tenant getTenant() {
    return tenant;
  }

  public final Policy getPolicy() {
    return policy;
  }

  public final @Nullable String getPlan() {
    return plan;
  }

  /** Returns the balance under each limit. The caller must not advance or charge them. */
  public final LimitBalances getBalances() {
    return balances;
  }

  final @Nullable LimitBalances getReplacedLimitBalances() {
    return replacedLimitBalances;
  }

  final @Nullable VirtualSchedule getVirtualSchedule() {
    return schedule;
  }

  public final @Nullable ShadowModeEvaluator getShadowEvaluator() {
    return shadow;
  }

  /** Returns the state's queue, or null if the state is idle. */
  public final @Nullable EventQueue getQueue() {
    return queue;
  }

  final void attachQueue(EventQueue newQueue) {
    queue = newQueue;
  }

  final void detachQueue() {
    // Keeps the virtual schedule if the cap or a pause had held the queue. Draining such a backlog
    // exhausts the real balances, which must not make the next event excess.
    boolean keepsSchedule = queue != null && queue.isBlockedExternally();
    queue = null;
    if (!keepsSchedule) {
      invalidateWallClockSchedule();
    }
  }

  /** Returns whether this state has limits of its own. A tenant's subkey limits do not count. */
  public final boolean isLimited() {
    return !policy.limits().isEmpty();
  }

  /** Returns the time from {@code wallMs} until the event's costs fit this state's limits. */
  public final long computeWaitMs(EventCosts costs, long wallMs) {
    long waitMs = isLimited() ? balances.computeWaitMs(selectCosts(costs)) : 0;
    return waitMs == 0 ? 0 : balances.getTimeMs() + waitMs - wallMs;
  }

  /**
   * Charges a released event to the balances. The tenant or subkey must {@linkplain #isLimited have
   * limits}.
   */
  public final void charge(EventCosts costs) {
    balances.charge(selectCosts(costs));
  }

  /**
   * Advances the meters to {@code wallMs}. Returns true if a clock step shifted the state's times.
   */
  boolean advanceTo(long wallMs) {
    long stepBackMs = balances.getTimeMs() - wallMs;
    if (stepBackMs > MAX_STEP_BACK_MS) {
      shiftTime(-stepBackMs);
      return true;
    }
    balances.advance(wallMs, queue != null);
    advanceReplacedLimitBalances();
    return false;
  }

  void shiftTime(long deltaMs) {
    balances.shiftTime(deltaMs);
    if (replacedLimitBalances != null) {
      replacedLimitBalances.shiftTime(deltaMs);
    }
    if (schedule != null) {
      schedule.shiftTime(deltaMs);
    }
    if (shadow != null) {
      shadow.getSchedule().shiftTime(deltaMs);
    }
  }

  private void advanceReplacedLimitBalances() {
    if (replacedLimitBalances != null) {
      replacedLimitBalances.advance(balances.getTimeMs(), false);
      if (replacedLimitBalances.getReplenishedAtMs() <= balances.getTimeMs()) {
        replacedLimitBalances = null;
      }
    }
  }

  /** Returns whether the policies have changed since they were last applied to this state. */
  public final boolean isPolicyOutdated() {
    return isPolicyOutdated;
  }

  final void setPolicyOutdated(boolean isOutdated) {
    isPolicyOutdated = isOutdated;
  }

  /** Switches to the policy that {@code policies} assigns. Returns true if the limits changed. */
  final boolean applyPolicies(Policies policies, long changedAtMs) {
    boolean isOverridden = policies.controls().overrides().containsKey(tenant);
    switchPolicy(policies);
    return migrateBalancesToNewLimits(changedAtMs, /* remembersReplacedLimits= */ isOverridden);
  }

  /** Sets the tenant's plan to {@code newPlan}, and switches to the policy that matches it. */
  final void changePlan(@Nullable String newPlan, Policies policies, long wallMs) {
    plan = newPlan;
    switchPolicy(policies);
    migrateBalancesToNewLimits(wallMs, /* remembersReplacedLimits= */ true);
  }

  void switchPolicy(Policies policies) {
    policy = resolvePolicy(policies);
    if (shadow != null && !shadow.matchesPolicy(policy.shadow())) {
      shadow = null;
    }
  }

  /**
   * Switches the balances to the current policy's limits, after refilling them under the old limits
   * until {@code changedAtMs}.
   */
  private boolean migrateBalancesToNewLimits(long changedAtMs, boolean remembersReplacedLimits) {
    if (!isLimited() || balances.getLimits().equals(policy.limits())) {
      return false;
    }
    balances.advance(changedAtMs, false);
    advanceReplacedLimitBalances();
    LimitBalances oldMeters = balances;
    balances = oldMeters.migrateToLimits(policy.limits());
    boolean isRestored =
        replacedLimitBalances != null && balances.restoreReplacedBalances(replacedLimitBalances);
    if (remembersReplacedLimits) {
      replacedLimitBalances =
          oldMeters.collectReplacedBalances(policy.limits(), replacedLimitBalances);
    }
    invalidateWallClockSchedule();
    if (schedule != null && isRestored) {
      schedule = VirtualSchedule.onRecordTime(balances.copy());
    } else if (schedule != null) {
      schedule.changeLimits(
          balances,
          policy,
          queue == null ? 0 : queue.getEventCount(),
          queue == null ? 0 : queue.getSizeBytes());
    }
    return true;
  }

  /**
   * Refills all balances, as for a new tenant. The queue, the plan and any pauses are unaffected.
   */
  public final void resetBalances() {
    balances = new LimitBalances(balances.getLimits(), balances.getTimeMs());
    replacedLimitBalances = null;
    schedule = null;
    shadow = null;
  }

  /**
   * Computes the due time in the virtual schedule of an event that cannot be released on arrival.
   */
  public final ScheduledArrival registerHeldEvent(Event event, EventCosts costs, long wallMs) {
    VirtualSchedule current = getOrCreateVirtualSchedule(event, wallMs);
    if (current.isOnRecordTime() && !current.hasWallClockSchedule()) {
      current.setWallClockSchedule(createWallClockSchedule());
    }
    return current.registerArrival(event.origin(), wallMs, selectCosts(costs));
  }

  /**
   * Charges an event that was released on arrival to the virtual schedule, if that schedule runs on
   * record timestamps.
   */
  public final void recordImmediateRelease(Event event, EventCosts costs, long wallMs) {
    if (!isLimited() || !VirtualSchedule.usesRecordTime(policy)) {
      return;
    }
    VirtualSchedule current = getOrCreateVirtualSchedule(event, wallMs);
    // Drops the wall-clock schedule. The real balances are up to date, so it can be rebuilt from
    // them when it is needed.
    current.setWallClockSchedule(null);
    long dueMs = current.advanceToArrival(event.origin(), wallMs, selectCosts(costs));
    if (dueMs <= balances.getTimeMs()) {
      current.chargeLastArrival(dueMs, selectCosts(costs), policy.waitInPlace());
    } else {
      // The event has been released, so a virtual schedule that would still hold it is stale, and
      // is replaced.
      schedule = VirtualSchedule.onRecordTime(balances.copy());
    }
  }

  /**
   * Returns the virtual schedule. It creates one if there is none, or if the existing schedule's
   * clock does not match the policy's {@code excess}.
   */
  private VirtualSchedule getOrCreateVirtualSchedule(Event event, long wallMs) {
    boolean onRecordTime = VirtualSchedule.usesRecordTime(policy);
    if (schedule == null || schedule.isOnRecordTime() != onRecordTime) {
      schedule =
          onRecordTime
              ? VirtualSchedule.createReplenished(policy, event.origin(), wallMs)
              : createWallClockSchedule();
    }
    return schedule;
  }

  private VirtualSchedule createWallClockSchedule() {
    return queue == null || queue.isBlockedExternally()
        ? VirtualSchedule.fromBacklog(balances, policy, 0, 0)
        : VirtualSchedule.fromBacklog(
            balances, policy, queue.getEventCount(), queue.getSizeBytes());
  }

  /** Discards the wall-clock schedule, which is rebuilt from the queue when it is next needed. */
  public final void invalidateWallClockSchedule() {
    if (schedule != null && !schedule.isOnRecordTime()) {
      schedule = null;
    } else if (schedule != null && queue == null) {
      // While events wait, the wall-clock schedule is kept, because it is the only record of their
      // costs.
      schedule.setWallClockSchedule(null);
    }
  }

  /** Marks the queued events as purged. Does nothing if the state is idle. */
  public final void purgeQueue(long monotonicMs) {
    if (queue != null) {
      queue.purge(monotonicMs);
      // Discards the virtual schedule. It has been charged for the purged events, and would
      // classify new events as excess.
      schedule = null;
    }
  }

  /**
   * Returns what {@code shadowPolicy} would do with the event, or null if it would release the
   * event on arrival. Overwrites this state's part of {@code costs}.
   */
  public final @Nullable Count evaluateShadow(
      Policy shadowPolicy, Event event, EventCosts costs, long wallMs) {
    long[] shadowCosts = selectCosts(costs);
    if (shadowPolicy.blocked()
        || CostCalculator.computeCosts(shadowCosts, event, shadowPolicy.limits(), false)
            != CostCalculator.ALL_FIT) {
      return Count.WOULD_DEAD_LETTER;
    }
    if (shadowPolicy.limits().isEmpty()) {
      return null;
    }
    if (shadow == null) {
      shadow = ShadowModeEvaluator.create(shadowPolicy, event.origin(), wallMs);
    }
    return shadow.evaluate(shadowPolicy, event, wallMs, shadowCosts);
  }

  /**
   * Returns the wall time at which all balances are full. From then on, an idle state is equivalent
   * to a new one, and can be deleted.
   */
  public long getReplenishedAtMs() {
    long atMs = balances.getReplenishedAtMs();
    atMs = schedule == null ? atMs : Math.max(atMs, schedule.getReplenishedAtMs());
    atMs =
        replacedLimitBalances == null
            ? atMs
            : Math.max(atMs, replacedLimitBalances.getReplenishedAtMs());
    return shadow == null ? atMs : Math.max(atMs, shadow.getSchedule().getReplenishedAtMs());
  }

  /** Returns the heap size in units of a minimal state, which takes about 250 bytes. */
  final int computeCacheWeight() {
    return (schedule == null ? 1 : 2) + (estimateExtraHeapBytes() + 128) / 256;
  }

  /**
   * Estimates the heap size that this state needs beyond a minimal state: its names, additional
   * meters and their logs.
   */
  int estimateExtraHeapBytes() {
    int logEntryCount = balances.getLogCapacity();
    int meterCount = Math.max(0, balances.getLimits().size() - 1);
    if (schedule != null) {
      logEntryCount += schedule.getLogCapacity();
      meterCount =
          schedule.hasWallClockSchedule()
              ? 3 * meterCount + SCHEDULE_SIZE_IN_METERS
              : 2 * meterCount;
    }
    if (shadow != null) {
      VirtualSchedule shadowSchedule = shadow.getSchedule();
      logEntryCount += shadowSchedule.getLogCapacity();
      meterCount +=
          (shadowSchedule.hasWallClockSchedule() ? 2 : 1)
              * (SCHEDULE_SIZE_IN_METERS + shadowSchedule.getLimits().size());
    }
    if (replacedLimitBalances != null) {
      logEntryCount += replacedLimitBalances.getLogCapacity();
      meterCount += 2 + replacedLimitBalances.getLimits().size();
    }
    int planBytes = plan == null ? 0 : METER_BYTES + plan.length();
    return tenant.bytes().length
        + planBytes
        + METER_BYTES * meterCount
        + LOG_ENTRY_BYTES * logEntryCount;
  }

  /**
   * Returns the tenant, policy and limit for the headers of a dead letter, with no estimated wait.
   */
  public final ThrottleDetails createThrottleDetails(@Nullable Limit limit) {
    return new ThrottleDetails(tenant, policy, limit, ThrottleDetails.NO_RETRY);
  }
}
