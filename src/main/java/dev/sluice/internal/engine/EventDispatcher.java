package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.metering.CostCalculator;
import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.state.DeadLetterPauseTracker;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.SubkeyState;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.event.Event;
import dev.sluice.limit.Limit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The only path by which an event leaves the limiter, whether it was delayed or not. It charges
 * each released event, and counts each event by its outcome.
 */
final class EventDispatcher<E extends Event> {
  private final EventSink<E> sink;
  private final TenantStateRepository states;
  private final PartitionMetadata metadata;
  private final DeadLetterPauseTracker pauseTracker;
  private final EventCounters counters;
  private final @Nullable StartTimeFairQueue fairQueue;

  EventDispatcher(
      EventSink<E> sink,
      TenantStateRepository states,
      PartitionMetadata metadata,
      DeadLetterPauseTracker pauseTracker,
      EventCounters counters,
      @Nullable StartTimeFairQueue fairQueue) {
    this.sink = sink;
    this.states = states;
    this.metadata = metadata;
    this.pauseTracker = pauseTracker;
    this.counters = counters;
    this.fairQueue = fairQueue;
  }

  /**
   * Computes the event's costs into {@code costs}. If a cost is invalid or can never fit its limit,
   * dead-letters the event and returns false.
   *
   * @param isWaiting whether the event is already in a queue
   */
  boolean computeCosts(
      TenantState tenant,
      @Nullable SubkeyState subkey,
      E event,
      boolean isWaiting,
      EventCosts costs) {
    return computeCosts(tenant, event, tenant.getPolicy().limits(), isWaiting, costs.tenant())
        && (subkey == null
            || computeCosts(tenant, event, subkey.getPolicy().limits(), isWaiting, costs.subkey()))
        && (fairQueue == null
            || computeCosts(tenant, event, fairQueue.getLimits(), isWaiting, costs.cap()));
  }

  private boolean computeCosts(
      TenantState tenant, E event, List<Limit> limits, boolean isWaiting, long[] costs) {
    int invalidIndex = CostCalculator.computeCosts(costs, event, limits, isWaiting);
    if (invalidIndex == CostCalculator.ALL_FIT) {
      return true;
    }
    Reason reason = costs[invalidIndex] < 0 ? Reason.BAD_COST : Reason.TOO_LARGE;
    deadLetter(tenant, event, reason, tenant.createThrottleDetails(limits.get(invalidIndex)));
    return false;
  }

  /** Releases and charges an event that nothing holds. Returns false if it was dead-lettered. */
  boolean release(
      TenantState tenant, @Nullable SubkeyState subkey, E event, EventCosts costs, long delayedMs) {
    Reason rejection = sink.release(event, delayedMs);
    if (rejection != null) {
      deadLetter(tenant, event, rejection, tenant.createThrottleDetails(null));
      return false;
    }
    counters.recordReleased(tenant, delayedMs);
    charge(tenant, costs);
    if (subkey != null) {
      charge(subkey, costs);
    }
    if (fairQueue != null) {
      fairQueue.charge(tenant, costs.getCapCost());
    }
    return true;
  }

  private void charge(RateLimitState state, EventCosts costs) {
    if (state.isLimited()) {
      state.charge(costs);
      states.markDirty(state);
    }
  }

  /** Dead-letters an event. {@code tenant} is null if it is unknown or in another partition. */
  void deadLetter(@Nullable TenantState tenant, E event, Reason reason, ThrottleDetails details) {
    sink.deadLetter(event, reason, details);
    metadata.countDeadLettered();
    counters.recordDeadLettered(tenant, details.policy(), reason);
    // A purge pauses an on-dead-letter tenant once, when the command executes. Pausing for each
    // purged event would undo a resume during the purge.
    if (tenant != null && reason != Reason.PURGED) {
      recordUndeliveredEvent(tenant, reason);
    }
  }

  /** Records that an event will not reach the output, which may pause its tenant. */
  void recordUndeliveredEvent(TenantState tenant, Reason reason) {
    if (pauseTracker.pauseAfterUndeliveredEvent(tenant, reason.toString())) {
      states.markDirty(tenant);
    }
  }

  void drop(TenantState tenant, E event) {
    sink.onDrop(event);
    metadata.countDropped();
    counters.recordDropped(tenant);
  }
}
