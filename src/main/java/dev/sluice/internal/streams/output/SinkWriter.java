package dev.sluice.internal.streams.output;

import dev.sluice.internal.streams.record.TargetTopic;
import dev.sluice.streams.OutputBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;

/**
 * Forwards records to a sink, in order. For a batched limiter it combines consecutive records with
 * the same topic and partition into an {@link OutputBatch}, which {@link #flush} forwards at the
 * latest.
 */
final class SinkWriter {
  // These bounds keep a batch in the CPU cache until the producer has copied it.
  private static final int MAX_BATCH_RECORDS = 500;
  private static final int MAX_BATCH_BYTES = 256 << 10;

  private final boolean isBatched;
  private final Consumer<Record<RoutingKey, byte @Nullable []>> sink;
  private List<OutputBatch.Entry> entries = new ArrayList<>();
  private String batchTopic = "";
  private int batchPartition;
  private long batchBytes;

  SinkWriter(boolean isBatched, Consumer<Record<RoutingKey, byte @Nullable []>> sink) {
    this.isBatched = isBatched;
    this.sink = sink;
  }

  void write(
      TargetTopic topic,
      int partition,
      byte @Nullable [] key,
      byte @Nullable [] value,
      long timestampMs,
      Headers headers) {
    if (!isBatched) {
      sink.accept(
          new Record<>(
              new RoutingKey(topic.getName(), partition, key), value, timestampMs, headers));
      return;
    }
    if (partition != batchPartition || !topic.getName().equals(batchTopic)) {
      flush();
      batchTopic = topic.getName();
      batchPartition = partition;
    }
    entries.add(new OutputBatch.Entry(key, value, timestampMs, headers));
    batchBytes += (key == null ? 0L : key.length) + (value == null ? 0L : value.length);
    if (entries.size() >= MAX_BATCH_RECORDS || batchBytes >= MAX_BATCH_BYTES) {
      flush();
    }
  }

  void flush() {
    if (entries.isEmpty()) {
      return;
    }
    OutputBatch batch = new OutputBatch(entries);
    long timestampMs = entries.getLast().timestampMs();
    entries = new ArrayList<>(entries.size());
    batchBytes = 0;
    sink.accept(
        new Record<>(
            new RoutingKey(batchTopic, batchPartition, null),
            null,
            timestampMs,
            new RecordHeaders().add(batch)));
    if (!batch.isTaken()) {
      throw new IllegalStateException(
          "the producer has not sent an OutputBatch for topic %s. Sluice.batched needs a KafkaClientSupplier whose producer calls OutputBatch.takeEntries"
              .formatted(batchTopic));
    }
  }
}
