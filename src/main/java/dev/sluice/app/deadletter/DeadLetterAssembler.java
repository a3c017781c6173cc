package dev.sluice.app.deadletter;

import dev.sluice.app.kafka.TopicRangeReader;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.internal.streams.record.DeadLetterHeaders;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Reassembles one dead letter that was split into parts. The parts are in order in one partition,
 * and may be interleaved with other producers' records.
 */
final class DeadLetterAssembler {
  /**
   * The maximum offset distance between two parts of a dead letter. It bounds the search for a
   * missing part, and far exceeds any expected gap.
   */
  private static final long MAX_GAP_OFFSETS = 100_000;

  private static final Duration STALL_TIMEOUT = Duration.ofSeconds(30);

  private final ConsumerRecord<byte[], byte[]> firstPart;
  private final int partCount;
  private final long maxBytes;
  private final ByteArrayOutputStream joinedParts = new ByteArrayOutputStream();
  private int nextPartNumber = 1;
  private long searchEndOffset;

  DeadLetterAssembler(ConsumerRecord<byte[], byte[]> firstPart, long maxBytes) {
    this.firstPart = firstPart;
    this.maxBytes = maxBytes;
    partCount = DeadLetterHeaders.parsePartCount(firstPart.headers());
    searchEndOffset = firstPart.offset() + MAX_GAP_OFFSETS;
  }

  /**
   * Reads the parts below {@code endOffset}, and returns the dead letter as a single record.
   *
   * @throws IllegalArgumentException if a part is missing, or the parts do not decode to an event
   */
  DeadLetterHeaders.DeadLetterRecord assembleParts(TopicRecordClient recordClient, long endOffset) {
    TopicPartition partition = new TopicPartition(firstPart.topic(), firstPart.partition());
    try (KafkaConsumer<byte[], byte[]> consumer =
        recordClient.createConsumer(RedriveService.SINGLE_RECORD_POLLS)) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, firstPart.offset());
      TopicRangeReader reader =
          new TopicRangeReader(consumer, Map.of(partition, endOffset), STALL_TIMEOUT);
      while (nextPartNumber <= partCount) {
        if (reader.isComplete() || consumer.position(partition) >= searchEndOffset) {
          throw new IllegalArgumentException("its part " + nextPartNumber + " is missing");
        }
        reader.pollOnce(this::appendIfNextPart);
      }
    }
    return DeadLetterHeaders.decodeParts(joinedParts.toByteArray(), firstPart.headers());
  }

  private void appendIfNextPart(ConsumerRecord<byte[], byte[]> record) {
    if (nextPartNumber > partCount
        || record.offset() >= searchEndOffset
        || record.value() == null
        || !DeadLetterHeaders.isPartOf(record.headers(), firstPart.headers(), nextPartNumber)) {
      return;
    }
    if ((long) joinedParts.size() + record.value().length > maxBytes) {
      throw new IllegalArgumentException("its parts exceed " + maxBytes + " bytes");
    }
    joinedParts.writeBytes(record.value());
    nextPartNumber++;
    searchEndOffset = record.offset() + 1 + MAX_GAP_OFFSETS;
  }
}
