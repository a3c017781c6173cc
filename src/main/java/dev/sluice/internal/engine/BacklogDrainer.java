package dev.sluice.internal.engine;

import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.hold.HoldScope;
import dev.sluice.internal.engine.paging.BacklogPager;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantStateRepository;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Serves the queues that are due. Each queue gets a turn of bounded work, and each tick has a total
 * budget, so that no queue starves the other queues or the input.
 */
final class BacklogDrainer {
  /**
   * The maximum work in one tick, where a unit is one event or one KiB. A full tick takes about 20
   * ms.
   */
  private static final int WORK_PER_TICK = 10_000;

  private static final int WORK_PER_TURN = 250;

  /** The cost of paging a backlog in and out again. */
  private static final int WORK_PER_PAGE_IN = 5;

  private final TenantStateRepository states;
  private final BacklogPager pager;
  private final QueueHeadProcessor<?> headProcessor;
  private final @Nullable StartTimeFairQueue fairQueue;
  private final DueTimeQueue dueQueues;
  private final PartitionClock clock;
  private final ReleaseResult lastResult = new ReleaseResult();
  private long remainingWork;

  BacklogDrainer(
      TenantStateRepository states,
      BacklogPager pager,
      QueueHeadProcessor<?> headProcessor,
      @Nullable StartTimeFairQueue fairQueue,
      DueTimeQueue dueQueues,
      PartitionClock clock) {
    this.states = states;
    this.pager = pager;
    this.headProcessor = headProcessor;
    this.fairQueue = fairQueue;
    this.dueQueues = dueQueues;
    this.clock = clock;
  }

  /** Returns the monotonic time of the next release attempt, or {@link PartitionClock#NEVER}. */
  long getNextDueMs() {
    long dueMs = Math.min(dueQueues.getNextDueMs(), pager.getNextPageInMs());
    return fairQueue == null ? dueMs : Math.min(dueMs, fairQueue.getNextReleaseMs());
  }

  /** Alternates between the queues on the heap, the paged backlogs and the cap's fair queue. */
  void drainDueQueues() {
    remainingWork = WORK_PER_TICK;
    while (remainingWork > 0 && getNextDueMs() <= clock.getMonotonicMs()) {
      if (dueQueues.getNextDueMs() <= clock.getMonotonicMs()) {
        serveQueue(dueQueues.removeNext());
      }
      pageInFirstForCap();
      TenantBacklog pagedIn = pager.pageInIfDue();
      if (pagedIn != null) {
        servePagedInBacklog(pagedIn);
        pageInFirstForCap();
      }
      if (fairQueue != null && fairQueue.getNextReleaseMs() <= clock.getMonotonicMs()) {
        drainTenantQueues(fairQueue.getFirstBacklog());
        pageInFirstForCap();
      }
    }
  }

  /** Keeps the first tenant of the cap's fair queue on the heap, so that no other overtakes it. */
  private void pageInFirstForCap() {
    remainingWork -= pager.pageInFirstForCap() ? WORK_PER_PAGE_IN : 0;
  }

  /** Serves a backlog immediately, so that it is not paged out again before its turn. */
  private void servePagedInBacklog(TenantBacklog backlog) {
    remainingWork -= WORK_PER_PAGE_IN;
    dueQueues.removeAllQueues(backlog);
    List.copyOf(backlog.getSubkeyQueues()).forEach(this::serveQueue);
    dueQueues.remove(backlog.getDefaultQueue());
    serveQueue(backlog.getDefaultQueue());
  }

  private void serveQueue(EventQueue queue) {
    if (queue.isDefaultQueue()) {
      drainTenantQueues(queue.getBacklog());
    } else {
      updateSubkeyQueueReadiness(queue);
    }
  }

  /** Drains the tenant's default queue, and then its ready subkey queues. */
  private void drainTenantQueues(TenantBacklog backlog) {
    states.advanceState(backlog.getTenantState());
    lastResult.clear();
    long waitMs =
        backlog.hasQueuesOfPreviousSubkeySource()
            ? PartitionClock.NEVER
            : drainQueue(backlog.getDefaultQueue(), HoldScope.CAP);
    if (backlog.hasSubkeyQueues()) {
      waitMs = Math.min(waitMs, drainReadyQueues(backlog));
    }
    if (fairQueue != null && lastResult.getScope() != HoldScope.CAP) {
      fairQueue.remove(backlog.getTenantState());
    }
    rescheduleOrCloseQueue(backlog.getDefaultQueue(), waitMs);
  }

  /**
   * Checks a subkey queue that is due. If only its tenant's limits or the cap hold its head event,
   * marks it as ready, so that it is drained in the tenant's turn.
   */
  private void updateSubkeyQueueReadiness(EventQueue queue) {
    TenantBacklog backlog = queue.getBacklog();
    states.advanceState(backlog.getTenantState());
    states.advanceState(queue.getTenantOrSubkeyState());
    long waitMs = drainQueue(queue, HoldScope.QUEUE);
    EventQueue firstReady = backlog.peekReadyQueue();
    if (lastResult.getScope() == HoldScope.TENANT) {
      backlog.markReady(queue);
      waitMs = lastResult.getTimeToExpiryMs();
    } else {
      backlog.markNotReady(queue);
    }
    // Reschedules the tenant, because its due time was computed for the first ready subkey queue,
    // which may have changed.
    if ((firstReady == null || firstReady == queue) && !backlog.getReadyQueues().isEmpty()) {
      dueQueues.schedule(backlog.getDefaultQueue(), clock.getMonotonicMs());
    }
    rescheduleOrCloseQueue(queue, waitMs);
  }

  /** Removes events until one is held or the turn ends. Returns the time until the next attempt. */
  private long drainQueue(EventQueue queue, HoldScope maxScope) {
    long turnEnd = --remainingWork - WORK_PER_TURN;
    long waitMs = 0;
    while (waitMs == 0 && remainingWork > turnEnd) {
      waitMs = processHeadEvent(queue, maxScope);
    }
    return waitMs;
  }

  private long processHeadEvent(EventQueue queue, HoldScope maxScope) {
    headProcessor.tryReleaseHead(queue, maxScope, lastResult);
    remainingWork -= lastResult.isHeld() ? 0 : 1 + lastResult.getRemovedBytes() / 1024;
    return lastResult.getNextAttemptInMs();
  }

  /** Serves the ready queues round-robin. Returns the time until the tenant's next turn. */
  private long drainReadyQueues(TenantBacklog backlog) {
    long turnEnd = --remainingWork - WORK_PER_TURN;
    for (EventQueue queue = backlog.peekReadyQueue();
        queue != null;
        queue = backlog.peekReadyQueue()) {
      if (remainingWork-- <= turnEnd) {
        return 0;
      }
      states.advanceState(queue.getTenantOrSubkeyState());
      long waitMs = processHeadEvent(queue, HoldScope.CAP);
      if (lastResult.getScope() != HoldScope.QUEUE) {
        return waitMs;
      }
      backlog.markNotReady(queue);
      if (!lastResult.isHeld()) {
        backlog.markReady(queue);
        // The queue's next event is newer, so it cannot reach max-age before the removed event
        // would have.
        waitMs = Math.max(0, lastResult.getTimeToExpiryMs());
      }
      rescheduleOrCloseQueue(queue, waitMs);
    }
    return PartitionClock.NEVER;
  }

  /** Schedules the queue's next turn in {@code waitMs}, or closes the queue if it is empty. */
  private void rescheduleOrCloseQueue(EventQueue queue, long waitMs) {
    queue.unloadSegmentsIfOverBudget();
    if (!queue.canClose()) {
      if (waitMs != PartitionClock.NEVER) {
        dueQueues.schedule(queue, clock.getMonotonicMs() + waitMs);
      }
      return;
    }
    dueQueues.remove(queue);
    states.closeQueue(queue);
    EventQueue defaultQueue = queue.getBacklog().getDefaultQueue();
    // After a subkey queue closes, the tenant's default queue may be able to close too, or may have
    // been waiting for that subkey queue.
    if (!queue.isDefaultQueue() && (defaultQueue.canClose() || defaultQueue.getEventCount() > 0)) {
      dueQueues.schedule(defaultQueue, clock.getMonotonicMs());
    }
  }
}
