package dev.sluice.app.kafka;

import java.nio.ByteBuffer;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the decompressed bytes that one poll returns. The consumer bounds only compressed bytes
 * and the record count, so one small fetch can decompress to more than the heap. One instance
 * deserializes both the keys and the values of a consumer. Kafka calls no deserializer for a record
 * with neither, so the headers of such a record are not counted.
 *
 * <p>When a deserializer throws after a poll's first record, the consumer returns the records that
 * it has, and starts the next poll with the record that failed. {@code CompressedRecordsIT} fails
 * if that changes.
 */
final class PollBudgetDeserializer implements Deserializer<byte[]> {
  static final long BUDGET_BYTES = Math.min(16L << 20, Runtime.getRuntime().maxMemory() / 24);

  /** The approximate heap size of an empty header's objects. */
  static final int HEADER_OVERHEAD_BYTES = 96;

  private long decompressedBytes;
  private boolean isFirstRecord;

  /**
   * The headers of the record that is being deserialized. They identify the record, because its key
   * and its value arrive with the same instance.
   */
  private @Nullable Headers currentHeaders;

  /**
   * Resets the byte count, and drops the reference to the last record's buffer. The consumer must
   * call this after each poll.
   */
  void resetBudget() {
    decompressedBytes = 0;
    currentHeaders = null;
  }

  @Override
  public byte[] deserialize(String topic, byte[] data) {
    return data;
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // Different records can have equal headers.
  public byte[] deserialize(String topic, Headers headers, ByteBuffer data) {
    if (headers != currentHeaders) {
      isFirstRecord = currentHeaders == null;
      currentHeaders = headers;
      for (Header header : headers.toArray()) {
        decompressedBytes += HEADER_OVERHEAD_BYTES + header.key().length();
        decompressedBytes += header.value() == null ? 0 : header.value().length;
      }
    }
    // The data is counted before it is copied, so a large record gets a poll of its own.
    decompressedBytes += data.remaining();
    if (!isFirstRecord && decompressedBytes > BUDGET_BYTES) {
      throw new SerializationException(
          "this poll has reached " + decompressedBytes + " decompressed bytes");
    }
    return Utils.toArray(data);
  }
}
