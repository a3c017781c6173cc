package dev.sluice.app.offsets;

import static dev.sluice.app.offsets.OffsetSnapshot.NONE;

import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.loss.LossRecorder;
import dev.sluice.app.provision.ProvisionedTopics;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repositions a stream thread's consumer that has no valid offset. It runs on that thread. Streams
 * sets {@code auto.offset.reset=none} on the consumer, so every reset passes through this class and
 * no record is skipped unreported.
 */
public final class OffsetResetHandler {
  private static final Logger LOG = LoggerFactory.getLogger(OffsetResetHandler.class);

  private final DeploymentStore store;
  private final LossRecorder lossRecorder;
  private final ProvisionedTopics provisionedTopics;
  private final List<String> sourceTopics;

  public OffsetResetHandler(
      DeploymentStore store,
      LossRecorder lossRecorder,
      ProvisionedTopics provisionedTopics,
      List<String> sourceTopics) {
    this.store = store;
    this.lossRecorder = lossRecorder;
    this.provisionedTopics = provisionedTopics;
    this.sourceTopics = sourceTopics;
  }

  /**
   * Moves each partition that has never had a committed offset to its initial offset. If retention
   * has passed that offset, the next fetch is out of range and the loss is counted.
   */
  public void seekToInitialOffsets(Consumer<?, ?> consumer, Collection<TopicPartition> partitions) {
    OffsetSnapshot snapshot = getSnapshot();
    for (TopicPartition partition : partitions) {
      snapshot
          .findPartition(partition)
          .filter(offsets -> offsets.committed() == NONE)
          .ifPresent(offsets -> consumer.seek(partition, offsets.next()));
    }
  }

  /** Records the deleted offsets, and then seeks to the log start offset of each partition. */
  public void handleOutOfRange(Consumer<?, ?> consumer, Map<TopicPartition, Long> positions) {
    Map<TopicPartition, Long> startOffsets;
    Map<TopicPartition, OffsetAndMetadata> committedOffsets;
    try {
      startOffsets = consumer.beginningOffsets(positions.keySet());
      committedOffsets = consumer.committed(positions.keySet());
    } catch (TimeoutException e) {
      LOG.debug("Fetching offsets timed out. The next poll is out of range again", e);
      return;
    }
    OffsetSnapshot snapshot = getSnapshot();
    startOffsets.forEach((partition, startOffset) -> {
      OffsetAndMetadata committed = committedOffsets.get(partition);
      // This consumer may have lost the partition. Its position can then be behind offsets that the
      // new owner has committed and purged.
      long firstUnreadOffset =
          Math.max(
              positions.getOrDefault(partition, NONE),
              snapshot.getNextOffset(partition, committed == null ? NONE : committed.offset()));
      if (firstUnreadOffset < startOffset && sourceTopics.contains(partition.topic())) {
        lossRecorder.addDeletedRange(
            partition,
            provisionedTopics.getTopic(partition.topic()).id(),
            firstUnreadOffset,
            startOffset);
      } else if (positions.getOrDefault(partition, NONE) > startOffset) {
        LOG.error(
            "Topic {}, partition {} no longer has offset {}: it was truncated or recreated",
            partition.topic(),
            partition.partition(),
            positions.get(partition));
      }
    });
    try {
      lossRecorder.flushLosses();
    } catch (KafkaException | SluiceFatalException e) {
      LOG.debug("Storing a loss failed. The loss monitor retries it", e);
    }
    startOffsets.forEach(consumer::seek);
  }

  private OffsetSnapshot getSnapshot() {
    return store.getCachedValue(OffsetSnapshot.TYPE).orElse(OffsetSnapshot.EMPTY);
  }
}
