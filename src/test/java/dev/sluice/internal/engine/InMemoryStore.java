package dev.sluice.internal.engine;

import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.spi.LimiterStores;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A store that can roll back the writes since the last commit. */
public final class InMemoryStore implements ByteStore {
  public final NavigableMap<byte[], byte[]> entries = new TreeMap<>(Arrays::compareUnsigned);
  public long readCount;
  public long writeCount;
  private final Deque<Entry> undoLog = new ArrayDeque<>();

  @Override
  public byte[] get(byte[] key) {
    readCount++;
    return entries.get(key);
  }

  @Override
  public void put(byte[] key, byte[] value) {
    if (key.length + (value == null ? 0 : value.length) > LimiterStores.MAX_WRITE_BYTES) {
      throw new AssertionError(
          "write exceeds LimiterStores.MAX_WRITE_BYTES, so a changelog would reject it");
    }
    writeCount++;
    undoLog.push(new Entry(key, putOrRemove(key, value)));
  }

  private byte[] putOrRemove(byte[] key, byte[] value) {
    return value == null ? entries.remove(key) : entries.put(key, value);
  }

  @Override
  public List<Entry> scan(byte[] fromKey, int limit) {
    List<Entry> page = new ArrayList<>();
    for (Map.Entry<byte[], byte[]> entry : entries.tailMap(fromKey, true).entrySet()) {
      if (page.size() == limit) {
        break;
      }
      page.add(new Entry(entry.getKey(), entry.getValue()));
    }
    return page;
  }

  public void commit() {
    undoLog.clear();
  }

  void abort() {
    while (!undoLog.isEmpty()) {
      Entry previous = undoLog.pop();
      putOrRemove(previous.key(), previous.value());
    }
  }
}
