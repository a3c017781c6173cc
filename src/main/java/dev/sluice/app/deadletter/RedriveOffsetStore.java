package dev.sluice.app.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRangeReader;
import dev.sluice.app.kafka.TopicRecordClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Stores each {@link RedriveOffsetCommit} on both the policies topic and the deployment topic, so
 * that deleting either topic loses no commit. Every deployment has both topics, and the ACLs to
 * write to them. Not thread-safe.
 */
final class RedriveOffsetStore {
  private static final Duration READ_TIMEOUT = Duration.ofSeconds(20);

  /**
   * The key suffix of an offset commit that a repair copies from the other topic. The copy is
   * written outside any transaction, so under the original key it could replace a newer commit.
   */
  private static final String COPY_SUFFIX = "/copy";

  private final AdminFacade admin;
  private final TopicRecordClient recordClient;
  private final List<String> topicNames;
  private final String deadLetterTopicName;
  private final Map<String, RedriveOffsetTopic> topicsByName = new HashMap<>();

  RedriveOffsetStore(Configuration config, AdminFacade admin) {
    this.admin = admin;
    recordClient = new TopicRecordClient(config.kafka());
    topicNames =
        List.of(
            PolicyTopicStore.getTopicName(config.name()),
            config.name() + TopicNames.DEPLOYMENT_TOPIC_SUFFIX);
    deadLetterTopicName = config.topics().deadLetter();
  }

  List<String> getTopicNames() {
    return topicNames;
  }

  /** Copies the commits that either topic lacks, and deletes invalid commits. */
  void repairTopics() {
    readTopics();
    if (!topicsByName.values().stream().allMatch(RedriveOffsetTopic::isEmpty)) {
      admin
          .describeTopic(deadLetterTopicName)
          .ifPresent(deadLetterTopic -> mergeOffsetCommits(deadLetterTopic, true));
    }
  }

  /**
   * Reads the committed redrive offsets. If {@code shouldRepair} is true, it also repairs the
   * topics as {@link #repairTopics} does.
   */
  RedriveOffsets loadOffsets(TopicInfo deadLetterTopic, boolean shouldRepair) {
    readTopics();
    if (topicsByName.isEmpty()) {
      throw RequestRejectedException.notFound(
          "topics " + String.join(" and ", topicNames) + " do not exist");
    }
    return mergeOffsetCommits(deadLetterTopic, shouldRepair);
  }

  /**
   * Creates one record with {@code offsetCommit} for each topic that {@link #loadOffsets} found.
   */
  List<ProducerRecord<byte[], byte[]>> createRecords(RedriveOffsetCommit offsetCommit) {
    return topicsByName.keySet().stream()
        .map(topic -> createRecord(topic, offsetCommit.getKey(), offsetCommit.encodeValue()))
        .toList();
  }

  private RedriveOffsets mergeOffsetCommits(TopicInfo deadLetterTopic, boolean shouldRepair) {
    Map<TopicPartition, Long> endOffsetsByPartition =
        admin.fetchEndOffsets(List.of(deadLetterTopic), IsolationLevel.READ_UNCOMMITTED);
    List<Long> endOffsets =
        deadLetterTopic.listPartitions().stream()
            .map(partition -> requireNonNull(endOffsetsByPartition.get(partition)))
            .toList();
    List<ProducerRecord<byte[], byte[]>> repairRecords = new ArrayList<>();
    Map<String, Map<String, RedriveOffsetCommit>> commitsByTopic = new HashMap<>();
    Map<String, RedriveOffsetCommit> mergedCommits = new HashMap<>();
    topicsByName.forEach((name, topic) -> {
      Map<String, RedriveOffsetCommit> offsetCommits =
          topic.collectOffsetCommits(
              deadLetterTopic.id(),
              endOffsets,
              key -> repairRecords.add(createRecord(name, key, null)));
      commitsByTopic.put(name, offsetCommits);
      offsetCommits.forEach((key, offsetCommit) ->
          mergedCommits.merge(key, offsetCommit, RedriveOffsetCommit::mergeWith));
    });
    commitsByTopic.forEach((name, offsetCommits) ->
        mergedCommits.forEach((key, offsetCommit) -> {
          if (!offsetCommit.equals(offsetCommits.get(key))) {
            repairRecords.add(createRecord(name, key + COPY_SUFFIX, offsetCommit.encodeValue()));
          }
        }));
    if (shouldRepair && !repairRecords.isEmpty()) {
      try (KafkaProducer<byte[], byte[]> producer = recordClient.createProducer(Map.of())) {
        for (ProducerRecord<byte[], byte[]> record : repairRecords) {
          // The send result is ignored, because the next repair detects and retries a failed write.
          var _ = producer.send(record);
        }
      }
    }
    return new RedriveOffsets(deadLetterTopic.id(), mergedCommits.values());
  }

  private static ProducerRecord<byte[], byte[]> createRecord(
      String topic, String key, byte @Nullable [] value) {
    return new ProducerRecord<>(topic, 0, key.getBytes(UTF_8), value);
  }

  private void readTopics() {
    Map<String, TopicInfo> existingTopics =
        admin.describeTopics(topicNames, (int) READ_TIMEOUT.toMillis());
    topicsByName.keySet().retainAll(existingTopics.keySet());
    existingTopics.values().forEach(this::readTopic);
  }

  /**
   * Reads up to the high watermark, and not the last stable offset, because a transaction's marker
   * may be written after its commit has returned.
   */
  private void readTopic(TopicInfo topicInfo) {
    TopicPartition partition = new TopicPartition(topicInfo.name(), 0);
    long endOffset = admin.fetchEndOffset(partition, (int) READ_TIMEOUT.toMillis());
    RedriveOffsetTopic topic = topicsByName.get(topicInfo.name());
    if (topic == null || !topic.topicId.equals(topicInfo.id()) || topic.position > endOffset) {
      topic = new RedriveOffsetTopic(topicInfo.name(), topicInfo.id());
      topicsByName.put(topicInfo.name(), topic);
    }
    if (topic.position == endOffset) {
      return;
    }
    try (KafkaConsumer<byte[], byte[]> consumer = recordClient.createConsumer(Map.of())) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, topic.position);
      new TopicRangeReader(consumer, Map.of(partition, endOffset), READ_TIMEOUT)
          .readToEnd(topic::readRecord);
      topic.position = endOffset;
    }
  }
}
