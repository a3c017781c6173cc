package dev.sluice.faults.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * An event whose payload is derived from its fields, so that millions can be verified without
 * storing them.
 *
 * @param sequenceNumber the zero-based index among the tenant's events in that input partition
 */
public record LoadEvent(
    int tenant, int partition, int sequenceNumber, long sentAtMs, int sizeBytes) {
  static final String SUBKEY_HEADER = "endpoint";

  private static final String SEQUENCE_HEADER = "number";
  private static final int FIELD_BYTES = 24;

  public static LoadEvent decode(byte[] value) {
    ByteBuffer buffer = ByteBuffer.wrap(value);
    return new LoadEvent(
        buffer.getInt(), buffer.getInt(), buffer.getInt(), buffer.getLong(), buffer.getInt());
  }

  ProducerRecord<byte[], byte[]> toRecord(String topic) {
    byte[] value = new byte[Math.max(FIELD_BYTES, sizeBytes)];
    new SplittableRandom(sentAtMs * 31 + sequenceNumber * 1009L + tenant).nextBytes(value);
    ByteBuffer.wrap(value)
        .putInt(tenant)
        .putInt(partition)
        .putInt(sequenceNumber)
        .putLong(sentAtMs)
        .putInt(sizeBytes);
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(
            topic, partition, TenantProfile.getName(tenant).getBytes(UTF_8), value);
    record.headers().add(SEQUENCE_HEADER, Integer.toString(sequenceNumber).getBytes(UTF_8));
    record.headers().add(SUBKEY_HEADER, Integer.toString(partition).getBytes(UTF_8));
    return record;
  }

  boolean matchesRecord(ConsumerRecord<byte[], byte[]> record) {
    ProducerRecord<byte[], byte[]> expectedRecord = toRecord(record.topic());
    return Arrays.equals(expectedRecord.key(), record.key())
        && Arrays.equals(expectedRecord.value(), record.value())
        && expectedRecord
            .headers()
            .lastHeader(SEQUENCE_HEADER)
            .equals(record.headers().lastHeader(SEQUENCE_HEADER));
  }
}
