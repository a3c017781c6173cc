package dev.sluice.app.offsets;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import dev.sluice.app.deployment.DeploymentRecordType;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;

/**
 * A copy of the group's offsets, stored in the deployment topic. Kafka deletes committed offsets
 * when they expire or their topic is deleted, and has none for a partition that is still unread.
 *
 * @param writeMark the sum of the end offsets of the topics of which every transaction writes to at
 *     least one, or {@link #NONE}. An unchanged sum proves that nothing has been committed since
 *     the snapshot
 */
public record OffsetSnapshot(
    int format, long timeMs, long writeMark, Map<String, TopicOffsets> topics) {
  static final int FORMAT = 1;
  static final long NONE = -1;
  public static final DeploymentRecordType<OffsetSnapshot> TYPE =
      DeploymentRecordType.of("offsets", FORMAT, OffsetSnapshot.class);
  public static final OffsetSnapshot EMPTY = new OffsetSnapshot(FORMAT, 0, NONE, Map.of());

  /**
   * The offsets of one source topic, by partition number.
   *
   * @param removed whether the topic is no longer a source, so that these offsets are final
   */
  public record TopicOffsets(String id, boolean removed, List<PartitionOffsets> partitions) {
    /**
     * Returns the offsets of a partition. A partition that was added after the snapshot counts as
     * unread from offset 0.
     */
    PartitionOffsets getPartition(int partition) {
      return partition < partitions.size() ? partitions.get(partition) : PartitionOffsets.UNREAD;
    }

    boolean hasCommits() {
      return partitions.stream().anyMatch(offsets -> offsets.committed() != NONE);
    }

    /**
     * Returns whether {@code topic} was recreated since the snapshot. Without topic ids, a
     * recreation is detected by an end offset that has decreased.
     */
    boolean wasRecreatedAs(TopicInfo topic, Map<TopicPartition, Long> endOffsets) {
      return AdminFacade.hasTopicId(topic)
          ? !id.equals(topic.id())
          : topic.listPartitions().stream()
              .anyMatch(partition ->
                  endOffsets.getOrDefault(partition, 0L)
                      < getPartition(partition.partition()).end());
    }
  }

  /**
   * The offsets of one partition.
   *
   * @param committed the group's committed offset, or {@link #NONE}
   * @param next the offset at which reading resumes. Only transaction markers and aborted records
   *     lie between {@code committed} and {@code next}
   * @param end the last stable offset
   */
  @JsonFormat(shape = JsonFormat.Shape.ARRAY)
  @JsonPropertyOrder({"committed", "next", "end"})
  public record PartitionOffsets(long committed, long next, long end) {
    public static final PartitionOffsets UNREAD = new PartitionOffsets(NONE, 0, 0);
  }

  Optional<PartitionOffsets> findPartition(TopicPartition partition) {
    return Optional.ofNullable(topics.get(partition.topic()))
        .map(topic -> topic.getPartition(partition.partition()));
  }

  /** Returns the offset at which reading resumes. {@code committedOffset} may be {@link #NONE}. */
  long getNextOffset(TopicPartition partition, long committedOffset) {
    return findPartition(partition)
        .filter(offsets -> committedOffset == NONE || offsets.committed() == committedOffset)
        .map(PartitionOffsets::next)
        .orElse(committedOffset);
  }
}
