package dev.sluice.app.simulate.replay;

import dev.sluice.internal.engine.spi.ByteStore;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A limiter's store in a replay. Entries stay on the heap within a budget, and then spill to disk.
 */
final class ReplayStore implements ByteStore {
  /** The heap overhead of one entry: a map node and slot, the key wrapper and two array headers. */
  private static final int ENTRY_OVERHEAD_BYTES = 112;

  /** Wraps a key so that a map compares its contents. */
  private record ByteArrayKey(byte[] bytes) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof ByteArrayKey key && Arrays.equals(bytes, key.bytes);
    }

    @Override
    public int hashCode() {
      return Arrays.hashCode(bytes);
    }
  }

  private final Map<ByteArrayKey, byte[]> heapEntries = new HashMap<>();

  private final DiskSpillStore spillStore;
  private final int storeId;
  private boolean hasSpilled;

  ReplayStore(DiskSpillStore spillStore) {
    this.spillStore = spillStore;
    storeId = spillStore.allocateStoreId();
  }

  @Override
  public byte @Nullable [] get(byte[] key) {
    byte[] value = heapEntries.get(new ByteArrayKey(key));
    if (value == null && hasSpilled) {
      value = spillStore.get(storeId, key);
      // Cache the value: with many backlogs, the limiter rereads a segment for each release.
      if (value != null && estimateHeapBytes(key, value) <= spillStore.availableHeapBytes) {
        putOnHeap(key, value);
      }
    }
    return value;
  }

  /**
   * Stores the value on the heap. It takes precedence over any value of the key on disk, which
   * remains there until the key is deleted.
   */
  private void putOnHeap(byte[] key, byte[] value) {
    heapEntries.put(new ByteArrayKey(key), value);
    spillStore.availableHeapBytes -= estimateHeapBytes(key, value);
  }

  @Override
  public void put(byte[] key, byte @Nullable [] value) {
    spillStore.availableHeapBytes +=
        estimateHeapBytes(key, heapEntries.remove(new ByteArrayKey(key)));
    if (value != null
        && estimateHeapBytes(key, value)
            <= spillStore.availableHeapBytes - spillStore.readCacheReserveBytes) {
      putOnHeap(key, value);
    } else if (value != null || hasSpilled) {
      hasSpilled = true;
      spillStore.put(storeId, key, value);
    }
  }

  private static long estimateHeapBytes(byte[] key, byte @Nullable [] value) {
    return value == null ? 0 : (long) ENTRY_OVERHEAD_BYTES + key.length + value.length;
  }

  /**
   * Supports only an empty store. A simulated limiter runs no sweeps, so it scans only on creation.
   */
  @Override
  public List<ByteStore.Entry> scan(byte[] fromKey, int limit) {
    if (hasSpilled || !heapEntries.isEmpty()) {
      throw new IllegalStateException(
          "ReplayStore is unordered, and supports scan only while it is empty");
    }
    return List.of();
  }
}
