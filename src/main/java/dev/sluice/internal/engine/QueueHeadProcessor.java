package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.hold.HoldEvaluator;
import dev.sluice.internal.engine.hold.HoldScope;
import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.SubkeyState;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.SegmentedQueue;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.SerdeUnavailableException;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import dev.sluice.report.Hold;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Releases, dead-letters or requeues the head event of a queue, or reports what holds it. */
final class QueueHeadProcessor<E extends Event> {
  /** The delay before another attempt to move an event when no subkey queue can be opened. */
  private static final long REQUEUE_BACKOFF_MS = 1000;

  private static final long SERDE_BACKOFF_MS = 1000;

  private final TenantStateRepository states;
  private final HoldEvaluator holdEvaluator;
  private final EventDispatcher<E> dispatcher;
  private final RetryRecordWriter<E> retryWriter;
  private final @Nullable StartTimeFairQueue fairQueue;
  private final DueTimeQueue dueQueues;
  private final PartitionClock clock;
  private final ResourceLimits resourceLimits;
  private final Function<RawEvent, E> deserializer;
  private final EventCosts costs = new EventCosts();

  QueueHeadProcessor(
      TenantStateRepository states,
      HoldEvaluator holdEvaluator,
      EventDispatcher<E> dispatcher,
      RetryRecordWriter<E> retryWriter,
      @Nullable StartTimeFairQueue fairQueue,
      DueTimeQueue dueQueues,
      PartitionClock clock,
      ResourceLimits resourceLimits,
      Function<RawEvent, E> deserializer) {
    this.states = states;
    this.holdEvaluator = holdEvaluator;
    this.dispatcher = dispatcher;
    this.retryWriter = retryWriter;
    this.fairQueue = fairQueue;
    this.dueQueues = dueQueues;
    this.clock = clock;
    this.resourceLimits = resourceLimits;
    this.deserializer = deserializer;
  }

  /**
   * Removes the head event from the queue, unless {@code result} then says that it is held. The
   * queue's owner and tenant must be advanced to the current time.
   *
   * @param maxScope {@link HoldScope#QUEUE} for a subkey queue outside its tenant's turn. An event
   *     that the subkey's limits admit is then held with {@link HoldScope#TENANT}
   */
  void tryReleaseHead(EventQueue queue, HoldScope maxScope, ReleaseResult result) {
    result.clear();
    SegmentedQueue.QueuedEvent head = queue.peekHead();
    if (head == null) {
      result.setTimeToExpiryMs(PartitionClock.NEVER);
      result.deferRelease(HoldScope.QUEUE, PartitionClock.NEVER);
      return;
    }
    Policy policy = queue.getTenantState().getPolicy();
    long ageMs = Math.max(0, clock.getMonotonicMs() - head.arrivedMs());
    result.setTimeToExpiryMs(
        policy.maxAgeMs() == Long.MAX_VALUE ? PartitionClock.NEVER : policy.maxAgeMs() - ageMs);
    E event = deserializer.apply(head.event());
    if (queue.isPurging() || result.getTimeToExpiryMs() <= 0) {
      deadLetterExpiredOrPurged(queue, event);
    } else {
      try {
        String subkeySource = policy.getQueueSubkeySource();
        if (subkeySource != null && !isQueueOfSubkeySource(queue, subkeySource)) {
          moveToSubkeyQueue(queue.getTenantState(), subkeySource, event, head, result);
        } else {
          release(queue, event, ageMs, maxScope, result);
        }
      } catch (SerdeUnavailableException _) {
        markBlockedExternally(queue);
        result.deferRelease(HoldScope.QUEUE, SERDE_BACKOFF_MS);
      }
    }
    if (!result.isHeld()) {
      ExcessDetails pendingRetry = queue.removeHead(head, event.getSizeBytes());
      if (pendingRetry != null) {
        retryWriter.writeRecord(queue, event, pendingRetry);
      }
      states.markDirty(queue.getTenantOrSubkeyState());
      result.setRemovedBytes(head.storedBytes());
    }
  }

  private void deadLetterExpiredOrPurged(EventQueue queue, E event) {
    TenantState tenant = queue.getTenantState();
    RateLimitState owner = queue.getTenantOrSubkeyState();
    boolean isPurged = queue.isPurging();
    Limit limit = isPurged || !owner.isLimited() ? null : owner.getBalances().getBindingLimit();
    dispatcher.deadLetter(
        tenant,
        event,
        isPurged ? Reason.PURGED : Reason.EXPIRED,
        tenant.createThrottleDetails(limit));
    invalidateVirtualSchedules(queue);
  }

  /**
   * Discards the virtual schedules of the queue's tenant and subkey. Call it when a waiting event
   * leaves without being released, or they would count later events as excess.
   */
  private static void invalidateVirtualSchedules(EventQueue queue) {
    queue.getTenantState().invalidateWallClockSchedule();
    queue.getTenantOrSubkeyState().invalidateWallClockSchedule();
  }

  private static boolean isQueueOfSubkeySource(EventQueue queue, String subkeySource) {
    return queue.getTenantOrSubkeyState() instanceof SubkeyState subkey
        && subkey.getId().source().equals(subkeySource);
  }

  /**
   * Moves an event from the default queue to its subkey's queue. Events wait in the default queue
   * after a change of {@code per}, or while the heap budget is exhausted.
   */
  private void moveToSubkeyQueue(
      TenantState tenant,
      String subkeySource,
      E event,
      SegmentedQueue.QueuedEvent head,
      ReleaseResult result) {
    SubkeyState subkey = states.getSubkeyState(tenant, subkeySource, event);
    if (subkey.getQueue() == null
        && !resourceLimits.canAddSubkeyQueue(
            tenant.getSubkeyQueues().size(), states.getBacklogs().getPinnedHeapBytes())) {
      result.deferRelease(HoldScope.QUEUE, REQUEUE_BACKOFF_MS);
      return;
    }
    EventQueue subkeyQueue = states.getOrOpenQueue(tenant, subkey);
    subkeyQueue.append(head.event(), event.getSizeBytes(), head.arrivedMs(), null);
    states.markDirty(subkey);
    invalidateVirtualSchedules(subkeyQueue);
    dueQueues.scheduleUnlessPending(subkeyQueue, clock.getMonotonicMs());
  }

  private void release(
      EventQueue queue, E event, long ageMs, HoldScope maxScope, ReleaseResult result) {
    TenantState tenant = queue.getTenantState();
    SubkeyState subkey = queue.getSubkeyState();
    // Computing the costs can dead-letter the event, which must not happen during a pause.
    if (holdEvaluator.evaluatePauseOrBlock(tenant, result)) {
      if (result.getHold() == Hold.SEND_BACK) {
        markBlockedExternally(queue);
      }
      return;
    }
    if (!dispatcher.computeCosts(tenant, subkey, event, /* isWaiting= */ true, costs)) {
      invalidateVirtualSchedules(queue);
      return;
    }
    holdEvaluator.evaluate(tenant, subkey, costs, maxScope, result);
    if (subkey != null) {
      queue.updateMeanCosts(costs);
      if (result.isHeld() && result.getScope() == HoldScope.QUEUE) {
        return;
      }
      if (maxScope == HoldScope.QUEUE) {
        result.deferRelease(HoldScope.TENANT, PartitionClock.NEVER);
        return;
      }
    }
    queue.getBacklog().getDefaultQueue().updateMeanCosts(costs);
    if (fairQueue != null && result.getScope() == HoldScope.CAP) {
      fairQueue.enqueue(queue.getBacklog(), costs.getCapCost());
      markBlockedExternally(queue);
    } else if (!result.isHeld() && !dispatcher.release(tenant, subkey, event, costs, ageMs)) {
      invalidateVirtualSchedules(queue);
    }
  }

  private static void markBlockedExternally(EventQueue queue) {
    queue.getBacklog().getDefaultQueue().markBlockedExternally();
    queue.markBlockedExternally();
  }
}
