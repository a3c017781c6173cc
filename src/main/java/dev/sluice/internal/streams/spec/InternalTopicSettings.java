package dev.sluice.internal.streams.spec;

import dev.sluice.event.TopicLimits;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.config.TopicConfig;

/** The topic settings of a limiter's internal topics, whether Streams or the app creates them. */
public final class InternalTopicSettings {
  /**
   * The settings of a changelog. The message size fits the largest stored chunk. Log segments are
   * small, because only closed segments are compacted. Tombstones outlast local state, which is
   * discarded after 20 hours.
   */
  public static final Map<String, String> CHANGELOG =
      Map.of(
          TopicConfig.CLEANUP_POLICY_CONFIG,
          TopicConfig.CLEANUP_POLICY_COMPACT,
          TopicConfig.MAX_MESSAGE_BYTES_CONFIG,
          Integer.toString(TopicLimits.DEFAULT_MAX_MESSAGE_BYTES),
          TopicConfig.SEGMENT_BYTES_CONFIG,
          Integer.toString(64 << 20),
          TopicConfig.DELETE_RETENTION_MS_CONFIG,
          Long.toString(Duration.ofDays(1).toMillis()),
          TopicConfig.SEGMENT_MS_CONFIG,
          Long.toString(Duration.ofHours(4).toMillis()));

  /** Streams' defaults for a repartition topic, from which Streams deletes consumed records. */
  public static final Map<String, String> REKEY =
      Map.of(
          TopicConfig.CLEANUP_POLICY_CONFIG,
          TopicConfig.CLEANUP_POLICY_DELETE,
          TopicConfig.RETENTION_MS_CONFIG,
          "-1",
          TopicConfig.SEGMENT_BYTES_CONFIG,
          Integer.toString(50 << 20));

  private InternalTopicSettings() {}
}
