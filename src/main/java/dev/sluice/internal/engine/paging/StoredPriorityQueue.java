package dev.sluice.internal.engine.paging;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.PrefixScanner;
import dev.sluice.internal.engine.storage.StoreKeys;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * A priority queue of tenants whose entries are keys in the store. Only its first entries are on
 * the heap, so it is scanned once for each page of removals.
 */
final class StoredPriorityQueue {
  private static final int PAGE_SIZE = 256;
  private static final int TENANT_OFFSET = 1 + 2 * Long.BYTES;
  private static final byte[] VALUE = {ByteWriter.VERSION_5};

  /** An entry. Entries are ordered by their components, from first to last. */
  record Entry(long priority, long sequence, Tenant tenant) implements Comparable<Entry> {
    private static final Comparator<Entry> ORDER =
        Comparator.comparingLong(Entry::priority)
            .thenComparingLong(Entry::sequence)
            .thenComparing(Entry::tenant);

    @Override
    public int compareTo(Entry other) {
      return ORDER.compare(this, other);
    }
  }

  private final ByteStore store;
  private final byte keyType;
  private final NavigableSet<Entry> firstEntries = new TreeSet<>();

  /** Every stored key below this one is in {@link #firstEntries}. Null if all stored keys are. */
  private byte @Nullable [] firstUnreadKey;

  StoredPriorityQueue(ByteStore store, byte keyType, boolean mayHaveEntries) {
    this.store = store;
    this.keyType = keyType;
    firstUnreadKey = mayHaveEntries ? new byte[] {keyType} : null;
  }

  void add(Entry entry) {
    byte[] key = encodeKey(entry);
    store.put(key, VALUE);
    if (firstUnreadKey == null || Arrays.compareUnsigned(key, firstUnreadKey) < 0) {
      firstEntries.add(entry);
      if (firstEntries.size() > 2 * PAGE_SIZE) {
        firstUnreadKey = encodeKey(firstEntries.removeLast());
      }
    }
  }

  void remove(Entry entry) {
    store.put(encodeKey(entry), null);
    firstEntries.remove(entry);
  }

  /** Returns the first entry, or null if the queue is empty. May read the store. */
  @Nullable Entry peek() {
    if (firstEntries.isEmpty() && firstUnreadKey != null) {
      PrefixScanner scanner = new PrefixScanner(store, new byte[] {keyType}, firstUnreadKey);
      List<ByteStore.Entry> page = scanner.readPage(PAGE_SIZE);
      page.forEach(stored -> firstEntries.add(decodeKey(stored.key())));
      firstUnreadKey =
          scanner.isFinished() ? null : StoreKeys.createSuccessorKey(page.getLast().key());
    }
    return firstEntries.isEmpty() ? null : firstEntries.first();
  }

  // Flipping the sign bit makes the unsigned order of the bytes equal the order of the numbers.
  private byte[] encodeKey(Entry entry) {
    byte[] name = entry.tenant().bytes();
    return ByteBuffer.allocate(TENANT_OFFSET + name.length)
        .put(keyType)
        .putLong(entry.priority() ^ Long.MIN_VALUE)
        .putLong(entry.sequence() ^ Long.MIN_VALUE)
        .put(name)
        .array();
  }

  private static Entry decodeKey(byte[] key) {
    if (key.length < TENANT_OFFSET) {
      throw ByteReader.createCorruptionError(
          "index key " + HexFormat.of().formatHex(key) + " is truncated");
    }
    ByteBuffer fields = ByteBuffer.wrap(key).position(1);
    return new Entry(
        fields.getLong() ^ Long.MIN_VALUE,
        fields.getLong() ^ Long.MIN_VALUE,
        Tenant.of(Arrays.copyOfRange(key, TENANT_OFFSET, key.length)));
  }
}
