package dev.sluice.app.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.TopicRangeReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.streams.StreamsConfig;

/**
 * A {@code read_committed} consumer that counts the records in the demo's topics and checks their
 * order, independently of Sluice's own metrics. Not thread-safe.
 */
final class VerifyingConsumer implements AutoCloseable {
  private static final Duration POLL_TIMEOUT = Duration.ofMillis(100);
  private static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(10);

  private final TopicNames topics;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<String, TenantCounters> countersByTenant = new LinkedHashMap<>();
  private final String outputTopic;
  private final String policiesTopic;
  private long releasedCount;
  private boolean hasLiveChanges;

  /** Starts consuming at the current end offsets. */
  VerifyingConsumer(Configuration config) {
    topics = config.topics();
    policiesTopic = PolicyTopicStore.getTopicName(config.name());
    LoadGenerator.PROFILES.forEach(
        profile -> countersByTenant.put(profile.tenant(), new TenantCounters()));
    Map<String, Object> settings = config.kafka().getClientSettings(StreamsConfig.CONSUMER_PREFIX);
    settings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    settings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    settings.put(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, (int) POLL_TIMEOUT.toMillis());
    consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    String input = topics.inputs().getFirst();
    outputTopic = topics.resolveOutput(input);
    List<TopicPartition> partitions = new ArrayList<>();
    for (String topic :
        List.of(input, outputTopic, topics.retry(), topics.deadLetter(), policiesTopic)) {
      List<PartitionInfo> partitionInfos = consumer.partitionsFor(topic, CATCH_UP_TIMEOUT);
      if (partitionInfos.isEmpty()) {
        throw new SluiceFatalException(
            "topic " + topic + " does not exist. Start Sluice with the demo's configuration first");
      }
      partitionInfos.forEach(info -> partitions.add(new TopicPartition(topic, info.partition())));
    }
    consumer.assign(partitions);
    consumer.endOffsets(partitions).forEach(consumer::seek);
  }

  long getReleasedCount() {
    return releasedCount;
  }

  /** Returns whether the policies topic has received a record, from the console or a command. */
  boolean hasLiveChanges() {
    return hasLiveChanges;
  }

  Map<String, TenantCounters> getCountersByTenant() {
    return countersByTenant;
  }

  void pollRecords() {
    consumer.poll(POLL_TIMEOUT).forEach(this::countRecord);
  }

  private void countRecord(ConsumerRecord<byte[], byte[]> record) {
    releasedCount += record.topic().equals(outputTopic) ? 1 : 0;
    hasLiveChanges |= record.topic().equals(policiesTopic);
    TenantCounters counters =
        record.key() == null ? null : countersByTenant.get(new String(record.key(), UTF_8));
    if (counters == null) {
      return;
    }
    if (record.topic().equals(topics.retry())) {
      counters.retriedCount++;
    } else if (record.topic().equals(topics.deadLetter())) {
      counters.deadLetteredCount++;
    } else if (topics.inputs().contains(record.topic())) {
      counters.offeredCount++;
    } else {
      // The delay is end to end, from producer to this consumer, so it includes input lag.
      counters.recordRelease(
          Long.parseLong(new String(record.value(), UTF_8)),
          System.currentTimeMillis() - record.timestamp());
    }
  }

  /** Consumes up to the current last stable offsets. */
  void readToEnd() {
    Map<TopicPartition, Long> endOffsets =
        consumer.endOffsets(consumer.assignment(), CATCH_UP_TIMEOUT);
    new TopicRangeReader(consumer, endOffsets, CATCH_UP_TIMEOUT).readToEnd(this::countRecord);
  }

  @Override
  public void close() {
    consumer.close();
  }
}
