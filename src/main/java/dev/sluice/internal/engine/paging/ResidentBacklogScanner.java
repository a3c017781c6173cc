package dev.sluice.internal.engine.paging;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.state.BacklogLoader;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.PrefixScanner;
import dev.sluice.internal.engine.storage.StoreKeys;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Loads the backlogs that the partition's previous owner had on its heap. They may not fit this
 * owner's budget, and none can be paged out before the limiter may write. So only the first are
 * loaded at startup, and the rest one page at a time, or when their tenant is used.
 */
final class ResidentBacklogScanner {
  private static final int PAGE_SIZE = 1000;

  private final ByteStore store;
  private final TenantStateRepository states;
  private final BacklogLoader loader;
  private final PrefixScanner scanner;
  private long unloadedCount;

  /** Counts every resident backlog, and loads up to {@code maxHeapBytes} of them. */
  ResidentBacklogScanner(ByteStore store, TenantStateRepository states, long maxHeapBytes) {
    this.store = store;
    this.states = states;
    loader = states.getBacklogLoader();
    byte[] prefix = {StoreKeys.WAITING_TENANT};
    scanner = new PrefixScanner(store, prefix);
    for (PrefixScanner counter = new PrefixScanner(store, prefix); !counter.isFinished(); ) {
      for (ByteStore.Entry entry : counter.readPage(PAGE_SIZE)) {
        List<EventQueue> queues =
            loader.readResident(StoreKeys.parseTenant(entry.key()), entry.value());
        loader.addToTotals(queues.getFirst().getBacklog());
        // A retry record finds its queue by id, which is possible only on the heap.
        if (states.getBacklogs().getHeapBytes() < maxHeapBytes
            || queues.stream().anyMatch(EventQueue::hasInFlightTickets)) {
          loader.loadResident(queues);
        } else {
          unloadedCount++;
        }
      }
    }
  }

  boolean isFinished() {
    return unloadedCount == 0;
  }

  /** Decodes the backlog of a tenant that is not on the heap. Returns null if it has none here. */
  @Nullable List<EventQueue> read(Tenant tenant) {
    byte[] value = isFinished() ? null : store.get(StoreKeys.createTenantKey(tenant, true));
    return value == null ? null : loader.readResident(tenant, value);
  }

  /** Moves the result of {@link #read} to the heap. */
  TenantBacklog load(List<EventQueue> queues) {
    unloadedCount--;
    return loader.loadResident(queues);
  }

  void loadPage(Consumer<TenantBacklog> onLoaded) {
    for (ByteStore.Entry entry : scanner.readPage(PAGE_SIZE)) {
      Tenant tenant = StoreKeys.parseTenant(entry.key());
      // Reads the entry again, because onLoaded may have paged this backlog out.
      List<EventQueue> queues = states.isOnHeap(tenant) ? null : read(tenant);
      if (queues != null) {
        onLoaded.accept(load(queues));
      }
    }
  }
}
