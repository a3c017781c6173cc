package dev.sluice.app.kafka;

import dev.sluice.event.TopicLimits;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.TopicConfig;

/** An existing topic, with its effective settings. */
public record TopicInfo(
    String name,
    String id,
    int partitionCount,
    int replicationFactor,
    boolean hasLeaders,
    Config config) {
  public static TopicInfo of(TopicDescription topic, Config config) {
    List<TopicPartitionInfo> partitions = topic.partitions();
    return new TopicInfo(
        topic.name(),
        topic.topicId().toString(),
        partitions.size(),
        partitions.getFirst().replicas().size(),
        partitions.stream()
            .allMatch(partition -> partition.leader() != null && !partition.leader().isEmpty()),
        config);
  }

  public String getSetting(String settingName, Object defaultValue) {
    ConfigEntry entry = config.get(settingName);
    return entry == null || entry.value() == null ? defaultValue.toString() : entry.value();
  }

  private long getLongSetting(String settingName, long defaultValue) {
    return Long.parseLong(getSetting(settingName, defaultValue));
  }

  public String getCleanupPolicy() {
    return getSetting(TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_DELETE);
  }

  /** Returns {@code retention.ms}, or {@code Long.MAX_VALUE} if it is unlimited. */
  public long getRetentionMs() {
    long retentionMs =
        getLongSetting(TopicConfig.RETENTION_MS_CONFIG, TopicLimits.DEFAULT.retentionMs());
    return retentionMs < 0 ? Long.MAX_VALUE : retentionMs;
  }

  public int getMaxMessageBytes() {
    return (int)
        getLongSetting(TopicConfig.MAX_MESSAGE_BYTES_CONFIG, TopicLimits.DEFAULT_MAX_MESSAGE_BYTES);
  }

  public boolean isCompacted() {
    return getCleanupPolicy().contains(TopicConfig.CLEANUP_POLICY_COMPACT);
  }

  /** Returns {@code retention.bytes}, or {@code Long.MAX_VALUE} if it is unlimited. */
  public long getRetentionBytes() {
    long retentionBytes = getLongSetting(TopicConfig.RETENTION_BYTES_CONFIG, -1);
    return retentionBytes < 0 ? Long.MAX_VALUE : retentionBytes;
  }

  /** Returns the settings among {@code names} that are set at topic level. */
  public Map<String, String> findTopicLevelSettings(List<String> names) {
    return names.stream()
        .map(config::get)
        .filter(entry ->
            entry != null
                && entry.value() != null
                && entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
        .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
  }

  public TopicLimits getLimits() {
    // Brokers before 4.0 apply this setting to both past and future timestamps, even if they also
    // report message.timestamp.before.max.ms and message.timestamp.after.max.ms.
    long maxDifferenceMs = getLongSetting("message.timestamp.difference.max.ms", Long.MAX_VALUE);
    return new TopicLimits(
        // A broker also rejects a batch that exceeds segment.bytes.
        (int)
            Math.min(
                getMaxMessageBytes(),
                getLongSetting(TopicConfig.SEGMENT_BYTES_CONFIG, Long.MAX_VALUE)),
        isCompacted(),
        Math.min(
            maxDifferenceMs,
            getLongSetting(
                TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG,
                TopicLimits.DEFAULT.maxAheadMs())),
        Math.min(
            maxDifferenceMs,
            getLongSetting(
                TopicConfig.MESSAGE_TIMESTAMP_BEFORE_MAX_MS_CONFIG,
                TopicLimits.DEFAULT.maxBehindMs())),
        getCleanupPolicy().contains(TopicConfig.CLEANUP_POLICY_DELETE)
            ? getRetentionMs()
            : Long.MAX_VALUE,
        getSetting(TopicConfig.COMPRESSION_TYPE_CONFIG, TopicLimits.PRODUCER_COMPRESSION),
        (int) getLongSetting(TopicConfig.MAX_DECOMPRESSED_MESSAGE_BYTES_CONFIG, Integer.MAX_VALUE));
  }

  public List<TopicPartition> listPartitions() {
    return IntStream.range(0, partitionCount)
        .mapToObj(partition -> new TopicPartition(name, partition))
        .toList();
  }

  public static List<TopicPartition> listAllPartitions(Collection<TopicInfo> topics) {
    return topics.stream().flatMap(topic -> topic.listPartitions().stream()).toList();
  }
}
