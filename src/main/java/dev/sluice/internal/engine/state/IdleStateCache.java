package dev.sluice.internal.engine.state;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A weight-bounded cache of the states that have no queue. Eviction uses the clock (second-chance)
 * algorithm, which makes a hit cheaper than LRU would. An evicted state is written to the store
 * unless it is fully replenished.
 */
final class IdleStateCache {
  /**
   * Above this total cache weight, states whose balances are full are evicted. Allocating a new
   * state is faster than the CPU cache miss of finding an existing one in a large map.
   */
  private static final int MAX_REPLENISHED_WEIGHT = 2048;

  private static final int NOT_CACHED = -1;

  /** The cache's bookkeeping, embedded in each state so that caching allocates no wrapper. */
  abstract static class CacheEntry extends WriteBehindBuffer.DirtyStateEntry {
    private int ringIndex = NOT_CACHED;
    private int weight;
    private boolean isRecentlyUsed;
  }

  private final IntSupplier maxWeight;
  private final PartitionClock clock;
  private final PolicyMigrator migrator;
  private final TenantStateLoader loader;
  private final Map<Object, RateLimitState> statesById = new HashMap<>();
  private final List<RateLimitState> ring = new ArrayList<>();
  private int clockHand;
  private long totalWeight;
  private @Nullable RateLimitState pinnedState;

  /**
   * Creates a cache whose {@code maxWeight} is in units of {@link
   * RateLimitState#computeCacheWeight}.
   */
  IdleStateCache(
      IntSupplier maxWeight,
      PartitionClock clock,
      PolicyMigrator migrator,
      TenantStateLoader loader) {
    this.maxWeight = maxWeight;
    this.clock = clock;
    this.migrator = migrator;
    this.loader = loader;
  }

  @Nullable RateLimitState find(Object stateId) {
    return statesById.get(stateId);
  }

  /** Returns the cached states. A removal moves the last state to the freed index. */
  List<RateLimitState> getStates() {
    return ring;
  }

  /** Marks the state as recently used, so that the next eviction pass skips it. */
  void markUsed(CacheEntry entry) {
    entry.isRecentlyUsed = true;
  }

  /** Protects one state from eviction until the next call. Null protects none. */
  void setPinnedState(@Nullable RateLimitState state) {
    pinnedState = state;
  }

  /**
   * Adds a state to the cache. Any eviction happens first, so that it cannot remove the state that
   * the caller is about to use.
   */
  void add(RateLimitState state) {
    int capacity = maxWeight.getAsInt();
    int weight = state.computeCacheWeight();
    if (totalWeight + weight > capacity) {
      evictDownToWeight(capacity - weight);
    } else if (totalWeight
        > (loader.areAllStatesOnHeap()
            ? Math.min(MAX_REPLENISHED_WEIGHT, capacity / 4)
            : capacity / 2)) {
      // Tries two evictions per insertion, so that short-lived states are freed before a garbage
      // collection copies them.
      evictNextIfFullBy(clock.getWallMs());
      evictNextIfFullBy(clock.getWallMs());
    }
    insert(state);
  }

  /** Adds the state if the cache stays at most three quarters full. Never evicts. */
  boolean addIfSpareCapacity(RateLimitState state) {
    boolean fits = totalWeight + state.computeCacheWeight() <= maxWeight.getAsInt() * 3L / 4;
    if (fits) {
      insert(state);
    }
    return fits;
  }

  private void insert(RateLimitState state) {
    statesById.put(state.getId(), state);
    ((CacheEntry) state).ringIndex = ring.size();
    ring.add(state);
    updateWeight(state);
  }

  /** Removes a cached state without writing it. */
  void remove(RateLimitState state) {
    CacheEntry entry = state;
    statesById.remove(state.getId());
    RateLimitState last = ring.removeLast();
    if (last != state) {
      ring.set(entry.ringIndex, last);
      ((CacheEntry) last).ringIndex = entry.ringIndex;
    }
    entry.ringIndex = NOT_CACHED;
    totalWeight -= entry.weight;
    entry.weight = 0;
  }

  /** Recomputes the weight of a state that may have grown. Ignores a state that is not cached. */
  void updateWeight(RateLimitState state) {
    CacheEntry entry = state;
    if (entry.ringIndex != NOT_CACHED) {
      totalWeight -= entry.weight;
      entry.weight = state.computeCacheWeight();
      totalWeight += entry.weight;
    }
  }

  void evict(RateLimitState state) {
    remove(state);
    loader.unload(state);
  }

  void evictToCapacity() {
    evictDownToWeight(maxWeight.getAsInt());
  }

  private void evictDownToWeight(long targetWeight) {
    while (totalWeight
        > Math.max(pinnedState == null ? 0 : ((CacheEntry) pinnedState).weight, targetWeight)) {
      evictNextIfFullBy(PartitionClock.NEVER);
    }
  }

  /**
   * Examines the next eviction candidate, and evicts it only if its balances are full by the given
   * time. {@link PartitionClock#NEVER} accepts any balance.
   */
  private void evictNextIfFullBy(long wallMs) {
    if (ring.isEmpty()) {
      return;
    }
    clockHand = clockHand < ring.size() ? clockHand : 0;
    RateLimitState state = ring.get(clockHand++);
    CacheEntry entry = state;
    migrator.migrateIfOutdated(state);
    if (entry.isRecentlyUsed || state == pinnedState) {
      entry.isRecentlyUsed = false;
    } else if (wallMs == PartitionClock.NEVER || state.getReplenishedAtMs() <= wallMs) {
      evict(state);
    }
  }
}
