package dev.sluice.app.provision;

import dev.sluice.Sluice;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.event.TopicLimits;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.streams.StreamsConfig;

/** Derives the partition count, replication factor and settings of new topics from the inputs. */
public record TopicTemplate(List<TopicInfo> inputs) {
  /** Headroom for Sluice's headers or the rekey envelope, on a record at the input's size limit. */
  private static final int HEADROOM_BYTES = 64 * 1024;

  /**
   * The lowest {@code max.message.bytes} of a created topic. The setting limits compressed batches,
   * so an uncompressed record can be far larger than the input's limit.
   */
  private static final int MIN_MESSAGE_BYTES = 8 << 20;

  /**
   * Kafka deletes only closed segments, so this age bounds how long a purged payload stays on disk.
   */
  private static final Duration RETRY_SEGMENT_AGE = Duration.ofHours(4);

  /** Creates the template. Throws if one of {@code inputs} is not in {@code existingTopics}. */
  static TopicTemplate of(
      List<String> inputs, Map<String, TopicInfo> existingTopics, AdminFacade admin) {
    return new TopicTemplate(
        inputs.stream()
            .map(name ->
                Optional.ofNullable(existingTopics.get(name))
                    .orElseThrow(() -> createMissingInputException(name, admin)))
            .toList());
  }

  private static ConfigurationException createMissingInputException(
      String input, AdminFacade admin) {
    String advice =
        NameMatcher.findSimilarName(input, admin.listTopicNames())
            .map(suggestion -> "Did you mean \"" + suggestion + "\"?")
            .orElse("Check its name, or create it");
    return new ConfigurationException(
        "the input topic \"%s\" does not exist. %s".formatted(input, advice));
  }

  int getPartitionCount() {
    return getMaxAcrossInputs(TopicInfo::partitionCount);
  }

  int getReplicationFactor() {
    return getMaxAcrossInputs(TopicInfo::replicationFactor);
  }

  public int getMaxInputMessageBytes() {
    return getMaxAcrossInputs(TopicInfo::getMaxMessageBytes);
  }

  /** Returns the size limit that fits the largest input record plus Sluice's headers. */
  int getMaxMessageBytesWithHeadroom() {
    return (int) Math.min(Integer.MAX_VALUE, (long) getMaxInputMessageBytes() + HEADROOM_BYTES);
  }

  /**
   * Returns the codec that an input's {@code compression.type} names. Otherwise returns zstd if an
   * input has {@code retention.bytes}, because the output inherits that limit and the input's
   * producers may compress.
   */
  public Optional<String> findCodec() {
    return inputs.stream()
        .map(TopicInfo::getLimits)
        .filter(TopicLimits::hasCodec)
        .map(TopicLimits::compressionType)
        .findFirst()
        .or(() ->
            Optional.of("zstd")
                .filter(_ ->
                    inputs.stream()
                        .anyMatch(input -> input.getRetentionBytes() != Long.MAX_VALUE)));
  }

  NewTopic buildOutputTopic(String name) {
    Map<String, String> settings = buildBaseSettings(getMaxRetentionMs());
    boolean isCompacted = inputs.stream().allMatch(TopicInfo::isCompacted);
    if (isCompacted) {
      settings.put(TopicConfig.CLEANUP_POLICY_CONFIG, inputs.getFirst().getCleanupPolicy());
    }
    settings.put(TopicConfig.RETENTION_BYTES_CONFIG, formatRetentionLimit(sumRetentionBytes()));
    settings.putAll(
        InheritedTopicSettings.selectForOutput(
            Collections.max(inputs, Comparator.comparingLong(TopicInfo::getRetentionMs)),
            isCompacted));
    return buildTopic(name, getPartitionCount(), settings);
  }

  /**
   * Sums the inputs' {@code retention.bytes}, since they share the output. Overflow means
   * unlimited.
   */
  private long sumRetentionBytes() {
    return inputs.stream()
        .mapToLong(TopicInfo::getRetentionBytes)
        .reduce(0, (sum, bytes) -> sum + Math.min(bytes, Long.MAX_VALUE - sum));
  }

  NewTopic buildRetryTopic(String name, int partitionCount) {
    Map<String, String> settings = buildBaseSettings(Sluice.RETRY_RETENTION.toMillis());
    settings.put(TopicConfig.SEGMENT_MS_CONFIG, Long.toString(RETRY_SEGMENT_AGE.toMillis()));
    return buildTopic(name, partitionCount, settings);
  }

  NewTopic buildDeadLetterTopic(String name) {
    return buildTopic(
        name, getPartitionCount(), buildBaseSettings(Sluice.DEAD_LETTER_RETENTION.toMillis()));
  }

  /**
   * Builds a Streams internal topic. The user's {@code topic.*} settings and {@code
   * replication.factor} apply, and {@code requiredSettings} take precedence.
   */
  NewTopic buildInternalTopic(
      String name,
      int partitionCount,
      Map<String, String> requiredSettings,
      KafkaSettings kafkaSettings) {
    Map<String, String> settings = buildBaseSettings(Long.MAX_VALUE);
    settings.put(TopicConfig.MESSAGE_TIMESTAMP_TYPE_CONFIG, "CreateTime");
    String configuredReplicationFactor =
        kafkaSettings.values().get(StreamsConfig.REPLICATION_FACTOR_CONFIG);
    int replicationFactor =
        configuredReplicationFactor == null
            ? getReplicationFactor()
            : Integer.parseInt(configuredReplicationFactor.strip());
    if (replicationFactor < getReplicationFactor()) {
      settings.remove(TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG);
    }
    settings.putAll(kafkaSettings.getPrefixedSettings(StreamsConfig.TOPIC_PREFIX));
    settings.putAll(requiredSettings);
    return new NewTopic(
            name,
            Optional.of(partitionCount),
            Optional.of((short) replicationFactor).filter(count -> count > 0))
        .configs(settings);
  }

  private Map<String, String> buildBaseSettings(long retentionMs) {
    TopicInfo mostReplicatedInput =
        Collections.max(inputs, Comparator.comparingInt(TopicInfo::replicationFactor));
    Map<String, String> settings = InheritedTopicSettings.selectForAllTopics(inputs);
    int maxBytes = Math.max(getMaxMessageBytesWithHeadroom(), MIN_MESSAGE_BYTES);
    long decompressedBytes =
        (long) getMaxAcrossInputs(input -> input.getLimits().maxDecompressedBytes())
            + HEADROOM_BYTES;
    // Omit the setting at its default, which is near Integer.MAX_VALUE. Older brokers reject it.
    if (decompressedBytes < Integer.MAX_VALUE) {
      settings.put(
          TopicConfig.MAX_DECOMPRESSED_MESSAGE_BYTES_CONFIG,
          Long.toString(Math.max(maxBytes, decompressedBytes)));
    }
    settings.put(TopicConfig.MAX_MESSAGE_BYTES_CONFIG, Integer.toString(maxBytes));
    settings.put(TopicConfig.RETENTION_MS_CONFIG, formatRetentionLimit(retentionMs));
    // Sets retention.bytes explicitly, because the broker's default could delete unread events.
    settings.put(TopicConfig.RETENTION_BYTES_CONFIG, formatRetentionLimit(Long.MAX_VALUE));
    settings.put(TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_DELETE);
    settings.put(
        TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG,
        mostReplicatedInput.getSetting(TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG, 1));
    return settings;
  }

  private static String formatRetentionLimit(long bound) {
    return Long.toString(bound == Long.MAX_VALUE ? -1 : bound);
  }

  private NewTopic buildTopic(String name, int partitionCount, Map<String, String> settings) {
    return new NewTopic(name, partitionCount, (short) getReplicationFactor()).configs(settings);
  }

  public long getMaxRetentionMs() {
    return inputs.stream().mapToLong(TopicInfo::getRetentionMs).max().orElseThrow();
  }

  private int getMaxAcrossInputs(ToIntFunction<TopicInfo> property) {
    return inputs.stream().mapToInt(property).max().orElseThrow();
  }
}
