package dev.sluice.app.offsets;

import static dev.sluice.app.offsets.OffsetSnapshot.NONE;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.loss.LossRecorder;
import dev.sluice.app.offsets.OffsetSnapshot.PartitionOffsets;
import dev.sluice.app.offsets.OffsetSnapshot.TopicOffsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.kafka.common.TopicPartition;

/** Maintains the {@link OffsetSnapshot}, and reports deleted source topics. Thread-safe. */
public final class OffsetTracker {
  private final Configuration config;
  private final AdminFacade admin;
  private final TopicRecordClient recordClient;
  private final DeploymentStore store;
  private final LossRecorder lossRecorder;

  public OffsetTracker(
      Configuration config, AdminFacade admin, DeploymentStore store, LossRecorder lossRecorder) {
    this.config = config;
    this.admin = admin;
    this.store = store;
    this.lossRecorder = lossRecorder;
    recordClient = new TopicRecordClient(config.kafka());
  }

  /**
   * Updates the snapshot for the source topics of this start, all of which must exist.
   *
   * @param hasExistingState false at the first start and after a reset. An input on which the group
   *     has no offsets then counts as new
   */
  public synchronized void updateSnapshotAtStartup(boolean hasExistingState) {
    OffsetSnapshot stored = readSnapshot();
    SourceOffsets current = SourceOffsets.fetch(admin, config);
    Map<String, TopicOffsets> topics = new HashMap<>(stored.topics());
    topics.replaceAll((name, offsets) ->
        current.topics().containsKey(name) ? offsets : markTopicRemoved(name, offsets, current));
    for (TopicInfo topic : current.topics().values()) {
      TopicOffsets offsets = topics.get(topic.name());
      if (offsets != null && offsets.wasRecreatedAs(topic, current.endOffsets())) {
        if (!offsets.removed()) {
          reportDeletion(topic, offsets, stored.timeMs());
        }
        topics.put(topic.name(), new TopicOffsets(topic.id(), false, List.of()));
      } else if (offsets == null || !(hasExistingState || current.hasCommits(topic))) {
        topics.put(topic.name(), createInitialOffsets(topic, current));
      }
    }
    // Stores the losses before the new snapshot, because the old snapshot is the only evidence of a
    // deletion.
    lossRecorder.flushLosses();
    writeIfChanged(stored, withTopics(stored, topics), current, false);
  }

  /**
   * Copies the group's offsets into the snapshot.
   *
   * @param isFinal whether the instance has stopped reading
   */
  public synchronized void captureSnapshot(boolean isFinal) {
    if (isFinal) {
      SourceOffsets.awaitTransactionMarkers(admin, config);
    }
    OffsetSnapshot stored = readSnapshot();
    SourceOffsets current = SourceOffsets.fetch(admin, config);
    // The topics are described again, in case one was deleted while the offsets were being fetched.
    List<String> names = SourceOffsets.getTopicNames(config);
    Map<String, TopicInfo> topics = admin.describeTopics(names);
    for (String name : names) {
      TopicInfo topic = topics.get(name);
      TopicOffsets offsets = stored.topics().get(name);
      if (topic == null
          || offsets == null
          || offsets.removed()
          || offsets.wasRecreatedAs(topic, current.endOffsets())) {
        // A source topic has changed. The snapshot is left as it is, so that the next start can
        // detect that change.
        return;
      }
    }
    writeIfChanged(stored, stored, current, isFinal);
  }

  private OffsetSnapshot readSnapshot() {
    return store.readValue(OffsetSnapshot.TYPE).orElse(OffsetSnapshot.EMPTY);
  }

  private TopicOffsets createInitialOffsets(TopicInfo topic, SourceOffsets current) {
    Map<TopicPartition, Long> initialOffsets =
        InitialOffsets.chooseOffsets(admin, config, topic, current);
    return new TopicOffsets(
        topic.id(),
        false,
        topic.listPartitions().stream()
            .map(partition ->
                new PartitionOffsets(NONE, initialOffsets.getOrDefault(partition, 0L), 0))
            .toList());
  }

  /**
   * Marks a topic that is no longer a source. Sources are removed only while no instance runs, so
   * the group's offsets on the topic are final.
   */
  private static TopicOffsets markTopicRemoved(
      String topic, TopicOffsets stored, SourceOffsets current) {
    if (stored.removed()) {
      return stored;
    }
    List<PartitionOffsets> partitions = new ArrayList<>();
    for (int index = 0; index < stored.partitions().size(); index++) {
      PartitionOffsets offsets = stored.getPartition(index);
      long committed = current.getCommittedOffset(new TopicPartition(topic, index));
      partitions.add(
          committed == NONE || committed == offsets.committed()
              ? offsets
              : new PartitionOffsets(committed, committed, Math.max(committed, offsets.end())));
    }
    return new TopicOffsets(stored.id(), true, partitions);
  }

  private void reportDeletion(TopicInfo replacement, TopicOffsets stored, long snapshotTimeMs) {
    long unreadCount = 0;
    StringJoiner ranges = new StringJoiner("; ", " (", ")").setEmptyValue("");
    for (int index = 0; index < stored.partitions().size(); index++) {
      PartitionOffsets offsets = stored.getPartition(index);
      long fromOffset =
          Math.max(
              offsets.next(),
              lossRecorder.getEndOffsetOfLastLoss(
                  new TopicPartition(replacement.name(), index), stored.id()));
      if (fromOffset < offsets.end()) {
        unreadCount += offsets.end() - fromOffset;
        ranges.add(
            "partition %d, offsets %d to %d".formatted(index, fromOffset, offsets.end() - 1));
      }
    }
    lossRecorder.addDeletedTopic(
        replacement,
        stored.id(),
        snapshotTimeMs,
        unreadCount,
        "Topic %s was deleted. At %s it had %d unread records%s. Records written after that time are not counted"
            .formatted(
                replacement.name(), Instant.ofEpochMilli(snapshotTimeMs), unreadCount, ranges));
  }

  private void writeIfChanged(
      OffsetSnapshot stored, OffsetSnapshot base, SourceOffsets current, boolean isFinal) {
    List<TopicPartition> partitions = TopicInfo.listAllPartitions(current.topics().values());
    Map<TopicPartition, Long> nextOffsets = findNextOffsets(partitions, base, current, isFinal);
    Map<String, TopicOffsets> topics = new HashMap<>(base.topics());
    long writeMark = current.writeMark();
    for (TopicInfo topic : current.topics().values()) {
      List<PartitionOffsets> partitionOffsets = new ArrayList<>();
      for (TopicPartition partition : topic.listPartitions()) {
        long committed = current.getCommittedOffset(partition);
        long storedCommitted =
            base.findPartition(partition).map(PartitionOffsets::committed).orElse(NONE);
        if (committed == NONE && storedCommitted != NONE) {
          // The group has lost the offset. Keep the last known value, and mark the snapshot as
          // stale.
          committed = storedCommitted;
          writeMark = NONE;
        }
        partitionOffsets.add(
            new PartitionOffsets(
                committed,
                nextOffsets.getOrDefault(partition, 0L),
                current.getEndOffset(partition)));
      }
      topics.put(topic.name(), new TopicOffsets(topic.id(), false, partitionOffsets));
    }
    if (writeMark != stored.writeMark() || !topics.equals(stored.topics())) {
      store.writeValue(
          OffsetSnapshot.TYPE,
          new OffsetSnapshot(OffsetSnapshot.FORMAT, System.currentTimeMillis(), writeMark, topics));
    }
  }

  /**
   * Returns the offset of each partition's next event. Streams commits no offset past trailing
   * transaction markers and aborted records. Once retention has deleted those, they are
   * indistinguishable from lost events, so an idle partition is scanned beforehand.
   */
  private Map<TopicPartition, Long> findNextOffsets(
      List<TopicPartition> partitions,
      OffsetSnapshot base,
      SourceOffsets current,
      boolean isFinal) {
    Map<TopicPartition, Long> nextOffsets = new HashMap<>();
    Map<TopicPartition, Long> scanOffsets = new HashMap<>();
    for (TopicPartition partition : partitions) {
      long committed = current.getCommittedOffset(partition);
      long next = Math.max(0, base.getNextOffset(partition, committed));
      nextOffsets.put(partition, next);
      boolean isIdle =
          base.findPartition(partition)
              .filter(offsets -> offsets.committed() == committed)
              .isPresent();
      if ((isIdle || isFinal) && next < current.getEndOffset(partition)) {
        scanOffsets.put(partition, next);
      }
    }
    nextOffsets.putAll(recordClient.skipToNextCommittedRecords(scanOffsets, current.endOffsets()));
    return nextOffsets;
  }

  private static OffsetSnapshot withTopics(
      OffsetSnapshot stored, Map<String, TopicOffsets> topics) {
    return new OffsetSnapshot(stored.format(), stored.timeMs(), stored.writeMark(), topics);
  }
}
