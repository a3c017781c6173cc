package dev.sluice.app.runtime.client;

import dev.sluice.app.kafka.BoundedConsumer;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the changelogs, and verifies that the last record of each local store has not been aborted.
 * If it has, Kafka Streams deletes the task's local state and restores all of it.
 *
 * <p>A transactional store keeps its state after a failure, and trusts each acknowledged commit.
 * But a broker can lose a commit's markers (KAFKA-20734), and the producer's next abort then also
 * aborts that transaction. The store would skip the events that it had released, and queue again
 * those that it had read.
 */
final class RestoreConsumer extends BoundedConsumer {
  private static final Logger LOG = LoggerFactory.getLogger(RestoreConsumer.class);
  private static final Duration COMPACTION_CHECK_TIMEOUT = Duration.ofSeconds(10);

  private final Map<String, Object> uncommittedReadSettings;

  /** The offset of each local store's last record, until a poll has passed it. */
  private final Map<TopicPartition, Long> unverifiedOffsets = new HashMap<>();

  RestoreConsumer(Map<String, Object> settings) {
    super(settings);
    uncommittedReadSettings = new HashMap<>(settings);
    uncommittedReadSettings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_uncommitted");
    uncommittedReadSettings.computeIfPresent(
        ConsumerConfig.CLIENT_ID_CONFIG, (_, clientId) -> clientId + "-uncommitted");
  }

  /** Streams passes the offset after the last record of a local store. */
  @Override
  public void seek(TopicPartition partition, long offset) {
    super.seek(partition, offset - 1);
    unverifiedOffsets.put(partition, offset - 1);
  }

  @Override
  public void seekToBeginning(Collection<TopicPartition> partitions) {
    super.seekToBeginning(partitions);
    partitions.forEach(unverifiedOffsets::remove);
  }

  /**
   * Excludes the record that is read again. A task then starts even if that record's commit marker
   * is missing, and its next commit ends the hanging transaction.
   */
  @Override
  public long position(TopicPartition partition) {
    Long unverifiedOffset = unverifiedOffsets.get(partition);
    return unverifiedOffset == null ? super.position(partition) : unverifiedOffset + 1;
  }

  @Override
  public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
    ConsumerRecords<byte[], byte[]> polled = super.poll(timeout);
    Map<TopicPartition, Long> skippedOffsets = new HashMap<>(unverifiedOffsets);
    skippedOffsets
        .entrySet()
        .removeIf(entry -> !hasSkipped(polled, entry.getKey(), entry.getValue()));
    if (!skippedOffsets.isEmpty()) {
      requireCompacted(skippedOffsets, polled);
      skippedOffsets.keySet().forEach(unverifiedOffsets::remove);
    }
    Map<TopicPartition, List<ConsumerRecord<byte[], byte[]>>> newRecords = new HashMap<>();
    for (TopicPartition partition : polled.partitions()) {
      List<ConsumerRecord<byte[], byte[]>> records = polled.records(partition);
      int repeatedCount = unverifiedOffsets.remove(partition) == null ? 0 : 1;
      newRecords.put(partition, records.subList(repeatedCount, records.size()));
    }
    return new ConsumerRecords<>(newRecords, polled.nextOffsets());
  }

  /**
   * Throws unless compaction has removed each skipped record. It first rewinds {@code polled}, so
   * that the other tasks miss no record.
   */
  private void requireCompacted(
      Map<TopicPartition, Long> skippedOffsets, ConsumerRecords<byte[], byte[]> polled) {
    Map<TopicPartition, Long> abortedOffsets = new HashMap<>();
    try (BoundedConsumer consumer = new BoundedConsumer(uncommittedReadSettings)) {
      skippedOffsets.forEach((partition, offset) -> {
        consumer.assign(List.of(partition));
        consumer.seek(partition, offset);
        // A timeout counts as an abort, because an unnecessary restore loses nothing.
        if (!hasSkipped(consumer.poll(COMPACTION_CHECK_TIMEOUT), partition, offset)) {
          abortedOffsets.put(partition, offset);
        }
      });
    }
    if (abortedOffsets.isEmpty()) {
      return;
    }
    for (TopicPartition partition : polled.partitions()) {
      super.seek(partition, polled.records(partition).getFirst().offset());
    }
    skippedOffsets.forEach(super::seek);
    String message = "local state contains the uncommitted changelog records " + abortedOffsets;
    LOG.warn("Restoring from the start of the changelog, because {}", message);
    throw new OffsetOutOfRangeException(message, abortedOffsets);
  }

  /** Returns whether a poll from {@code offset} has passed it without returning its record. */
  private static boolean hasSkipped(
      ConsumerRecords<byte[], byte[]> polled, TopicPartition partition, long offset) {
    List<ConsumerRecord<byte[], byte[]>> records = polled.records(partition);
    if (!records.isEmpty()) {
      return records.getFirst().offset() > offset;
    }
    OffsetAndMetadata nextOffset = polled.nextOffsets().get(partition);
    return nextOffset != null && nextOffset.offset() > offset;
  }
}
