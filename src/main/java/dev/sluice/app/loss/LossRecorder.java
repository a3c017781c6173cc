package dev.sluice.app.loss;

import dev.sluice.app.deployment.DeploymentRecordType;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs and counts the records that were deleted before Sluice read them. The counts are stored in
 * the deployment topic, so they survive restarts, and a loss that is detected twice is counted
 * once. Each partition has its own key, which only the partition's owner writes. Thread-safe.
 */
public final class LossRecorder {
  private static final Logger LOG = LoggerFactory.getLogger(LossRecorder.class);
  private static final Duration PROBLEM_DURATION = Duration.ofDays(1);
  private static final int MAX_PROBLEM_COUNT = 5;

  private record UnsavedDataLoss(DeploymentRecordType<DataLoss> type, DataLoss loss) {}

  private final DeploymentStore store;
  private final List<UnsavedDataLoss> pendingLosses = new ArrayList<>();

  public LossRecorder(DeploymentStore store) {
    this.store = store;
  }

  /**
   * Queues the loss of the offsets from {@code fromOffset}, inclusive, to {@code toOffset},
   * exclusive.
   */
  public synchronized void addDeletedRange(
      TopicPartition partition, String topicId, long fromOffset, long toOffset) {
    String description =
        "Offsets %d to %d of topic %s, partition %d, were deleted before Sluice read them (up to %d records)"
            .formatted(
                fromOffset,
                toOffset - 1,
                partition.topic(),
                partition.partition(),
                toOffset - fromOffset);
    enqueueLoss(
        getKeySuffix(partition),
        DataLoss.create(partition.topic(), topicId, fromOffset, toOffset, description));
  }

  /**
   * Queues the loss of a topic that had {@code recordCount} unread records at {@code
   * snapshotTimeMs}.
   */
  public synchronized void addDeletedTopic(
      TopicInfo replacement,
      String deletedTopicId,
      long snapshotTimeMs,
      long recordCount,
      String description) {
    // Without topic ids, only the snapshot time distinguishes one deletion from the next.
    String lossId =
        AdminFacade.hasTopicId(replacement) ? deletedTopicId : Long.toString(snapshotTimeMs);
    enqueueLoss(
        replacement.name() + "/deleted",
        DataLoss.create(replacement.name(), lossId, 0, recordCount, description));
  }

  /**
   * Returns the offset after the last range of lost records that was counted for the partition, or
   * 0 if there is none.
   */
  public long getEndOffsetOfLastLoss(TopicPartition partition, String topicId) {
    return store
        .getCachedValue(DataLoss.TYPE.withKeySuffix(getKeySuffix(partition)))
        .filter(loss -> loss.topicId().equals(topicId))
        .map(DataLoss::toOffset)
        .orElse(0L);
  }

  private static String getKeySuffix(TopicPartition partition) {
    return partition.topic() + "/" + partition.partition();
  }

  private void enqueueLoss(String keySuffix, DataLoss loss) {
    pendingLosses.add(new UnsavedDataLoss(DataLoss.TYPE.withKeySuffix(keySuffix), loss));
  }

  /** Logs and stores the queued losses. After an exception, they stay queued for the next call. */
  public synchronized void flushLosses() {
    if (pendingLosses.isEmpty()) {
      return;
    }
    store.refreshCache();
    Map<DeploymentRecordType<DataLoss>, DataLoss> updates = new HashMap<>();
    for (UnsavedDataLoss pending : pendingLosses) {
      DeploymentRecordType<DataLoss> type = pending.type();
      DataLoss loss = pending.loss();
      Optional.ofNullable(updates.get(type))
          .or(() -> store.getCachedValue(type))
          .map(loss::mergeInto)
          .orElse(Optional.of(loss))
          .ifPresent(update -> {
            LOG.error(loss.description());
            updates.put(type, update);
          });
    }
    if (!updates.isEmpty()) {
      store.writeValues(updates);
    }
    pendingLosses.clear();
  }

  /**
   * Returns the losses of the whole deployment. Each of {@code topics} has an entry, even with no
   * loss.
   */
  public Map<String, TopicLosses> getLossesByTopic(Collection<String> topics) {
    Map<String, TopicLosses> lossesByTopic = new TreeMap<>();
    topics.forEach(topic -> lossesByTopic.put(topic, TopicLosses.NONE));
    for (DataLoss loss : store.getAllCachedValues(DataLoss.TYPE)) {
      lossesByTopic.merge(
          loss.topic(), new TopicLosses(loss.totalCount(), loss.timeMs()), TopicLosses::add);
    }
    return lossesByTopic;
  }

  /** Returns the descriptions of the most recent losses of the last 24 hours. */
  public List<String> describeRecentLosses() {
    long oldestTimeMs = System.currentTimeMillis() - PROBLEM_DURATION.toMillis();
    return store.getAllCachedValues(DataLoss.TYPE).stream()
        .filter(loss -> loss.timeMs() > oldestTimeMs)
        .sorted(Comparator.comparingLong(DataLoss::timeMs).reversed())
        .limit(MAX_PROBLEM_COUNT)
        .map(DataLoss::description)
        .toList();
  }
}
