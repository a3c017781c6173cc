package dev.sluice.app.offsets;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/**
 * Chooses the start offsets of a source topic that is new to the deployment. This is the only use
 * of {@code auto.offset.reset}. If it applied to an out-of-range offset or an added partition,
 * {@code latest} and {@code by_duration} would skip unread events.
 */
final class InitialOffsets {
  private static final String BY_DURATION = "by_duration:";

  private InitialOffsets() {}

  /** Returns an offset for each partition of {@code topic} on which the group has none. */
  static Map<TopicPartition, Long> chooseOffsets(
      AdminFacade admin, Configuration config, TopicInfo topic, SourceOffsets current) {
    Object setting =
        config.kafka().getMainConsumerSettings().get(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG);
    String strategy =
        setting != null && config.topics().inputs().contains(topic.name())
            ? setting.toString().strip()
            : "earliest";
    Map<TopicPartition, Long> offsets =
        new HashMap<>(
            admin.listOffsets(
                List.of(topic), toOffsetSpec(strategy), IsolationLevel.READ_COMMITTED));
    offsets
        .keySet()
        .removeIf(partition -> current.getCommittedOffset(partition) != OffsetSnapshot.NONE);
    // Kafka returns -1 if every record is older than the timestamp.
    offsets.replaceAll(
        (partition, offset) -> offset < 0 ? current.getEndOffset(partition) : offset);
    if (strategy.equals("none") && !offsets.isEmpty()) {
      throw new ConfigurationException(
          "group %s has no offset on %d partitions of %s, and auto.offset.reset is none. Set the offsets, or use `start-from`"
              .formatted(config.name(), offsets.size(), topic.name()));
    }
    if (!strategy.equals("earliest")) {
      // Commits the initial offsets, because lag reports and handovers read them. If other
      // instances are running, the commit fails, and the offset snapshot supplies them instead.
      admin.getGroup(config.name()).commitOffsets(offsets);
    }
    return offsets;
  }

  private static OffsetSpec toOffsetSpec(String strategy) {
    if (strategy.startsWith(BY_DURATION)) {
      Duration age = Duration.parse(strategy.substring(BY_DURATION.length()));
      return OffsetSpec.forTimestamp(Math.max(0, System.currentTimeMillis() - age.toMillis()));
    }
    return strategy.equals("latest") ? OffsetSpec.latest() : OffsetSpec.earliest();
  }
}
