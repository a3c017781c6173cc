package dev.sluice.app.kafka;

import dev.sluice.app.error.SluiceFatalException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads partitions from a consumer's current positions up to fixed end offsets. The caller assigns,
 * positions and closes the consumer. A partition that completes before the others is left paused.
 * Not thread-safe.
 */
public final class TopicRangeReader {
  private static final Duration POLL_TIMEOUT = Duration.ofMillis(100);

  private record OffsetRange(long position, long endOffset) {}

  private final org.apache.kafka.clients.consumer.Consumer<byte[], byte[]> consumer;
  private final Duration progressTimeout;
  private final Map<TopicPartition, OffsetRange> unreadRanges = new HashMap<>();
  private long lastProgressNanos;

  /**
   * Creates a reader that starts at the consumer's current positions.
   *
   * @param endOffsets the exclusive end offset of each partition to read
   * @param progressTimeout the time without an advancing position after which a poll fails
   */
  public TopicRangeReader(
      org.apache.kafka.clients.consumer.Consumer<byte[], byte[]> consumer,
      Map<TopicPartition, Long> endOffsets,
      Duration progressTimeout) {
    this.consumer = consumer;
    this.progressTimeout = progressTimeout;
    endOffsets.forEach((partition, endOffset) ->
        unreadRanges.put(partition, new OffsetRange(consumer.position(partition), endOffset)));
    endOffsets.keySet().forEach(this::updatePosition);
    lastProgressNanos = System.nanoTime();
  }

  public boolean isComplete() {
    return unreadRanges.isEmpty();
  }

  /** Returns the number of unread offsets, which includes transaction markers. */
  public long getRemainingOffsetCount() {
    return unreadRanges.values().stream()
        .mapToLong(range -> range.endOffset() - range.position())
        .sum();
  }

  /** Calls {@link #pollOnce} until every partition has reached its end offset. */
  public void readToEnd(Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
    while (!isComplete()) {
      pollOnce(visitor);
    }
  }

  /**
   * Polls once, and passes each record below its partition's end offset to {@code visitor}.
   *
   * @throws SluiceFatalException if no position has advanced within the progress timeout
   */
  public void pollOnce(Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
    ConsumerRecords<byte[], byte[]> records = consumer.poll(POLL_TIMEOUT);
    for (TopicPartition partition : records.partitions()) {
      for (ConsumerRecord<byte[], byte[]> record : records.records(partition)) {
        OffsetRange range = unreadRanges.get(partition);
        if (range != null && record.offset() < range.endOffset()) {
          visitor.accept(record);
        }
      }
    }
    // An empty poll may have skipped transaction markers or deleted offsets in any partition.
    Set<TopicPartition> candidates =
        records.isEmpty() ? Set.copyOf(unreadRanges.keySet()) : records.partitions();
    candidates.forEach(this::updatePosition);
    if (!isComplete() && System.nanoTime() - lastProgressNanos > progressTimeout.toNanos()) {
      throw new SluiceFatalException(
          "cannot read topic %s: no progress for %d s. Check the leaders of its partitions"
              .formatted(
                  unreadRanges.keySet().iterator().next().topic(), progressTimeout.toSeconds()));
    }
  }

  /** Skips the remaining records of {@code partition}. A visitor may call this method. */
  public void completePartition(TopicPartition partition) {
    if (unreadRanges.remove(partition) != null && !isComplete()) {
      consumer.pause(List.of(partition));
    }
    lastProgressNanos = System.nanoTime();
  }

  private void updatePosition(TopicPartition partition) {
    OffsetRange range = unreadRanges.get(partition);
    if (range == null) {
      return;
    }
    long position = consumer.position(partition);
    if (position >= range.endOffset()) {
      completePartition(partition);
    } else if (position != range.position()) {
      unreadRanges.put(partition, new OffsetRange(position, range.endOffset()));
      lastProgressNanos = System.nanoTime();
    }
  }
}
