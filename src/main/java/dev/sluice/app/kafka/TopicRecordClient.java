package dev.sluice.app.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.tempfiles.NativeLibraries;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.streams.StreamsConfig;

/** Reads and writes records outside Kafka Streams, with a short-lived client for each call. */
public final class TopicRecordClient {
  public static final int MAX_WRITE_BYTES = 16 << 20;
  private static final int WRITE_TIMEOUT_MS = 30_000;
  private static final Duration READ_PROGRESS_TIMEOUT = Duration.ofSeconds(60);
  private static final Duration SCAN_TIMEOUT = Duration.ofSeconds(3);

  private final KafkaSettings settings;

  public TopicRecordClient(KafkaSettings settings) {
    this.settings = settings;
    NativeLibraries.loadCodecs();
  }

  public KafkaSettings getSettings() {
    return settings;
  }

  /** Visits the committed records of {@code topic}, up to its current last stable offsets. */
  public void readToEnd(TopicInfo topic, Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
    readToEnd(topic, Map.of(), visitor);
  }

  /**
   * Visits the committed records from {@code startOffsets} up to the current last stable offsets. A
   * partition without a start offset is read from its beginning.
   */
  public void readToEnd(
      TopicInfo topic,
      Map<TopicPartition, OffsetAndMetadata> startOffsets,
      Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
    List<TopicPartition> partitions = topic.listPartitions();
    try (KafkaConsumer<byte[], byte[]> consumer = createConsumer(Map.of())) {
      consumer.assign(partitions);
      partitions.stream()
          .filter(partition -> startOffsets.get(partition) != null)
          .forEach(partition -> consumer.seek(partition, startOffsets.get(partition)));
      new TopicRangeReader(consumer, consumer.endOffsets(partitions), READ_PROGRESS_TIMEOUT)
          .readToEnd(visitor);
    }
  }

  /** Visits a range of one partition. An open transaction does not block the read. */
  public void readUncommitted(
      TopicPartition partition,
      long fromOffset,
      long endOffset,
      Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
    try (KafkaConsumer<byte[], byte[]> consumer =
        createConsumer(
            Map.of(
                ConsumerConfig.ISOLATION_LEVEL_CONFIG,
                "read_uncommitted",
                // The range exists already, so only the prefetch after its end would wait.
                ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG,
                0))) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, fromOffset);
      new TopicRangeReader(consumer, Map.of(partition, endOffset), READ_PROGRESS_TIMEOUT)
          .readToEnd(visitor);
    }
  }

  /**
   * Advances each of {@code fromOffsets} past transaction markers and aborted records, to the next
   * committed record or to its end offset. An offset that is out of range is returned unchanged. If
   * a scan exceeds {@link #SCAN_TIMEOUT}, its offset is advanced only partly.
   */
  public Map<TopicPartition, Long> skipToNextCommittedRecords(
      Map<TopicPartition, Long> fromOffsets, Map<TopicPartition, Long> endOffsets) {
    Map<TopicPartition, Long> offsets = new HashMap<>(fromOffsets);
    if (offsets.isEmpty()) {
      return offsets;
    }
    try (KafkaConsumer<byte[], byte[]> consumer =
        createConsumer(
            Map.of(
                ConsumerConfig.AUTO_OFFSET_RESET_CONFIG,
                "none",
                ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG,
                64 << 10))) {
      consumer.assign(fromOffsets.keySet());
      fromOffsets.forEach(consumer::seek);
      long deadlineNanos = System.nanoTime() + SCAN_TIMEOUT.toNanos();
      while (consumer.paused().size() < offsets.size() && System.nanoTime() - deadlineNanos < 0) {
        try {
          ConsumerRecords<byte[], byte[]> records = consumer.poll(Duration.ofMillis(20));
          Set<TopicPartition> activePartitions = new HashSet<>(offsets.keySet());
          activePartitions.removeAll(consumer.paused());
          for (TopicPartition partition : activePartitions) {
            List<ConsumerRecord<byte[], byte[]>> partitionRecords = records.records(partition);
            long offset =
                partitionRecords.isEmpty()
                    ? consumer.position(partition)
                    : partitionRecords.getFirst().offset();
            offsets.put(partition, offset);
            if (!partitionRecords.isEmpty() || offset >= endOffsets.getOrDefault(partition, 0L)) {
              consumer.pause(List.of(partition));
            }
          }
        } catch (OffsetOutOfRangeException e) {
          consumer.pause(e.partitions());
        }
      }
    }
    return offsets;
  }

  /** Creates a read-committed consumer without a group, which resets to the earliest offset. */
  public KafkaConsumer<byte[], byte[]> createConsumer(Map<String, Object> overrides) {
    Map<String, Object> consumerSettings =
        settings.getClientSettings(StreamsConfig.CONSUMER_PREFIX);
    consumerSettings.keySet().removeIf(name -> name.startsWith("group."));
    consumerSettings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    consumerSettings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
    consumerSettings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    // Keeps fetches short, because closing the consumer blocks until its last fetch returns.
    consumerSettings.put(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, 10);
    consumerSettings.putAll(overrides);
    return new BoundedConsumer(consumerSettings);
  }

  /** Creates a producer with short timeouts, so that a failure reaches a waiting caller. */
  public KafkaProducer<byte[], byte[]> createProducer(Map<String, Object> overrides) {
    Map<String, Object> producerSettings =
        settings.getClientSettings(StreamsConfig.PRODUCER_PREFIX);
    producerSettings.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, WRITE_TIMEOUT_MS);
    producerSettings.put(ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG, WRITE_TIMEOUT_MS - 1000);
    producerSettings.put(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, WRITE_TIMEOUT_MS);
    producerSettings.put(ProducerConfig.LINGER_MS_CONFIG, 5);
    producerSettings.put(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, MAX_WRITE_BYTES);
    producerSettings.put(ProducerConfig.BUFFER_MEMORY_CONFIG, 2L * MAX_WRITE_BYTES);
    producerSettings.putAll(overrides);
    return new KafkaProducer<>(
        producerSettings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Sends the records, waits until all are acknowledged, and returns their metadata in order. */
  public List<RecordMetadata> writeAll(List<ProducerRecord<byte[], byte[]>> records) {
    try (KafkaProducer<byte[], byte[]> producer = createProducer(Map.of())) {
      List<Future<RecordMetadata>> results = records.stream().map(producer::send).toList();
      return IntStream.range(0, results.size())
          .mapToObj(index -> awaitWrite(results.get(index), records.get(index).topic()))
          .toList();
    }
  }

  private static RecordMetadata awaitWrite(Future<RecordMetadata> result, String topic) {
    try {
      return result.get();
    } catch (ExecutionException e) {
      throw new KafkaException("cannot write to topic " + topic, e.getCause());
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
  }

  /** Writes a record to partition 0, and then a tombstone for each of {@code obsoleteKeys}. */
  public void writeRecordAndTombstones(
      String topic, String key, byte[] value, List<String> obsoleteKeys) {
    try (KafkaProducer<byte[], byte[]> producer = createProducer(Map.of())) {
      awaitWrite(producer.send(new ProducerRecord<>(topic, 0, key.getBytes(UTF_8), value)), topic);
      obsoleteKeys.forEach(obsoleteKey -> {
        // The send result is ignored, because the next write retries a failed tombstone.
        var _ = producer.send(new ProducerRecord<>(topic, 0, obsoleteKey.getBytes(UTF_8), null));
      });
    }
  }
}
