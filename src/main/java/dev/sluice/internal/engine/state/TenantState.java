package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.metering.LimitBalances;
import dev.sluice.internal.engine.stats.HeavyHitterTracker;
import dev.sluice.internal.engine.stats.TenantRateWindow;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.meter.Meter;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Counts;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The state of one tenant: its limits, its pauses and its position under the cap. */
public final class TenantState extends RateLimitState {
  /**
   * A pause caused by {@code on-dead-letter: pause}.
   *
   * @param cause the reason of the dead letter, or {@code lost}
   * @param lastCommandId at least {@link PartitionMetadata#getLastResumeAllId} when the pause began
   */
  public record DeadLetterPause(String cause, long lastCommandId) {}

  private @Nullable DeadLetterPause deadLetterPause;

  /**
   * Whether an operator has paused the tenant. It is derived from the current controls, and is not
   * stored.
   */
  private boolean isPausedByOperator;

  /** The wall time at which the pause after a send-back ends, or 0 if there is none. */
  private long sendBackUntilMs;

  private @Nullable FairQueueEntry fairQueueEntry;
  private Counts.@Nullable OfPolicy cachedPolicyCounts;
  private @Nullable TenantRateWindow cachedRateWindow;

  TenantState(Tenant tenant, Policy policy, @Nullable String plan, LimitBalances meters) {
    super(tenant, policy, plan, meters);
  }

  private TenantState(TenantState original) {
    super(original);
    deadLetterPause = original.deadLetterPause;
    sendBackUntilMs = original.sendBackUntilMs;
    fairQueueEntry = original.fairQueueEntry;
  }

  /** Creates the state of a new tenant, with full meters. */
  static TenantState create(Tenant tenant, @Nullable String plan, Policies policies, long wallMs) {
    Policy policy = policies.getEffectivePolicy(tenant, plan);
    TenantState state =
        new TenantState(tenant, policy, plan, new LimitBalances(policy.limits(), wallMs));
    state.isPausedByOperator = policies.controls().paused().contains(tenant);
    return state;
  }

  /**
   * Returns a copy for a report. Advancing it or applying policies to it changes no shared state.
   */
  TenantState createSnapshot() {
    return new TenantState(this);
  }

  @Override
  Object getId() {
    return getTenant();
  }

  @Override
  byte[] createStoreKey(boolean isWaiting) {
    return StoreKeys.createTenantKey(getTenant(), isWaiting);
  }

  @Override
  Policy resolvePolicy(Policies policies) {
    return policies.getEffectivePolicy(getTenant(), getPlan());
  }

  @Override
  long[] selectCosts(EventCosts costs) {
    return costs.tenant();
  }

  @Override
  void switchPolicy(Policies policies) {
    super.switchPolicy(policies);
    isPausedByOperator = policies.controls().paused().contains(getTenant());
    cachedPolicyCounts = null;
  }

  @Override
  boolean advanceTo(long wallMs) {
    boolean isShifted = super.advanceTo(wallMs);
    if (sendBackUntilMs <= wallMs) {
      sendBackUntilMs = 0;
    }
    return isShifted;
  }

  @Override
  void shiftTime(long deltaMs) {
    super.shiftTime(deltaMs);
    if (sendBackUntilMs != 0) {
      sendBackUntilMs += deltaMs;
    }
  }

  /** Returns all of the tenant's queues, or null if no event of the tenant waits. */
  public @Nullable TenantBacklog getBacklog() {
    EventQueue defaultQueue = getQueue();
    return defaultQueue == null ? null : defaultQueue.getBacklog();
  }

  public Collection<EventQueue> getSubkeyQueues() {
    TenantBacklog backlog = getBacklog();
    return backlog == null ? List.of() : backlog.getSubkeyQueues();
  }

  public boolean isPausedByOperator() {
    return isPausedByOperator;
  }

  public @Nullable DeadLetterPause getDeadLetterPause() {
    return deadLetterPause;
  }

  void setDeadLetterPause(@Nullable DeadLetterPause pause) {
    deadLetterPause = pause;
  }

  /** Returns the wall time at which the pause after a send-back ends, or 0 if there is none. */
  public long getSendBackUntilMs() {
    return sendBackUntilMs;
  }

  /**
   * Returns whether a send-back pauses the tenant. The state must be advanced to the current time.
   */
  public boolean isPausedBySendBack() {
    return sendBackUntilMs != 0;
  }

  /** Pauses the tenant until the wall time {@code untilMs}, unless a longer pause is in effect. */
  public void pauseAfterSendBack(long untilMs) {
    sendBackUntilMs = Math.max(sendBackUntilMs, untilMs);
  }

  /** Ends the dead-letter pause and the send-back pause, but not an operator's pause. */
  void clearPauses() {
    deadLetterPause = null;
    sendBackUntilMs = 0;
  }

  public FairQueueEntry getOrCreateFairQueueEntry() {
    if (fairQueueEntry == null) {
      fairQueueEntry = new FairQueueEntry();
    }
    return fairQueueEntry;
  }

  @Nullable FairQueueEntry getFairQueueEntry() {
    return fairQueueEntry;
  }

  public boolean isWaitingForCap() {
    return fairQueueEntry != null && fairQueueEntry.isQueued();
  }

  /** Returns the counters of the tenant's policy. {@code counts} must be the same in every call. */
  public Counts.OfPolicy resolvePolicyCounts(Counts counts) {
    if (cachedPolicyCounts == null) {
      cachedPolicyCounts = counts.of(getPolicy().name());
    }
    return cachedPolicyCounts;
  }

  /**
   * Counts one event of this tenant in {@code tracker}, which may start measuring the tenant's
   * rates.
   */
  public void countEventInTracker(HeavyHitterTracker tracker, long nowSecond) {
    TenantRateWindow window = tracker.recordEvent(getTenant(), findPerSecondCounts(), nowSecond);
    if (window != null) {
      window.recordPlan(getPlan());
      // Skips the assignment if the value is unchanged, because each reference store has a GC
      // barrier.
      if (window != cachedRateWindow) {
        cachedRateWindow = window;
      }
    }
  }

  /**
   * Returns the per-second event counts that {@link #countEventInTracker} maintains, or null if the
   * tenant's rates are not being measured.
   */
  public @Nullable TenantRateWindow findPerSecondCounts() {
    return cachedRateWindow != null && cachedRateWindow.isAssignedTo(getTenant())
        ? cachedRateWindow
        : null;
  }

  @Override
  public long getReplenishedAtMs() {
    // A dead-letter pause lasts until a command ends it, so the state must be retained.
    return deadLetterPause != null
        ? getBalances().getTimeMs() + Meter.MAX_WAIT_MS
        : Math.max(super.getReplenishedAtMs(), sendBackUntilMs);
  }

  @Override
  int estimateExtraHeapBytes() {
    return super.estimateExtraHeapBytes() + (fairQueueEntry == null ? 0 : 2 * METER_BYTES);
  }
}
