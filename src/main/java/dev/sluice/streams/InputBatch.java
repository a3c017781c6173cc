package dev.sluice.streams;

import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive records of one partition, which pass through Kafka Streams as the header of one
 * record. See {@code Sluice.batched}. A limiter recognizes the header by its class, so a producer
 * cannot forge it.
 *
 * @param records at least one record, in offset order
 * @param isLagging whether more input is ready to be consumed. The limiter then defers its retry
 *     records
 */
public record InputBatch(List<ConsumerRecord<byte[], byte[]>> records, boolean isLagging)
    implements Header {
  private static final String HEADER_NAME = "sluice-input-batch";

  /** Returns the batch that a record's {@code headers} carry, or null for an ordinary record. */
  public static @Nullable InputBatch find(Headers headers) {
    return headers.lastHeader(HEADER_NAME) instanceof InputBatch batch ? batch : null;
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
