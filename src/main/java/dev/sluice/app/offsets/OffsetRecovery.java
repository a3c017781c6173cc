package dev.sluice.app.offsets;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.offsets.OffsetSnapshot.PartitionOffsets;
import dev.sluice.app.offsets.OffsetSnapshot.TopicOffsets;
import java.time.Instant;
import java.util.Comparator;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Restores committed offsets that have expired or were deleted, without which Streams would
 * reprocess their partitions from the beginning. An offset is restored only if the {@link
 * OffsetSnapshot} provably holds its final value. Otherwise the start fails.
 */
public final class OffsetRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(OffsetRecovery.class);
  private static final int MAX_LISTED_PARTITIONS = 50;
  private static final Comparator<TopicPartition> PARTITION_ORDER =
      Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition);

  private final OffsetSnapshot snapshot;
  private final SourceOffsets current;
  private final SortedMap<TopicPartition, Long> exactOffsets = new TreeMap<>(PARTITION_ORDER);
  private final SortedMap<TopicPartition, Long> staleOffsets = new TreeMap<>(PARTITION_ORDER);

  public OffsetRecovery(OffsetSnapshot snapshot, SourceOffsets current) {
    this.snapshot = snapshot;
    this.current = current;
    snapshot
        .topics()
        .forEach((name, stored) -> {
          TopicInfo topic = current.topics().get(name);
          if (topic != null && !stored.wasRecreatedAs(topic, current.endOffsets())) {
            findMissingOffsets(topic, stored);
          }
        });
  }

  private void findMissingOffsets(TopicInfo topic, TopicOffsets stored) {
    for (TopicPartition partition : topic.listPartitions()) {
      PartitionOffsets offsets = stored.getPartition(partition.partition());
      if (offsets.committed() != OffsetSnapshot.NONE
          && current.getCommittedOffset(partition) == OffsetSnapshot.NONE) {
        boolean isExact =
            stored.removed()
                || isSnapshotCurrent()
                || current.getEndOffset(partition) == offsets.next();
        (isExact ? exactOffsets : staleOffsets).put(partition, offsets.next());
      }
    }
  }

  private boolean isSnapshotCurrent() {
    return snapshot.writeMark() != OffsetSnapshot.NONE
        && snapshot.writeMark() == current.writeMark();
  }

  /**
   * Returns whether the offset snapshot explains why a group that has state has no committed
   * offsets. That is so if the snapshot is current, or if every topic that had offsets has since
   * been deleted.
   */
  public boolean snapshotExplainsMissingOffsets() {
    return isSnapshotCurrent()
        || (exactOffsets.isEmpty()
            && staleOffsets.isEmpty()
            && snapshot.topics().values().stream().anyMatch(TopicOffsets::hasCommits));
  }

  /**
   * Throws if a lost committed offset may have advanced since the snapshot was taken, so that its
   * final value is unknown.
   */
  public void requireExactOffsets(ConsumerGroupAdmin group) {
    if (!staleOffsets.isEmpty()) {
      throw new ConfigurationException(
          ("group %s has lost offsets: they expired or were deleted, so Sluice would deliver events again. At %s they were %s (topic,partition,offset),"
                  + " and it may have read further since. Set them with: kafka-consumer-groups.sh --group %1$s --reset-offsets --from-file FILE --execute")
              .formatted(
                  group.getGroupId(),
                  Instant.ofEpochMilli(snapshot.timeMs()),
                  formatOffsets(staleOffsets)));
    }
  }

  public void restoreOffsets(ConsumerGroupAdmin group) {
    if (exactOffsets.isEmpty()) {
      return;
    }
    // The commit fails if another instance has already restored the offsets and joined the group.
    if (!group.commitOffsets(exactOffsets)
        && !group.fetchCommittedOffsets().keySet().containsAll(exactOffsets.keySet())) {
      throw new ConfigurationException(
          "group %s has lost the offsets %s, which cannot be restored while it has members. Stop every instance first"
              .formatted(group.getGroupId(), formatOffsets(exactOffsets)));
    }
    LOG.info(
        "Restored the expired or deleted offsets of group {}: {}",
        group.getGroupId(),
        formatOffsets(exactOffsets));
  }

  private static String formatOffsets(Map<TopicPartition, Long> offsets) {
    int omittedCount = offsets.size() - MAX_LISTED_PARTITIONS;
    return offsets.entrySet().stream()
        .limit(MAX_LISTED_PARTITIONS)
        .map(entry ->
            entry.getKey().topic() + "," + entry.getKey().partition() + "," + entry.getValue())
        .collect(joining(" ", "", omittedCount > 0 ? " and " + omittedCount + " more" : ""));
  }
}
