package dev.sluice.internal.engine.storage;

import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.spi.LimiterStores;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Splits large values into chunks, so that no changelog record exceeds Kafka's size limit. A value
 * must be read or written through this instance before it is replaced or deleted; otherwise its old
 * chunks remain in the store.
 */
public final class ChunkedStore implements ByteStore {
  public static final int CHUNK_BYTES = LimiterStores.MAX_VALUE_BYTES;

  /**
   * The first byte of a value that is stored in chunks, where other values have their version. The
   * value's total length follows it.
   */
  private static final byte CHUNKED_MARKER = 0;

  private static final int MARKER_BYTES = 1 + Integer.BYTES;

  private final ByteStore store;
  private final Map<ByteBuffer, Integer> chunkCounts = new HashMap<>();

  public ChunkedStore(ByteStore store) {
    this.store = store;
  }

  @Override
  public byte @Nullable [] get(byte[] key) {
    byte[] value = store.get(key);
    return value == null ? null : joinChunks(key, value);
  }

  @Override
  public List<Entry> scan(byte[] fromKey, int limit) {
    return store.scan(fromKey, limit).stream()
        .map(entry -> new Entry(entry.key(), joinChunks(entry.key(), entry.value())))
        .toList();
  }

  public static boolean isChunked(byte[] value) {
    return value.length == MARKER_BYTES && value[0] == CHUNKED_MARKER;
  }

  private byte[] joinChunks(byte[] key, byte[] value) {
    if (!isChunked(value)) {
      return value;
    }
    int length = ByteBuffer.wrap(value).getInt(1);
    ByteArrayOutputStream joinedValue = new ByteArrayOutputStream(CHUNK_BYTES);
    int chunkCount = 0;
    while (joinedValue.size() < length) {
      byte[] chunk = store.get(StoreKeys.createChunkKey(key, chunkCount++));
      if (chunk == null) {
        throw ByteReader.createCorruptionError(
            "chunk %d of key %s is missing"
                .formatted(chunkCount - 1, HexFormat.of().formatHex(key)));
      }
      joinedValue.writeBytes(chunk);
    }
    chunkCounts.put(ByteBuffer.wrap(key), chunkCount);
    return joinedValue.toByteArray();
  }

  @Override
  public void put(byte[] key, byte @Nullable [] value) {
    Integer previousChunkCount =
        chunkCounts.isEmpty() ? null : chunkCounts.remove(ByteBuffer.wrap(key));
    int chunkCount = 0;
    if (value == null || value.length <= CHUNK_BYTES) {
      store.put(key, value);
    } else {
      for (int start = 0; start < value.length; start += CHUNK_BYTES) {
        int end = Math.min(value.length, start + CHUNK_BYTES);
        store.put(
            StoreKeys.createChunkKey(key, chunkCount++), Arrays.copyOfRange(value, start, end));
      }
      store.put(
          key, ByteBuffer.allocate(MARKER_BYTES).put(CHUNKED_MARKER).putInt(value.length).array());
      chunkCounts.put(ByteBuffer.wrap(key), chunkCount);
    }
    for (int staleIndex = chunkCount;
        previousChunkCount != null && staleIndex < previousChunkCount;
        staleIndex++) {
      store.put(StoreKeys.createChunkKey(key, staleIndex), null);
    }
  }
}
