package dev.sluice.app.provision;

import dev.sluice.app.kafka.TopicInfo;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.TopicConfig;

/**
 * Selects the settings that a created topic copies from the inputs. Only a setting that an input
 * overrides is copied, because the new topic inherits the same broker defaults.
 */
final class InheritedTopicSettings {
  private static final List<String> DURABILITY_AND_COMPRESSION =
      List.of(
          TopicConfig.UNCLEAN_LEADER_ELECTION_ENABLE_CONFIG,
          TopicConfig.FLUSH_MESSAGES_INTERVAL_CONFIG,
          TopicConfig.FLUSH_MS_CONFIG,
          TopicConfig.COMPRESSION_TYPE_CONFIG,
          TopicConfig.COMPRESSION_GZIP_LEVEL_CONFIG,
          TopicConfig.COMPRESSION_LZ4_LEVEL_CONFIG,
          TopicConfig.COMPRESSION_ZSTD_LEVEL_CONFIG);

  private static final List<String> COMPACTION =
      List.of(
          TopicConfig.DELETE_RETENTION_MS_CONFIG,
          TopicConfig.MIN_COMPACTION_LAG_MS_CONFIG,
          TopicConfig.MAX_COMPACTION_LAG_MS_CONFIG);

  /**
   * The tiered-storage settings that an output copies. Without them, it would keep an input's long
   * retention on local disks.
   */
  private static final List<String> TIERED_STORAGE =
      List.of(
          TopicConfig.REMOTE_LOG_STORAGE_ENABLE_CONFIG,
          TopicConfig.LOCAL_LOG_RETENTION_MS_CONFIG,
          TopicConfig.LOCAL_LOG_RETENTION_BYTES_CONFIG);

  private InheritedTopicSettings() {}

  /**
   * Returns the settings for every created topic. The first input takes precedence, except that
   * unclean leader election is disabled if any input disables it.
   */
  static Map<String, String> selectForAllTopics(List<TopicInfo> inputs) {
    Map<String, String> settings = new HashMap<>();
    inputs
        .reversed()
        .forEach(
            input -> settings.putAll(input.findTopicLevelSettings(DURABILITY_AND_COMPRESSION)));
    String uncleanElectionSetting = TopicConfig.UNCLEAN_LEADER_ELECTION_ENABLE_CONFIG;
    if (inputs.stream()
        .anyMatch(
            input -> !Boolean.parseBoolean(input.getSetting(uncleanElectionSetting, false)))) {
      settings.replace(uncleanElectionSetting, "false");
    }
    return settings;
  }

  /**
   * Returns the settings that an output topic additionally copies from {@code input}, which is the
   * input with the longest retention.
   */
  static Map<String, String> selectForOutput(TopicInfo input, boolean isCompacted) {
    return input.findTopicLevelSettings(isCompacted ? COMPACTION : TIERED_STORAGE);
  }
}
