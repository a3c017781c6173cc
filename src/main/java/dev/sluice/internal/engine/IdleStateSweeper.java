package dev.sluice.internal.engine;

import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.DeferredCommands;
import dev.sluice.internal.engine.storage.StoreKeys;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Deletes idle states that are fully replenished. A pass visits the cache and then the store, one
 * page per tick. It also applies the current policies and the deferred commands to every state.
 */
final class IdleStateSweeper {
  private static final int STORE_PAGE_SIZE = 500;
  private static final int HEAP_PAGE_SIZE = 5000;
  private static final long PAGE_INTERVAL_MS = 5;
  private static final long PASS_INTERVAL_MS = 5000;

  /**
   * The maximum interval between sweeps of a page under traffic. Frequent sweeps would starve the
   * input, so a page waits for {@link #CHANGES_PER_PAGE} state changes or for this long.
   */
  private static final long BUSY_PAGE_INTERVAL_MS = 100;

  /**
   * The number of state changes after which the next page is swept. It makes the sweep visit two
   * entries per event, so that states are deleted faster than they are created.
   */
  private static final int CHANGES_PER_PAGE = STORE_PAGE_SIZE / 2;

  /**
   * Paces the sweep. Visiting an entry takes about 2 µs, so idling 1 ms per 10 retained entries
   * uses about 2% of a core.
   */
  private static final long ENTRIES_PER_IDLE_MS = 10;

  private final ByteStore store;
  private final TenantStateRepository states;
  private final DeferredCommands deferredCommands;
  private final PartitionClock clock;

  /** The next store key to scan, or null between passes. */
  private byte @Nullable [] cursor;

  /**
   * The number of cached states that this sweep has yet to visit. It visits their indexes in
   * descending order, which misses no state when states are removed.
   */
  private int remainingHeapStates;

  /** The number of tenant states that this sweep has kept, because their balances are not full. */
  private long retainedCount;

  /** The command generation of {@link DeferredCommands} when this sweep began. */
  private long passGeneration;

  private long changesSincePage;
  private long notBeforeMs;

  /** The earliest monotonic time at which some state may be fully replenished. */
  private long nextPassMs;

  IdleStateSweeper(
      ByteStore store,
      TenantStateRepository states,
      DeferredCommands deferredCommands,
      PartitionClock clock) {
    this.store = store;
    this.states = states;
    this.deferredCommands = deferredCommands;
    this.clock = clock;
    notBeforeMs = clock.getMonotonicMs();
    nextPassMs = states.areAllStatesOnHeap() ? PartitionClock.NEVER : notBeforeMs;
  }

  /**
   * Requests a sweep of all states within {@link #PASS_INTERVAL_MS}. Call it after a tenant's state
   * has changed.
   */
  void requestSweep() {
    changesSincePage++;
    nextPassMs = Math.min(nextPassMs, clock.getMonotonicMs() + PASS_INTERVAL_MS);
  }

  /**
   * Starts a new sweep of all states now. Call it after a policy change or a resume of all tenants.
   */
  void restartSweep() {
    cursor = null;
    notBeforeMs = clock.getMonotonicMs();
    nextPassMs = notBeforeMs;
  }

  /**
   * Returns the monotonic time at which the next page of states is swept, or {@link
   * PartitionClock#NEVER}.
   */
  long getDueMs() {
    if (cursor == null) {
      return Math.max(notBeforeMs, nextPassMs);
    }
    boolean yieldsToInput = changesSincePage > 0 && changesSincePage < CHANGES_PER_PAGE;
    return yieldsToInput ? notBeforeMs + BUSY_PAGE_INTERVAL_MS : notBeforeMs;
  }

  void sweepPageIfDue() {
    if (clock.getMonotonicMs() < getDueMs()) {
      return;
    }
    if (cursor == null) {
      remainingHeapStates = states.getIdleStates().size();
      retainedCount = 0;
      passGeneration = deferredCommands.getCommandGeneration();
      nextPassMs = PartitionClock.NEVER;
      cursor = new byte[] {StoreKeys.IDLE_TENANT};
    }
    changesSincePage = 0;
    sweepHeapPage();
    if (remainingHeapStates == 0) {
      cursor = sweepStorePage(cursor);
    }
    long idleMs = PAGE_INTERVAL_MS;
    if (cursor == null) {
      deferredCommands.removeResetsUpTo(passGeneration);
      idleMs = Math.max(PASS_INTERVAL_MS, retainedCount / ENTRIES_PER_IDLE_MS);
    }
    notBeforeMs = clock.getMonotonicMs() + idleMs;
  }

  private void sweepHeapPage() {
    List<RateLimitState> idleStates = states.getIdleStates();
    remainingHeapStates = Math.min(remainingHeapStates, idleStates.size());
    for (int work = 0; work < HEAP_PAGE_SIZE && remainingHeapStates > 0; ) {
      RateLimitState state = idleStates.get(--remainingHeapStates);
      // A state with an outdated policy must be migrated and written, which costs as much as
      // sweeping a stored entry.
      work += state.isPolicyOutdated() ? HEAP_PAGE_SIZE / STORE_PAGE_SIZE : 1;
      requestSweepAt(states.sweepCachedState(state));
    }
  }

  /**
   * Sweeps one page of the store. Returns the key at which the next page starts, or null after the
   * last page.
   */
  private byte @Nullable [] sweepStorePage(byte[] fromKey) {
    if (states.areAllStatesOnHeap()) {
      return null;
    }
    List<ByteStore.Entry> page =
        store.scan(fromKey, STORE_PAGE_SIZE).stream()
            .filter(entry -> entry.key()[0] != StoreKeys.WAITING_SUBKEY)
            .toList();
    page.forEach(entry -> requestSweepAt(states.sweepStoredState(entry)));
    return page.size() < STORE_PAGE_SIZE
        ? null
        : StoreKeys.createSuccessorKey(page.getLast().key());
  }

  private void requestSweepAt(long wallMs) {
    if (wallMs != PartitionClock.NEVER) {
      retainedCount++;
      nextPassMs = Math.min(nextPassMs, clock.getMonotonicMs() + wallMs - clock.getWallMs());
    }
  }
}
