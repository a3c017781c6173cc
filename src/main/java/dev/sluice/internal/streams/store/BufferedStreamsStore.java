package dev.sluice.internal.streams.store;

import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.streams.spec.InternalTopicSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.jspecify.annotations.Nullable;

/**
 * Adapts a Streams key-value store to the engine's {@link ByteStore}. Writes are buffered until
 * {@link #flush}, because RocksDB writes a sorted batch several times faster than single keys. Only
 * the stream thread may use it.
 */
public final class BufferedStreamsStore implements ByteStore {
  /** The heap size of a buffered write, excluding its key and value. */
  private static final int ENTRY_OVERHEAD_BYTES = 100;

  private final KeyValueStore<Bytes, byte[]> store;
  private final Executor limiterNodeExecutor;
  private final int maxBufferedBytes;

  /** The buffered values by key. A null value is a deletion. */
  private final NavigableMap<Bytes, byte @Nullable []> bufferedWrites = new TreeMap<>();

  private long bufferedBytes;

  /**
   * Wraps a store.
   *
   * @param limiterNodeExecutor runs a write synchronously in the node that owns the store
   */
  public BufferedStreamsStore(
      KeyValueStore<Bytes, byte[]> store, Executor limiterNodeExecutor, int maxBufferedBytes) {
    this.store = store;
    this.limiterNodeExecutor = limiterNodeExecutor;
    this.maxBufferedBytes = maxBufferedBytes;
  }

  /**
   * Returns a builder with caching disabled, so that the commit hook's writes reach the changelog
   * in the same transaction.
   */
  public static StoreBuilder<KeyValueStore<Bytes, byte[]>> createStoreBuilder(String name) {
    return Stores.keyValueStoreBuilder(
            Stores.persistentKeyValueStore(name), Serdes.Bytes(), Serdes.ByteArray())
        .withCachingDisabled()
        .withLoggingEnabled(InternalTopicSettings.CHANGELOG);
  }

  @Override
  public byte @Nullable [] get(byte[] key) {
    Bytes wrappedKey = Bytes.wrap(key);
    return bufferedWrites.containsKey(wrappedKey)
        ? bufferedWrites.get(wrappedKey)
        : store.get(wrappedKey);
  }

  @Override
  public void put(byte[] key, byte @Nullable [] value) {
    bufferedWrites.put(Bytes.wrap(key), value);
    bufferedBytes += ENTRY_OVERHEAD_BYTES + key.length + (value == null ? 0 : value.length);
    if (bufferedBytes > maxBufferedBytes) {
      flush();
    }
  }

  /** Writes the buffered entries to the store. It must be called before each commit. */
  public void flush() {
    if (bufferedWrites.isEmpty()) {
      return;
    }
    List<KeyValue<Bytes, byte @Nullable []>> batch = new ArrayList<>(bufferedWrites.size());
    bufferedWrites.forEach((key, value) -> batch.add(KeyValue.pair(key, value)));
    bufferedWrites.clear();
    bufferedBytes = 0;
    limiterNodeExecutor.execute(() -> store.putAll(batch));
  }

  /** Merges the buffered writes into the result, because a query must not write to the store. */
  @Override
  public List<Entry> scan(byte[] from, int limit) {
    NavigableMap<Bytes, byte[]> entries = new TreeMap<>();
    try (KeyValueIterator<Bytes, byte[]> iterator = store.range(Bytes.wrap(from), null)) {
      while (entries.size() < limit && iterator.hasNext()) {
        KeyValue<Bytes, byte[]> entry = iterator.next();
        if (!bufferedWrites.containsKey(entry.key)) {
          entries.put(entry.key, entry.value);
        }
      }
    }
    for (Map.Entry<Bytes, byte @Nullable []> write :
        bufferedWrites.tailMap(Bytes.wrap(from), true).entrySet()) {
      if (entries.size() >= limit && write.getKey().compareTo(entries.lastKey()) > 0) {
        break;
      }
      if (write.getValue() != null) {
        entries.put(write.getKey(), write.getValue());
      }
      if (entries.size() > limit) {
        entries.pollLastEntry();
      }
    }
    return entries.entrySet().stream()
        .map(entry -> new Entry(entry.getKey().get(), entry.getValue()))
        .toList();
  }
}
