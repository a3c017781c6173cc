package dev.sluice.internal.streams.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.InMemoryStore;
import dev.sluice.internal.engine.spi.ByteStore;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.MockProcessorContext;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;
import org.junit.jupiter.api.Test;

class BufferedStreamsStoreTest {
  private static List<String> formatEntries(List<ByteStore.Entry> entries) {
    return entries.stream().map(entry -> entry.key()[0] + "=" + entry.value()[0]).toList();
  }

  @Test
  void scanIncludesBufferedWritesWithoutFlushingThem() {
    KeyValueStore<Bytes, byte[]> inner = Stores.inMemoryKeyValueStore("test").get();
    inner.init(new MockProcessorContext<>().getStateStoreContext(), null);
    int[] flushCount = {0};
    BufferedStreamsStore store =
        new BufferedStreamsStore(
            inner,
            write -> {
              flushCount[0]++;
              write.run();
            },
            Integer.MAX_VALUE);
    InMemoryStore model = new InMemoryStore();
    Random random = new Random(1);
    for (int step = 1; step <= 5000; step++) {
      byte[] key = {(byte) random.nextInt(40)};
      byte[] value = random.nextBoolean() ? null : new byte[] {(byte) step};
      store.put(key, value);
      model.put(key, value);
      if (step % 25 == 0) {
        store.flush();
      }
      byte[] fromKey = {(byte) random.nextInt(40)};
      int limit = 1 + random.nextInt(12);
      assertThat(formatEntries(store.scan(fromKey, limit)))
          .isEqualTo(formatEntries(model.scan(fromKey, limit)));
    }
    assertThat(flushCount[0]).isEqualTo(5000 / 25);
  }
}
