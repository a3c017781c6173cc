package dev.sluice.streams;

import java.util.List;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Records for one partition, which pass through Kafka Streams as the header of one record. The
 * producer must send the entries in place of that record. See {@code Sluice.batched}.
 */
public final class OutputBatch implements Header {
  private static final String HEADER_NAME = "sluice-output-batch";

  private final List<Entry> entries;
  private boolean isTaken;

  /** Creates a batch of at least one record, in the order in which they must be sent. */
  public OutputBatch(List<Entry> entries) {
    this.entries = entries;
  }

  /**
   * One record of the batch.
   *
   * @param key the serialized key
   * @param value the serialized value
   * @param timestampMs the record's timestamp
   * @param headers the record's headers
   */
  public record Entry(
      byte @Nullable [] key, byte @Nullable [] value, long timestampMs, Headers headers) {}

  /** Returns the entries to the producer, which must send them, and may then clear the list. */
  public List<Entry> takeEntries() {
    isTaken = true;
    return entries;
  }

  /**
   * Returns whether the producer has called {@link #takeEntries}. If not, the limiter fails its
   * task.
   */
  public boolean isTaken() {
    return isTaken;
  }

  /**
   * Returns the batch that a record's {@code headers} carry, or null for an ordinary record.
   *
   * @throws IllegalStateException if they carry an {@link InputBatch}, whose records would be lost
   */
  public static @Nullable OutputBatch find(Headers headers) {
    InputBatch inputBatch = InputBatch.find(headers);
    if (inputBatch != null) {
      throw new IllegalStateException(
          "an InputBatch of topic %s has reached the producer. Batch only the topics that a batched limiter reads"
              .formatted(inputBatch.records().getFirst().topic()));
    }
    return headers.lastHeader(HEADER_NAME) instanceof OutputBatch batch ? batch : null;
  }

  @Override
  public String key() {
    return HEADER_NAME;
  }

  /** Returns null, because the batch is never serialized. */
  @Override
  public byte @Nullable [] value() {
    return null;
  }
}
