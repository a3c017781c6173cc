package dev.sluice.app.provision;

import dev.sluice.Sluice;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.event.TopicLimits;
import java.time.Duration;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.RetriableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Raises the settings of an existing topic that would delete or reject Sluice's records. Each
 * method returns the updated description of the topic.
 */
final class TopicSettingsEnforcer {
  private static final Logger LOG = LoggerFactory.getLogger(TopicSettingsEnforcer.class);
  private static final long MIN_RETRY_RETENTION_MS = Duration.ofDays(1).toMillis();
  private static final long UNLIMITED = -1;

  /** The response if Kafka denies a configuration change. */
  private enum ActionOnDeniedChange {
    FAIL_STARTUP,
    WARN
  }

  private final AdminFacade admin;

  TopicSettingsEnforcer(AdminFacade admin) {
    this.admin = admin;
  }

  /**
   * Raises the retry topic's retention to the input's, so that it survives every outage that the
   * input survives. The maximum is the week after which Kafka deletes the group's offsets.
   *
   * @param isInUse whether the last start used the topic. A denied change is then only a warning,
   *     because a failed start would block the backlog
   */
  TopicInfo enforceRetryRetention(TopicInfo topic, long inputRetentionMs, boolean isInUse) {
    long requiredMs =
        Math.clamp(inputRetentionMs, MIN_RETRY_RETENTION_MS, Sluice.RETRY_RETENTION.toMillis());
    return enforceRetention(
        topic, requiredMs, isInUse ? ActionOnDeniedChange.WARN : ActionOnDeniedChange.FAIL_STARTUP);
  }

  /**
   * Disables retention on a repartition topic. Its records have old timestamps, and Streams purges
   * them after consuming them.
   */
  TopicInfo enforceUnlimitedRetention(TopicInfo topic) {
    return enforceRetention(topic, Long.MAX_VALUE, ActionOnDeniedChange.FAIL_STARTUP);
  }

  private TopicInfo enforceRetention(
      TopicInfo topic, long requiredMs, ActionOnDeniedChange onDenial) {
    String risk = "retention could delete events that Sluice has not read";
    TopicInfo result = topic;
    if (topic.getRetentionMs() < requiredMs) {
      long value = requiredMs == Long.MAX_VALUE ? UNLIMITED : requiredMs;
      result = raiseSetting(result, TopicConfig.RETENTION_MS_CONFIG, value, risk, onDenial);
    }
    if (topic.getRetentionBytes() != Long.MAX_VALUE) {
      result = raiseSetting(result, TopicConfig.RETENTION_BYTES_CONFIG, UNLIMITED, risk, onDenial);
    }
    return result;
  }

  /** Raises a changelog's size limit, because a rejected store value would fail every commit. */
  TopicInfo enforceChangelogMessageSize(TopicInfo topic) {
    return enforceMaxMessageBytes(
        topic,
        TopicLimits.DEFAULT_MAX_MESSAGE_BYTES,
        "the broker would reject Sluice's state records",
        ActionOnDeniedChange.FAIL_STARTUP);
  }

  /** Raises the size limit of a topic that must accept every record that the input accepts. */
  TopicInfo enforceEventMessageSize(TopicInfo topic, int requiredBytes) {
    return enforceMaxMessageBytes(
        topic,
        requiredBytes,
        "larger events are dead-lettered, in parts if necessary",
        ActionOnDeniedChange.WARN);
  }

  private TopicInfo enforceMaxMessageBytes(
      TopicInfo topic, int requiredBytes, String risk, ActionOnDeniedChange onDenial) {
    return topic.getMaxMessageBytes() >= requiredBytes
        ? topic
        : raiseSetting(topic, TopicConfig.MAX_MESSAGE_BYTES_CONFIG, requiredBytes, risk, onDenial);
  }

  private TopicInfo raiseSetting(
      TopicInfo topic, String name, long value, String risk, ActionOnDeniedChange onDenial) {
    String currentValue = topic.getSetting(name, "unset");
    try {
      TopicInfo updatedTopic = admin.setTopicConfig(topic.name(), name, Long.toString(value));
      LOG.info("Raised {} of topic {} from {} to {}", name, topic.name(), currentValue, value);
      return updatedTopic;
    } catch (RetriableException e) {
      throw e;
    } catch (ApiException e) {
      String message =
          ("topic %s has %s=%s, so %s. Kafka denied the change (%s). Run: kafka-configs.sh --alter"
                  + " --topic %1$s --add-config %2$s=%d")
              .formatted(topic.name(), name, currentValue, risk, e.getMessage(), value);
      if (onDenial == ActionOnDeniedChange.FAIL_STARTUP) {
        throw new ConfigurationException(message);
      }
      LOG.warn(message);
      return topic;
    }
  }
}
