package dev.sluice.app.schema.registry;

import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.SchemaId;
import dev.sluice.app.schema.WriterSchema;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Caches parsed schemas up to a total text length, and evicts in insertion order. Thread-safe, with
 * lock-free reads.
 *
 * <p>This is read for each event. Caffeine is not used, because its lookup allocates the key on the
 * heap, which escape analysis avoids here.
 */
final class SchemaCache {
  /** The total length of the cached schemas' text. The parsed form is several times larger. */
  private static final long MAX_TOTAL_CHARS = 8 << 20;

  /** The minimum size that one cached schema counts as, which also bounds the number of entries. */
  private static final int MIN_ENTRY_CHARS = 1024;

  /** A schema id together with the format that a source expects. */
  record CacheKey(SchemaFormat format, SchemaId id) {}

  private record CacheEntry(CacheKey key, int charCount) {}

  private final Map<CacheKey, WriterSchema> schemas = new ConcurrentHashMap<>();
  private final Queue<CacheEntry> evictionQueue = new ArrayDeque<>();
  private long totalChars;

  @Nullable WriterSchema get(CacheKey key) {
    return schemas.get(key);
  }

  synchronized void put(CacheKey key, WriterSchema schema, int charCount) {
    CacheEntry newEntry = new CacheEntry(key, Math.max(MIN_ENTRY_CHARS, charCount));
    schemas.put(key, schema);
    evictionQueue.add(newEntry);
    totalChars += newEntry.charCount();
    while (totalChars > MAX_TOTAL_CHARS) {
      CacheEntry evictedEntry = evictionQueue.remove();
      schemas.remove(evictedEntry.key());
      totalChars -= evictedEntry.charCount();
    }
  }
}
