package dev.sluice.benchmark.baseline;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.StreamsConfig;

/**
 * A consume-transform-produce loop around a {@link BatchLimiter}. It sends excess events to the
 * retry topic.
 */
final class TransactionalConsumerLoop {
  /** Kafka Streams' default for both the exactly-once commit interval and {@code linger.ms}. */
  private static final int COMMIT_INTERVAL_MS = 100;

  /** Decides, for each event of one poll, whether it is within its tenant's limit. */
  interface BatchLimiter {
    boolean[] tryConsume(List<ConsumerRecord<byte[], byte[]>> events);
  }

  private TransactionalConsumerLoop() {}

  @SuppressWarnings("FutureReturnValueIgnored") // A failed send fails the commit.
  static void run(JobConfig job, Properties streamsConfig, BatchLimiter limiter) {
    Duration pollTimeout =
        Duration.ofMillis((Integer) streamsConfig.get(StreamsConfig.POLL_MS_CONFIG));
    try (KafkaConsumer<byte[], byte[]> consumer = createConsumer(job, streamsConfig);
        KafkaProducer<byte[], byte[]> producer = createProducer(job, streamsConfig)) {
      producer.initTransactions();
      consumer.subscribe(List.of(job.getInputTopic()));
      Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
      String outputTopic = job.getOutputTopic();
      String retryTopic = job.getRetryTopic();
      long lastCommitMs = 0;
      while (true) {
        ConsumerRecords<byte[], byte[]> records = consumer.poll(pollTimeout);
        if (!records.isEmpty()) {
          if (offsets.isEmpty()) {
            producer.beginTransaction();
          }
          offsets.putAll(records.nextOffsets());
          List<ConsumerRecord<byte[], byte[]>> events = new ArrayList<>(records.count());
          records.forEach(events::add);
          boolean[] allowed = limiter.tryConsume(events);
          for (int i = 0; i < allowed.length; i++) {
            ConsumerRecord<byte[], byte[]> event = events.get(i);
            producer.send(
                new ProducerRecord<>(
                    allowed[i] ? outputTopic : retryTopic,
                    event.partition(),
                    event.timestamp(),
                    event.key(),
                    event.value(),
                    event.headers()));
          }
        }
        if (!offsets.isEmpty() && System.currentTimeMillis() - lastCommitMs >= COMMIT_INTERVAL_MS) {
          lastCommitMs = System.currentTimeMillis();
          producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
          producer.commitTransaction();
          offsets = new HashMap<>();
        }
      }
    }
  }

  private static KafkaConsumer<byte[], byte[]> createConsumer(
      JobConfig job, Properties streamsConfig) {
    Map<String, Object> clientConfig =
        extractClientConfig(streamsConfig, StreamsConfig.CONSUMER_PREFIX);
    clientConfig.put(ConsumerConfig.GROUP_ID_CONFIG, job.id());
    clientConfig.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    clientConfig.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    clientConfig.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
    return new KafkaConsumer<>(
        clientConfig, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  private static KafkaProducer<byte[], byte[]> createProducer(
      JobConfig job, Properties streamsConfig) {
    Map<String, Object> clientConfig =
        extractClientConfig(streamsConfig, StreamsConfig.PRODUCER_PREFIX);
    clientConfig.put(ProducerConfig.TRANSACTIONAL_ID_CONFIG, job.id());
    clientConfig.putIfAbsent(ProducerConfig.LINGER_MS_CONFIG, COMMIT_INTERVAL_MS);
    return new KafkaProducer<>(clientConfig, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /**
   * Returns the Streams config with {@code prefix} stripped from matching keys, which override
   * unprefixed keys. A client ignores unknown keys.
   */
  private static Map<String, Object> extractClientConfig(Properties streamsConfig, String prefix) {
    Map<String, Object> clientConfig = Utils.propsToMap(streamsConfig);
    clientConfig.putAll(Utils.entriesWithPrefix(clientConfig, prefix));
    return clientConfig;
  }
}
