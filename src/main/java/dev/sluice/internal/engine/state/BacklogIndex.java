package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.SegmentStore;
import dev.sluice.internal.engine.storage.SubkeyId;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedCollection;
import java.util.SequencedMap;
import java.util.SequencedSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Indexes the backlogs of a partition that are on the heap, and keeps the totals of all its
 * backlogs. A state that has a queue is reachable only through this index.
 */
public final class BacklogIndex {
  /** The estimated heap size of one queue together with a minimal tenant or subkey state. */
  private static final int QUEUE_HEAP_BYTES = 1000;

  private final SegmentStore segmentStore;
  private final SequencedMap<Tenant, TenantBacklog> backlogsByTenant = new LinkedHashMap<>();
  private final Map<SubkeyId, EventQueue> queuesBySubkey = new HashMap<>();
  private final SequencedSet<EventQueue> queuesWithPendingRetries = new LinkedHashSet<>();
  private long tenantCount;
  private long eventCount;
  private long sizeBytes;
  private long heapBytes;
  private long pinnedHeapBytes;

  public BacklogIndex(SegmentStore segmentStore) {
    this.segmentStore = segmentStore;
  }

  SegmentStore getSegmentStore() {
    return segmentStore;
  }

  /**
   * Creates a queue, which is not indexed until it is passed to {@link #add}.
   *
   * @param backlog the backlog of a subkey's tenant. Unused if {@code owner} is a tenant
   */
  EventQueue createQueue(RateLimitState owner, @Nullable TenantBacklog backlog, long queueId) {
    EventQueue queue;
    if (owner instanceof TenantState tenant) {
      queue = new TenantBacklog(tenant, queueId, this).getDefaultQueue();
    } else if (backlog != null) {
      queue = new EventQueue(queueId, owner, backlog, this);
    } else {
      throw ByteReader.createCorruptionError(
          "tenant \"%s\" has a subkey queue but no backlog"
              .formatted(owner.getTenant().toEscapedName()));
    }
    owner.attachQueue(queue);
    return queue;
  }

  /** Indexes a queue. A tenant's default queue must be added before its subkey queues. */
  void add(EventQueue queue) {
    TenantBacklog backlog = queue.getBacklog();
    addHeapBytes(backlog, -1);
    switch (queue.getTenantOrSubkeyState()) {
      case TenantState tenant -> backlogsByTenant.put(tenant.getTenant(), backlog);
      case SubkeyState subkey -> {
        queuesBySubkey.put(subkey.getId(), queue);
        backlog.addSubkeyQueue(queue, subkey.getId().source());
      }
    }
    queue.indexedHeapBytes =
        QUEUE_HEAP_BYTES + queue.getTenantOrSubkeyState().estimateExtraHeapBytes();
    backlog.indexedHeapBytes += queue.indexedHeapBytes;
    addHeapBytes(backlog, 1);
    updatePendingRetries(queue);
  }

  void remove(EventQueue queue) {
    TenantBacklog backlog = queue.getBacklog();
    addHeapBytes(backlog, -1);
    switch (queue.getTenantOrSubkeyState()) {
      case TenantState tenant -> backlogsByTenant.remove(tenant.getTenant());
      case SubkeyState subkey -> {
        queuesBySubkey.remove(subkey.getId());
        backlog.removeSubkeyQueue(queue, subkey.getId().source());
      }
    }
    backlog.indexedHeapBytes -= queue.indexedHeapBytes;
    addHeapBytes(backlog, 1);
    queuesWithPendingRetries.remove(queue);
  }

  private void addHeapBytes(TenantBacklog backlog, int sign) {
    heapBytes += sign * backlog.indexedHeapBytes;
    pinnedHeapBytes += backlog.isPinned() ? sign * backlog.indexedHeapBytes : 0;
  }

  /** Moves the queue to the end of the queues with pending retries, or removes it from them. */
  void updatePendingRetries(EventQueue queue) {
    if (queue.hasPendingRetries()) {
      queuesWithPendingRetries.addLast(queue);
    } else {
      queuesWithPendingRetries.remove(queue);
    }
  }

  /** Returns the queue whose pending retries are written next, or null if none is pending. */
  public @Nullable EventQueue peekQueueWithPendingRetries() {
    return queuesWithPendingRetries.isEmpty() ? null : queuesWithPendingRetries.getFirst();
  }

  @Nullable RateLimitState findWaitingState(Object stateId) {
    if (stateId instanceof Tenant tenant) {
      TenantBacklog backlog = backlogsByTenant.get(tenant);
      return backlog == null ? null : backlog.getTenantState();
    }
    EventQueue queue = queuesBySubkey.get((SubkeyId) stateId);
    return queue == null ? null : queue.getTenantOrSubkeyState();
  }

  /** Returns the backlogs on the heap, in the order in which they were added. */
  public SequencedCollection<TenantBacklog> getBacklogs() {
    return backlogsByTenant.sequencedValues();
  }

  /** Moves a backlog to the start of {@link #getBacklogs}. */
  public void moveToFirst(TenantBacklog backlog) {
    backlogsByTenant.putFirst(backlog.getTenantState().getTenant(), backlog);
  }

  public Stream<EventQueue> streamQueues() {
    return getBacklogs().stream().flatMap(TenantBacklog::streamQueues);
  }

  /** Returns the number of queues on the heap. */
  public int getQueueCount() {
    return backlogsByTenant.size() + queuesBySubkey.size();
  }

  void addToTotals(long deltaTenants, long deltaEvents, long deltaBytes) {
    tenantCount += deltaTenants;
    eventCount += deltaEvents;
    sizeBytes += deltaBytes;
  }

  /** Returns the number of tenants that have a backlog, on the heap or only in the store. */
  public long getTenantCount() {
    return tenantCount;
  }

  public boolean areAllBacklogsOnHeap() {
    return tenantCount == backlogsByTenant.size();
  }

  public long getEventCount() {
    return eventCount;
  }

  public long getSizeBytes() {
    return sizeBytes;
  }

  /** Returns the estimated heap size of the queues and of the states that own them. */
  public long getHeapBytes() {
    return heapBytes;
  }

  /**
   * Returns the part of {@link #getHeapBytes} that belongs to {@linkplain TenantBacklog#isPinned
   * pinned} backlogs.
   */
  public long getPinnedHeapBytes() {
    return pinnedHeapBytes;
  }
}
