package dev.sluice.it.support;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;

/**
 * Writes arbitrary records to the test class's broker, and reads committed records from the given
 * topics.
 */
public final class TopicClient implements AutoCloseable {
  private final KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of());
  private final KafkaConsumer<byte[], byte[]> consumer;

  public TopicClient(String... topicsToRead) {
    consumer = getBroker().createConsumer(topicsToRead);
  }

  /**
   * Sends a record and waits for the acknowledgement. {@code headers} alternates names and values.
   */
  public RecordMetadata sendRecord(
      String topic, int partition, String key, String value, String... headers) {
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(topic, partition, toBytes(key), toBytes(value));
    for (int i = 0; i < headers.length; i += 2) {
      record.headers().add(headers[i], toBytes(headers[i + 1]));
    }
    return sendRecord(record);
  }

  public RecordMetadata sendRecord(ProducerRecord<byte[], byte[]> record) {
    try {
      return producer.send(record).get();
    } catch (InterruptedException | ExecutionException e) {
      throw new AssertionError("cannot write to " + record.topic(), e);
    }
  }

  /** Writes a delivered record to the retry topic with its headers, as a consumer would. */
  public void sendBack(
      String retryTopic, ConsumerRecord<byte[], byte[]> deliveredRecord, String retryAfter) {
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(
            retryTopic,
            null,
            deliveredRecord.key(),
            deliveredRecord.value(),
            List.of(deliveredRecord.headers().toArray()));
    record.headers().add("retry-after", toBytes(retryAfter));
    sendRecord(record);
  }

  /** Waits for the next {@code count} records, and fails if there are more. */
  public List<ConsumerRecord<byte[], byte[]>> readRecords(int count) {
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    Waits.waitUntil(
        count + " records",
        () -> {
          consumer.poll(Duration.ofMillis(20)).forEach(records::add);
          return records.size() >= count;
        });
    assertThat(records).hasSize(count);
    return records;
  }

  public ConsumerRecord<byte[], byte[]> readRecord() {
    return readRecords(1).getFirst();
  }

  public void assertNoMoreRecords() {
    assertThat(consumer.poll(Duration.ofSeconds(2))).isEmpty();
  }

  /** Returns the record's topic and value, separated by a space. */
  public static String describeRecord(ConsumerRecord<byte[], byte[]> record) {
    return record.topic() + " " + new String(record.value(), UTF_8);
  }

  @Override
  public void close() {
    producer.close();
    consumer.close();
  }
}
