package dev.sluice.internal.engine.spi;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A sorted key-value store whose writes commit atomically with the {@link EventSink}'s records. */
public interface ByteStore {
  /** A key and its value. */
  record Entry(byte[] key, byte[] value) {}

  byte @Nullable [] get(byte[] key);

  /** Writes the value, or deletes the key if {@code value} is null. */
  void put(byte[] key, byte @Nullable [] value);

  /** Returns up to {@code limit} entries from {@code fromKey} inclusive, in unsigned key order. */
  List<Entry> scan(byte[] fromKey, int limit);
}
