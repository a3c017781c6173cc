package dev.sluice.internal.engine.state;

import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.limit.Limit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Collects changed states, and writes each of them once per commit.
 *
 * <p>An idle state that will be fully replenished within {@link #MAX_UNWRITTEN_MS} is not written.
 * The {@link PartitionMetadata} records until when such states may exist, and the partition's next
 * owner holds the events of limited tenants until then.
 */
public final class WriteBehindBuffer {
  public static final long MAX_UNWRITTEN_MS = 1000;
  public static final long MAX_TAKEOVER_HOLD_MS = MAX_UNWRITTEN_MS + Limit.SLACK_MS;

  private static final int NOT_DIRTY = -1;

  /** The type of key under which the store has a state. */
  private enum StoreLocation {
    NONE,
    IDLE,
    WAITING
  }

  /**
   * Whether a tenant's state has unwritten changes, and where it is stored. It is embedded in each
   * state, so that marking the state as changed allocates nothing.
   */
  abstract static class DirtyStateEntry {
    private int dirtyIndex = NOT_DIRTY;
    private StoreLocation location = StoreLocation.NONE;
  }

  private final ByteStore store;
  private final PartitionMetadata metadata;
  private final PartitionClock clock;
  private final TenantStateCodec codec;

  /**
   * The changed states. A state that is written early is replaced by null, so that it can be
   * garbage-collected.
   */
  private final List<@Nullable RateLimitState> dirtyStates = new ArrayList<>();

  WriteBehindBuffer(
      ByteStore store, PartitionMetadata metadata, PartitionClock clock, TenantStateCodec codec) {
    this.store = store;
    this.metadata = metadata;
    this.clock = clock;
    this.codec = codec;
  }

  boolean isDirty(DirtyStateEntry entry) {
    return entry.dirtyIndex != NOT_DIRTY;
  }

  boolean isStoredAsIdle(DirtyStateEntry entry) {
    return entry.location == StoreLocation.IDLE;
  }

  /** Records that the state was just read from the store. */
  void markLoaded(RateLimitState state) {
    ((DirtyStateEntry) state).location =
        state.getQueue() == null ? StoreLocation.IDLE : StoreLocation.WAITING;
  }

  void markDirty(RateLimitState state) {
    if (!isDirty(state)) {
      ((DirtyStateEntry) state).dirtyIndex = dirtyStates.size();
      dirtyStates.add(state);
    }
  }

  /** Returns how many states were marked dirty since the last {@link #writeAll}. */
  int getChangeCount() {
    return dirtyStates.size();
  }

  /** Writes every dirty state, and passes each to {@code onWritten}. */
  void writeAll(Consumer<RateLimitState> onWritten) {
    for (RateLimitState state : dirtyStates) {
      if (state != null) {
        write(state, MAX_UNWRITTEN_MS);
        onWritten.accept(state);
      }
    }
    dirtyStates.clear();
  }

  /**
   * Writes a state that is evicted from the heap, however soon its balances will be full, because
   * no other copy remains.
   */
  void writeOnEviction(RateLimitState state) {
    if (isDirty(state)
        || ((DirtyStateEntry) state).location == StoreLocation.NONE
        || state.getReplenishedAtMs() <= clock.getWallMs()) {
      write(state, 0);
    }
  }

  /** Deletes a state from the tenants store, because the caller stores it elsewhere. */
  void delete(RateLimitState state) {
    markClean(state);
    moveToStoreLocation(state, StoreLocation.NONE);
  }

  private void markClean(DirtyStateEntry entry) {
    if (isDirty(entry)) {
      dirtyStates.set(entry.dirtyIndex, null);
      entry.dirtyIndex = NOT_DIRTY;
    }
  }

  /** Stores the state, or deletes it if it is idle and replenished within {@code skipWithinMs}. */
  private void write(RateLimitState state, long skipWithinMs) {
    markClean(state);
    EventQueue queue = state.getQueue();
    if (queue != null) {
      queue.flushSegments();
      moveToStoreLocation(state, StoreLocation.WAITING);
      return;
    }
    long replenishedAtMs = state.getReplenishedAtMs();
    if (replenishedAtMs > clock.getWallMs() + skipWithinMs) {
      moveToStoreLocation(state, StoreLocation.IDLE);
      return;
    }
    moveToStoreLocation(state, StoreLocation.NONE);
    // After a takeover, a held event may also use the tokens of Limit.SLACK_MS, so the hold must be
    // that much longer.
    if (replenishedAtMs + Limit.SLACK_MS
        > Math.max(clock.getWallMs(), metadata.getUnwrittenBalancesFullAtMs())) {
      // Adds a margin, so that steady traffic changes the partition metadata only once per second.
      metadata.setUnwrittenBalancesFullAtMs(replenishedAtMs + MAX_UNWRITTEN_MS);
    }
  }

  private void moveToStoreLocation(RateLimitState state, StoreLocation target) {
    DirtyStateEntry entry = state;
    StoreLocation source = entry.location;
    if (source != target && source != StoreLocation.NONE) {
      store.put(state.createStoreKey(source == StoreLocation.WAITING), null);
    }
    if (target != StoreLocation.NONE) {
      store.put(state.createStoreKey(target == StoreLocation.WAITING), codec.encode(state));
    }
    metadata.addStoredIdleStates(
        (target == StoreLocation.IDLE ? 1 : 0) - (source == StoreLocation.IDLE ? 1 : 0));
    entry.location = target;
  }
}
