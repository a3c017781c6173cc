package dev.sluice.it.support;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.deployment.ChecksumFixtures;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/**
 * Writes, reads and deletes records on the test class's broker, as an operator or another program
 * would.
 */
public final class TopicFixtures {
  /** Above any revision that an instance reaches during a test. */
  private static final AtomicLong NEXT_REVISION = new AtomicLong(1_000_000);

  private TopicFixtures() {}

  public static void writeRecords(
      String topic, int partition, int count, String key, String value, Header... headers) {
    try (KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
      for (int index = 0; index < count; index++) {
        var _ =
            producer.send(
                new ProducerRecord<>(
                    topic,
                    partition,
                    TrafficDriver.toBytes(key),
                    TrafficDriver.toBytes(value),
                    List.of(headers)));
      }
    }
  }

  /** Writes a record with a valid checksum, as an instance or a command does. */
  public static void writeDeploymentRecord(String deployment, String key, String json) {
    String topic = deployment + "-limiter-deployment";
    String topicId = getBroker().describeTopic(topic).topicId().toString();
    writeRecords(
        topic,
        0,
        1,
        key,
        json,
        ChecksumFixtures.createHeader(
            topicId, NEXT_REVISION.addAndGet(1000), key, TrafficDriver.toBytes(json)));
  }

  /**
   * Returns the last record of each key in a single-partition topic, as compaction would retain it.
   */
  public static Map<String, ConsumerRecord<byte[], byte[]>> readLastRecordByKey(String topic) {
    Map<String, ConsumerRecord<byte[], byte[]>> lastByKey = new HashMap<>();
    TopicPartition partition = new TopicPartition(topic, 0);
    try (KafkaConsumer<byte[], byte[]> consumer = getBroker().createConsumer(topic)) {
      long endOffset = consumer.endOffsets(List.of(partition)).get(partition);
      while (consumer.position(partition) < endOffset) {
        consumer
            .poll(Duration.ofMillis(50))
            .forEach(record -> lastByKey.put(new String(record.key(), UTF_8), record));
      }
    }
    return lastByKey;
  }

  /** Advances the log start offset to the end, as retention does. */
  public static void deleteAllRecords(String topic, int partition) {
    awaitResult(
        getBroker()
            .admin
            .deleteRecords(
                Map.of(new TopicPartition(topic, partition), RecordsToDelete.beforeOffset(-1)))
            .all());
  }

  /** Returns the instance's {@code sluice_deleted_unread_records}, or -1 if there is no series. */
  public static long getLossCount(ChildProcess instance, String topic) {
    return Pattern.compile("sluice_deleted_unread_records\\{.*topic=\"" + topic + "\"} (\\S+)")
        .matcher(HttpTestClient.of(instance).sendRequest("/metrics", null).body())
        .results()
        .map(match -> (long) Double.parseDouble(match.group(1)))
        .findFirst()
        .orElse(-1L);
  }
}
