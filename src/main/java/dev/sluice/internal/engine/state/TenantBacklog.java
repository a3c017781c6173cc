package dev.sluice.internal.engine.state;

import dev.sluice.internal.engine.spi.ResourceLimits;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All waiting events of one tenant: a default queue, and one queue for each subkey that has waiting
 * events. The backlog exists while any of these queues holds an event.
 *
 * <p>A subkey queue is <i>ready</i> if its own limits admit its head event, so that only the tenant
 * holds it. Ready queues are served round-robin, one event at a time.
 *
 * <p>Under a policy with a {@code per}, the default queue holds events that could not be assigned
 * to a subkey queue yet: after a change of {@code per}, or while the heap budget is exhausted.
 * Those events are newer than the events in the queues of a previous {@code per}, and wait for
 * them.
 */
public final class TenantBacklog {
  private final TenantState tenant;
  private final EventQueue defaultQueue;
  private long eventCount;
  private long sizeBytes;
  private long useCount;

  /** The sum of {@link EventQueue#indexedHeapBytes}. */
  long indexedHeapBytes;

  // These collections are allocated for the first subkey queue, because most tenants have none.
  private Set<EventQueue> subkeyQueues = Collections.emptySet();
  private Set<EventQueue> readyQueues = Collections.emptySet();
  private Map<String, Integer> queueCountsBySource = Collections.emptyMap();

  TenantBacklog(TenantState tenant, long defaultQueueId, BacklogIndex index) {
    this.tenant = tenant;
    defaultQueue = new EventQueue(defaultQueueId, tenant, this, index);
  }

  public TenantState getTenantState() {
    return tenant;
  }

  public EventQueue getDefaultQueue() {
    return defaultQueue;
  }

  /** Returns the subkey queues in the order of their creation. The caller must not modify them. */
  public Collection<EventQueue> getSubkeyQueues() {
    return subkeyQueues;
  }

  public boolean hasSubkeyQueues() {
    return !subkeyQueues.isEmpty();
  }

  /** Returns the default queue, followed by the subkey queues. */
  public Stream<EventQueue> streamQueues() {
    return Stream.concat(Stream.of(defaultQueue), subkeyQueues.stream());
  }

  /** Returns the number of events in all queues. */
  public long getEventCount() {
    return eventCount;
  }

  public long getSizeBytes() {
    return sizeBytes;
  }

  void addToTotals(long deltaEvents, long deltaBytes) {
    eventCount += deltaEvents;
    sizeBytes += deltaBytes;
  }

  /** Records that an event was appended or removed. */
  void recordUse() {
    useCount++;
  }

  /** Returns the number of events that were appended or removed since the last call. */
  public long getAndResetUseCount() {
    long count = useCount;
    useCount = 0;
    return count;
  }

  /** Returns whether the backlog has too many subkey queues to be paged out. */
  public boolean isPinned() {
    return subkeyQueues.size() > ResourceLimits.MAX_PAGEABLE_SUBKEY_QUEUES;
  }

  /** Returns the monotonic arrival time of the oldest event, or {@link PartitionClock#NEVER}. */
  public long findOldestArrivalMs() {
    long oldestMs = defaultQueue.getHeadArrivedMs();
    for (EventQueue queue : subkeyQueues) {
      oldestMs = Math.min(oldestMs, queue.getHeadArrivedMs());
    }
    return oldestMs;
  }

  void addSubkeyQueue(EventQueue queue, String source) {
    if (subkeyQueues.isEmpty()) {
      subkeyQueues = new LinkedHashSet<>();
      readyQueues = new LinkedHashSet<>();
      queueCountsBySource = new HashMap<>(2);
    }
    subkeyQueues.add(queue);
    queueCountsBySource.merge(source, 1, Integer::sum);
  }

  void removeSubkeyQueue(EventQueue emptyQueue, String source) {
    subkeyQueues.remove(emptyQueue);
    readyQueues.remove(emptyQueue);
    queueCountsBySource.computeIfPresent(source, (_, count) -> count == 1 ? null : count - 1);
    if (subkeyQueues.isEmpty()) {
      // Releases the hash tables, which never shrink. The default queue can keep this backlog open
      // for a long time.
      subkeyQueues = Collections.emptySet();
      readyQueues = Collections.emptySet();
    }
  }

  /** Returns whether a subkey queue was created under a {@code per} other than the current one. */
  public boolean hasQueuesOfPreviousSubkeySource() {
    String source = tenant.getPolicy().getQueueSubkeySource();
    return queueCountsBySource.size() > (queueCountsBySource.containsKey(source) ? 1 : 0);
  }

  /** Returns the ready queues in round-robin order. The caller must not modify them. */
  public Collection<EventQueue> getReadyQueues() {
    return readyQueues;
  }

  /** Returns the ready queue that is served next, or null if no queue is ready. */
  public @Nullable EventQueue peekReadyQueue() {
    return readyQueues.isEmpty() ? null : readyQueues.iterator().next();
  }

  /** Appends a subkey queue to the round-robin order, unless it is already ready. */
  public void markReady(EventQueue subkeyQueue) {
    readyQueues.add(subkeyQueue);
  }

  public void markNotReady(EventQueue subkeyQueue) {
    readyQueues.remove(subkeyQueue);
  }

  boolean isReadyForRelease(EventQueue queue) {
    return readyQueues.contains(queue);
  }
}
