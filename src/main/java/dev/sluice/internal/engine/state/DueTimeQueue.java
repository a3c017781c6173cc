package dev.sluice.internal.engine.state;

import java.util.NavigableSet;
import java.util.TreeSet;

/**
 * A priority queue of {@link EventQueue}s by the monotonic time of their next release attempt.
 * Queues with equal due times are served in the order in which they were scheduled.
 */
public final class DueTimeQueue {
  /**
   * An event queue's due time and scheduling order. It is embedded in the event queue, so that
   * rescheduling needs no second lookup.
   */
  abstract static class DueTimeEntry {
    private long dueMs = PartitionClock.NEVER;
    private long sequence;
  }

  private final NavigableSet<EventQueue> byDueTime = new TreeSet<>(DueTimeQueue::compareEntries);
  private long nextSequence;

  private static int compareEntries(DueTimeEntry left, DueTimeEntry right) {
    return left.dueMs != right.dueMs
        ? Long.compare(left.dueMs, right.dueMs)
        : Long.compare(left.sequence, right.sequence);
  }

  /**
   * Schedules the queue at {@code dueMs}, unless it is already scheduled at or before that time.
   */
  public void schedule(EventQueue queue, long dueMs) {
    DueTimeEntry entry = queue;
    if (dueMs < entry.dueMs) {
      remove(queue);
      entry.dueMs = dueMs;
      entry.sequence = nextSequence++;
      byDueTime.add(queue);
    }
  }

  /** Schedules the tenant's default queue and subkey queues, if it has any. */
  public void scheduleAllQueues(TenantState tenant, long dueMs) {
    TenantBacklog backlog = tenant.getBacklog();
    if (backlog != null) {
      backlog.streamQueues().forEach(queue -> schedule(queue, dueMs));
    }
  }

  /**
   * Schedules a queue that has gained an event. It does nothing if the head event already waits for
   * a due time, for the cap or for its tenant, because the new event cannot overtake the head.
   */
  public void scheduleUnlessPending(EventQueue queue, long dueMs) {
    DueTimeEntry entry = queue;
    boolean isPending =
        entry.dueMs != PartitionClock.NEVER
            || (queue.isDefaultQueue()
                ? queue.getTenantState().isWaitingForCap()
                : queue.getBacklog().isReadyForRelease(queue));
    if (!isPending) {
      schedule(queue, dueMs);
    }
  }

  public void remove(EventQueue queue) {
    DueTimeEntry entry = queue;
    if (entry.dueMs != PartitionClock.NEVER) {
      byDueTime.remove(queue);
      entry.dueMs = PartitionClock.NEVER;
    }
  }

  /** Removes the backlog's queues, and returns the earliest of their due times. */
  public long removeAllQueues(TenantBacklog backlog) {
    long dueMs = PartitionClock.NEVER;
    for (EventQueue queue : backlog.streamQueues().toList()) {
      dueMs = Math.min(dueMs, ((DueTimeEntry) queue).dueMs);
      remove(queue);
    }
    return dueMs;
  }

  /** Returns the earliest due time, or {@link PartitionClock#NEVER} if no queue is scheduled. */
  public long getNextDueMs() {
    return byDueTime.isEmpty() ? PartitionClock.NEVER : ((DueTimeEntry) byDueTime.first()).dueMs;
  }

  /** Removes the queue with the earliest due time. At least one queue must be scheduled. */
  public EventQueue removeNext() {
    EventQueue queue = byDueTime.removeFirst();
    ((DueTimeEntry) queue).dueMs = PartitionClock.NEVER;
    return queue;
  }
}
