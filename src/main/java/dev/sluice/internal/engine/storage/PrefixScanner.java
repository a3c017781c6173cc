package dev.sluice.internal.engine.storage;

import dev.sluice.internal.engine.spi.ByteStore;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the entries whose keys have a prefix, one page at a time. It holds no iterator, so the
 * store may change between pages.
 */
public final class PrefixScanner {
  private final ByteStore store;
  private final byte[] prefix;

  /** The key at which the next page starts, or null after the last page. */
  private byte @Nullable [] nextKey;

  public PrefixScanner(ByteStore store, byte[] prefix) {
    this(store, prefix, prefix);
  }

  /** Creates a scanner that starts at {@code firstKey}, inclusive. */
  public PrefixScanner(ByteStore store, byte[] prefix, byte[] firstKey) {
    this.store = store;
    this.prefix = prefix;
    nextKey = firstKey;
  }

  public boolean isFinished() {
    return nextKey == null;
  }

  /** Returns up to {@code maxEntries} entries. A shorter page is the last one. */
  public List<ByteStore.Entry> readPage(int maxEntries) {
    if (nextKey == null) {
      return List.of();
    }
    List<ByteStore.Entry> page =
        store.scan(nextKey, maxEntries).stream()
            .takeWhile(entry -> hasPrefix(entry.key()))
            .toList();
    nextKey = page.size() < maxEntries ? null : StoreKeys.createSuccessorKey(page.getLast().key());
    return page;
  }

  private boolean hasPrefix(byte[] key) {
    return key.length >= prefix.length
        && Arrays.equals(key, 0, prefix.length, prefix, 0, prefix.length);
  }
}
