package dev.sluice.app.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.config.TopicNames;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.internal.event.NewerFormatException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A key-value store of small JSON documents in a deployment's compacted topic. Each kind of
 * document has a {@link DeploymentRecordType}. The last write to a key wins. Thread-safe.
 */
public final class DeploymentStore {
  private static final Logger LOG = LoggerFactory.getLogger(DeploymentStore.class);
  private static final String TOPIC_SUFFIX = TopicNames.DEPLOYMENT_TOPIC_SUFFIX;
  private static final int TIMEOUT_MS = 15_000;
  private static final int MAX_WARNINGS_PER_READ = 20;

  private final AdminFacade admin;
  private final TopicRecordClient recordClient;
  private final String deploymentName;
  private final TopicPartition partition;
  private final DeploymentLog log;
  private final boolean logsIgnoredRecords;
  private String topicId = "";
  private long nextOffset;
  private long ignoredRecordCount;

  public DeploymentStore(AdminFacade admin, TopicRecordClient recordClient, String deploymentName) {
    this(admin, recordClient, deploymentName, true);
  }

  private DeploymentStore(
      AdminFacade admin,
      TopicRecordClient recordClient,
      String deploymentName,
      boolean logsIgnoredRecords) {
    this.admin = admin;
    this.recordClient = recordClient;
    this.deploymentName = deploymentName;
    this.logsIgnoredRecords = logsIgnoredRecords;
    partition = new TopicPartition(getTopicName(deploymentName), 0);
    log = new DeploymentLog(deploymentName);
  }

  public static String getTopicName(String deploymentName) {
    return deploymentName + TOPIC_SUFFIX;
  }

  /** Reads the topic to its end. Returns the topic id, or empty if the topic does not exist. */
  public synchronized Optional<String> refreshCache() {
    TopicInfo topic =
        admin.describeTopics(List.of(partition.topic()), TIMEOUT_MS).get(partition.topic());
    if (topic == null) {
      return Optional.empty();
    }
    long endOffset = admin.fetchEndOffset(partition, TIMEOUT_MS);
    if (!topic.id().equals(topicId) || (!AdminFacade.hasTopicId(topic) && endOffset < nextOffset)) {
      log.onTopicRecreated();
      topicId = topic.id();
      nextOffset = 0;
    }
    if (nextOffset < endOffset) {
      ignoredRecordCount = 0;
      recordClient.readUncommitted(partition, nextOffset, endOffset, this::applyRecord);
      nextOffset = Math.max(nextOffset, endOffset);
      if (logsIgnoredRecords && ignoredRecordCount > MAX_WARNINGS_PER_READ) {
        LOG.warn(
            "Ignored {} more records in topic {}, partition 0, before offset {}",
            ignoredRecordCount - MAX_WARNINGS_PER_READ,
            partition.topic(),
            nextOffset);
      }
    }
    return Optional.of(topicId);
  }

  private void applyRecord(ConsumerRecord<byte[], byte[]> record) {
    Supplier<Map<String, TopicInfo>> changelogs =
        () ->
            admin.describeTopics(
                DeploymentDescriptor.getChangelogNames(deploymentName), TIMEOUT_MS);
    Optional<String> reason = log.applyRecord(record, topicId, changelogs);
    nextOffset = record.offset() + 1;
    if (reason.isPresent() && ++ignoredRecordCount <= MAX_WARNINGS_PER_READ && logsIgnoredRecords) {
      LOG.warn(
          "Ignored the record in topic {}, partition {}, offset {}: {}",
          record.topic(),
          record.partition(),
          record.offset(),
          reason.get());
    }
  }

  /** Calls {@link #refreshCache}, and returns the current value under the key of {@code type}. */
  public <T> Optional<T> readValue(DeploymentRecordType<T> type) {
    refreshCache();
    return getCachedValue(type);
  }

  /** Returns the value as of the last {@link #refreshCache}, without I/O. */
  public <T> Optional<T> getCachedValue(DeploymentRecordType<T> type) {
    return log.getValue(type);
  }

  /** Returns the values of {@code type} under every key suffix, with no I/O. */
  public <T> List<T> getAllCachedValues(DeploymentRecordType<T> type) {
    return log.getValuesWithKeyPrefix(type);
  }

  public <T> void writeValue(DeploymentRecordType<T> type, T value) {
    writeValues(Map.of(type, value));
  }

  public <T> void writeValues(Map<DeploymentRecordType<T>, T> values) {
    String currentTopicId = requireTopic();
    List<DeploymentLog.Entry> entries = new ArrayList<>();
    values.forEach((type, value) ->
        entries.add(
            new DeploymentLog.Entry(
                type.key(),
                Math.max(0, log.getRevision(type.key())) + 1,
                VersionedJsonCodec.encode(value))));
    sendEntries(currentTopicId, entries);
  }

  /**
   * Stores a default with revision 0, so that any concurrent {@link #writeValue} takes precedence.
   */
  public <T> void writeIfAbsent(DeploymentRecordType<T> type, T value) {
    String currentTopicId = requireTopic();
    if (getCachedValue(type).isEmpty()) {
      sendEntries(
          currentTopicId,
          List.of(new DeploymentLog.Entry(type.key(), 0, VersionedJsonCodec.encode(value))));
    }
  }

  /**
   * Rewrites each value that is followed by an ignored record, because compaction keeps only the
   * last record of a key. A value without a checksum is rewritten with one.
   */
  public void rewriteValuesFollowedByInvalidRecords() {
    if (!log.getEntriesToRewrite().isEmpty()) {
      sendEntries(requireTopic(), log.getEntriesToRewrite());
    }
  }

  private String requireTopic() {
    return refreshCache()
        .orElseThrow(
            () -> new SluiceFatalException("topic " + partition.topic() + " does not exist"));
  }

  private void sendEntries(String currentTopicId, List<DeploymentLog.Entry> entries) {
    List<ProducerRecord<byte[], byte[]>> records =
        entries.stream().map(entry -> createRecord(currentTopicId, entry)).toList();
    List<RecordMetadata> results = recordClient.writeAll(records);
    for (int index = 0; index < records.size(); index++) {
      applyOwnRecord(currentTopicId, records.get(index), results.get(index).offset());
    }
    refreshCache();
  }

  private ProducerRecord<byte[], byte[]> createRecord(
      String currentTopicId, DeploymentLog.Entry entry) {
    byte[] checksum =
        RecordChecksum.createHeader(currentTopicId, entry.revision(), entry.key(), entry.value());
    return new ProducerRecord<>(
        partition.topic(),
        partition.partition(),
        entry.key().getBytes(UTF_8),
        entry.value(),
        List.of(new RecordHeader(RecordChecksum.HEADER, checksum)));
  }

  /**
   * Applies an acknowledged record if it is the next unread one, which saves creating a consumer to
   * read it. After another writer's record, {@link #refreshCache} reads both in order.
   */
  private synchronized void applyOwnRecord(
      String currentTopicId, ProducerRecord<byte[], byte[]> sent, long offset) {
    if (offset == nextOffset && currentTopicId.equals(topicId)) {
      ConsumerRecord<byte[], byte[]> record =
          new ConsumerRecord<>(
              partition.topic(), partition.partition(), offset, sent.key(), sent.value());
      sent.headers().forEach(record.headers()::add);
      applyRecord(record);
    }
  }

  public String getDeploymentName() {
    return deploymentName;
  }

  /** Opens the store of another deployment. Records that are ignored there are not logged. */
  public DeploymentStore openOtherDeployment(String otherName) {
    return new DeploymentStore(admin, recordClient, otherName, false);
  }

  /**
   * Returns the descriptors of the other deployments in the cluster, by name. It omits those that
   * the ACLs hide or that this release cannot decode.
   */
  public Map<String, DeploymentDescriptor> readOtherDeployments() {
    Map<String, DeploymentDescriptor> descriptorsByName = new TreeMap<>();
    for (String topic : admin.listTopicNames()) {
      if (topic.endsWith(TOPIC_SUFFIX) && !topic.equals(partition.topic())) {
        String otherName = topic.substring(0, topic.length() - TOPIC_SUFFIX.length());
        try {
          openOtherDeployment(otherName)
              .readValue(DeploymentDescriptor.TYPE)
              .ifPresent(descriptor -> descriptorsByName.put(otherName, descriptor));
        } catch (AuthorizationException | NewerFormatException | IllegalArgumentException _) {
          // Skips the other deployment, because its unreadable topic must not prevent this start.
        }
      }
    }
    return descriptorsByName;
  }
}
