package dev.sluice.app.runtime.monitor;

import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.provision.TombstoneRetention;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Detects that a topic was deleted, gained partitions or has new limits since the topology was
 * built, and tracks partitions without a leader.
 */
public final class TopicChangeMonitor {
  public static final long POLL_INTERVAL_MS = 1500;

  private static final Logger LOG = LoggerFactory.getLogger(TopicChangeMonitor.class);
  private static final int TIMEOUT_MS = 5000;

  private final AdminFacade admin;
  private final Map<String, TopicInfo> initialTopics;
  private final TombstoneRetention retention;
  private final ProcessSuspensionDetector suspensionDetector;
  private boolean wasChangeSeen;
  private volatile Optional<String> leaderlessTopic = Optional.empty();

  public TopicChangeMonitor(
      AdminFacade admin,
      Map<String, TopicInfo> initialTopics,
      TombstoneRetention retention,
      ProcessSuspensionDetector suspensionDetector) {
    this.retention = retention;
    this.suspensionDetector = suspensionDetector;
    this.admin = admin;
    this.initialTopics = initialTopics;
  }

  /**
   * Describes a topic change only if two consecutive checks detect a change, because a broker's
   * metadata may be stale.
   */
  public Optional<String> detectConfirmedChange() {
    boolean wasSeenBefore = wasChangeSeen;
    Optional<String> change = detectChange();
    wasChangeSeen = change.isPresent();
    return change.filter(_ -> wasSeenBefore);
  }

  /** Describes the first topic that has changed. Empty if Kafka does not respond. */
  public Optional<String> detectChange() {
    try {
      Map<String, TopicInfo> current = admin.describeTopics(initialTopics.keySet(), TIMEOUT_MS);
      suspensionDetector.recordKafkaResponse();
      leaderlessTopic =
          current.values().stream()
              .filter(topic -> !topic.hasLeaders())
              .map(TopicInfo::name)
              .findFirst();
      return initialTopics.values().stream()
          .flatMap(initial ->
              describeChange(initial, current.get(initial.name())).stream()
                  .map(description -> "Topic " + initial.name() + " " + description))
          .findFirst();
    } catch (KafkaException e) {
      LOG.debug("The check for topic changes failed, and will be retried", e);
      return Optional.empty();
    }
  }

  private Optional<String> describeChange(TopicInfo initial, @Nullable TopicInfo current) {
    if (current == null || !current.id().equals(initial.id())) {
      return Optional.of("was deleted");
    }
    if (current.partitionCount() != initial.partitionCount()) {
      return Optional.of("now has " + current.partitionCount() + " partitions");
    }
    return current.getLimits().equals(initial.getLimits())
            && current.getRetentionBytes() == initial.getRetentionBytes()
        ? retention.describeInsufficientRetention(current)
        : Optional.of("has new settings");
  }

  /** Returns a topic that had a partition without a leader at the last check. */
  public Optional<String> getLeaderlessTopic() {
    return leaderlessTopic;
  }
}
