package dev.sluice.internal.engine.storage;

import dev.sluice.internal.engine.spi.ByteStore;
import java.util.HexFormat;

/**
 * The store of queue segments, and the heap accounting that all {@link SegmentedQueue}s of a
 * partition share.
 */
public final class SegmentStore {
  /**
   * The maximum total size of cached segments. Above it, a queue reads its head segment from the
   * store again each time it is served.
   */
  private static final long MAX_LOADED_BYTES = 2L << 20;

  /**
   * The maximum total size of appended but unwritten events. Above it, the limiter writes them
   * without waiting for a commit, which a rebalance can delay.
   */
  private static final long MAX_UNWRITTEN_BYTES = 4L << 20;

  private final ByteStore store;
  private long loadedBytes;
  private long unwrittenBytes;

  public SegmentStore(ByteStore store) {
    this.store = store;
  }

  /** Reads a segment, which counts as cached until {@link #unloadSegment}. */
  byte[] loadSegment(byte[] key) {
    byte[] segment = readSegment(key);
    loadedBytes += segment.length;
    return segment;
  }

  byte[] readSegment(byte[] key) {
    byte[] segment = store.get(key);
    if (segment == null) {
      throw ByteReader.createCorruptionError(
          "queue segment " + HexFormat.of().formatHex(key) + " is missing");
    }
    return segment;
  }

  void unloadSegment(byte[] segment) {
    loadedBytes -= segment.length;
  }

  void writeSegment(byte[] key, byte[] segment) {
    store.put(key, segment);
  }

  void deleteSegment(byte[] key) {
    store.put(key, null);
  }

  void addUnwrittenBytes(long deltaBytes) {
    unwrittenBytes += deltaBytes;
  }

  public boolean exceedsLoadedLimit() {
    return loadedBytes > MAX_LOADED_BYTES;
  }

  public boolean exceedsUnwrittenLimit() {
    return unwrittenBytes > MAX_UNWRITTEN_BYTES;
  }
}
