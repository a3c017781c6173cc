package dev.sluice.internal.engine.paging;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.state.BacklogLoader;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.PagedBacklogTotals;
import dev.sluice.internal.engine.storage.PrefixScanner;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.report.Hold;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Stores paged backlogs, each with an entry in the index by due time and in the index by position
 * in the cap's fair queue, where those apply. It keeps the {@link PagedBacklogTotals} exact.
 */
final class PagedBacklogStore {
  /** A decoded backlog. */
  record PagedBacklog(PageHeader header, BacklogLoader.DecodedBacklog queues) {}

  private final ByteStore store;
  private final PagedBacklogTotals totals;
  private final BacklogLoader loader;
  private final StoredPriorityQueue dueTimeIndex;
  private final StoredPriorityQueue capIndex;

  PagedBacklogStore(ByteStore store, PagedBacklogTotals totals, BacklogLoader loader) {
    this.store = store;
    this.totals = totals;
    this.loader = loader;
    dueTimeIndex =
        new StoredPriorityQueue(store, StoreKeys.DUE_TIME_INDEX, totals.getTenantCount() > 0);
    capIndex =
        new StoredPriorityQueue(store, StoreKeys.CAP_INDEX, totals.getTenantCount(Hold.CAP) > 0);
  }

  /** Moves a backlog from the heap to the store. */
  void write(TenantBacklog backlog, PageHeader header) {
    ByteWriter out = header.encode();
    loader.unload(backlog, out);
    store.put(StoreKeys.createPagedBacklogKey(backlog.getTenantState().getTenant()), out.toBytes());
    updateIndexes(backlog, header, 1, StoredPriorityQueue::add);
  }

  @Nullable PagedBacklog read(Tenant tenant) {
    byte[] value =
        totals.getTenantCount() == 0 ? null : store.get(StoreKeys.createPagedBacklogKey(tenant));
    if (value == null) {
      return null;
    }
    ByteReader in = new ByteReader(value);
    return new PagedBacklog(PageHeader.decode(in), loader.readPaged(tenant, in));
  }

  /** Moves the result of {@link #read} from the store to the heap. */
  TenantBacklog load(PagedBacklog paged) {
    TenantBacklog backlog = loader.loadPaged(paged.queues());
    store.put(StoreKeys.createPagedBacklogKey(backlog.getTenantState().getTenant()), null);
    updateIndexes(backlog, paged.header(), -1, StoredPriorityQueue::remove);
    return backlog;
  }

  private void updateIndexes(
      TenantBacklog backlog,
      PageHeader header,
      int sign,
      BiConsumer<StoredPriorityQueue, StoredPriorityQueue.Entry> update) {
    Tenant tenant = backlog.getTenantState().getTenant();
    totals.addBacklog(
        sign,
        header.hold(),
        header.oldestArrivalMs(),
        backlog.getEventCount(),
        backlog.getSizeBytes());
    if (header.dueMs() != PartitionClock.NEVER) {
      update.accept(dueTimeIndex, new StoredPriorityQueue.Entry(header.dueMs(), 0, tenant));
    }
    if (header.capPosition() != null) {
      totals.addCapWeight(sign * header.capPosition().weight());
      update.accept(capIndex, header.capPosition().toIndexEntry(tenant));
    }
  }

  /** Returns the entry whose priority is the earliest due time, or null. */
  StoredPriorityQueue.@Nullable Entry peekEarliestDue() {
    return dueTimeIndex.peek();
  }

  StoredPriorityQueue.@Nullable Entry peekFirstForCap() {
    return capIndex.peek();
  }

  PrefixScanner createScanner() {
    return new PrefixScanner(store, new byte[] {StoreKeys.PAGED_BACKLOG});
  }
}
