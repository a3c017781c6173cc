package dev.sluice.app.kafka.transaction;

import static java.util.stream.Collectors.toMap;

import dev.sluice.app.kafka.AdminFacade;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;

/**
 * Finds the partitions in which an open transaction blocks consumers. A sample costs two requests
 * to each leader and at most two to the group coordinator. It needs only Describe on the topics and
 * group.
 */
public final class BlockedPartitionProbe {
  /** The topic to which transactions write a group's offsets. */
  public static final String OFFSETS_TOPIC = "__consumer_offsets";

  private static final int TIMEOUT_MS = TransactionAdmin.REQUEST_TIMEOUT_MS;

  /** The kind of request that an open transaction blocks. */
  public enum BlockedRequestKind {
    /** A {@code read_committed} consumer cannot read past the last stable offset. */
    READ,
    /** A new owner of the partition cannot fetch the group's offset while a commit is pending. */
    OFFSET_FETCH
  }

  /**
   * A partition that an open transaction blocks. Equal values in consecutive samples mean that the
   * transaction has not ended.
   *
   * @param offset the last stable offset, or for {@link BlockedRequestKind#OFFSET_FETCH} the
   *     group's committed offset, which is -1 before the first commit
   */
  public record BlockedPartition(BlockedRequestKind kind, TopicPartition partition, long offset) {}

  private final Admin admin;
  private final String groupId;

  BlockedPartitionProbe(Admin admin, String groupId) {
    this.admin = admin;
    this.groupId = groupId;
  }

  /**
   * Lists the partitions of the topics that are in {@code topics} or start with {@code
   * topicPrefix}.
   */
  public List<TopicPartition> listPartitions(Collection<String> topics, String topicPrefix) {
    return describePartitions(
        AdminFacade.awaitResult(
                admin.listTopics(new ListTopicsOptions().timeoutMs(TIMEOUT_MS)).names())
            .stream()
            .filter(topic -> topics.contains(topic) || topic.startsWith(topicPrefix))
            .toList());
  }

  /** Returns the group's partition of {@link #OFFSETS_TOPIC}. It needs Describe on that topic. */
  public TopicPartition findOffsetsPartition() {
    int partitionCount = describePartitions(List.of(OFFSETS_TOPIC)).size();
    return new TopicPartition(OFFSETS_TOPIC, Utils.abs(groupId.hashCode()) % partitionCount);
  }

  private List<TopicPartition> describePartitions(List<String> topics) {
    DescribeTopicsOptions options = new DescribeTopicsOptions().timeoutMs(TIMEOUT_MS);
    return AdminFacade.awaitResult(admin.describeTopics(topics, options).allTopicNames())
        .values()
        .stream()
        .flatMap(topic ->
            topic.partitions().stream()
                .map(partition -> new TopicPartition(topic.name(), partition.partition())))
        .toList();
  }

  /**
   * Returns the current stalls. A partition whose leader or coordinator does not respond is
   * omitted, so that the other partitions are still reported.
   */
  public Set<BlockedPartition> findBlockedPartitions(List<TopicPartition> partitions) {
    ListOffsetsResult stableOffsets = listEndOffsets(partitions, IsolationLevel.READ_COMMITTED);
    ListOffsetsResult highWatermarks = listEndOffsets(partitions, IsolationLevel.READ_UNCOMMITTED);
    Set<BlockedPartition> stalls = new HashSet<>(findPendingCommits(partitions));
    for (TopicPartition partition : partitions) {
      try {
        long stableOffset =
            AdminFacade.awaitResult(stableOffsets.partitionResult(partition)).offset();
        if (stableOffset
            < AdminFacade.awaitResult(highWatermarks.partitionResult(partition)).offset()) {
          stalls.add(new BlockedPartition(BlockedRequestKind.READ, partition, stableOffset));
        }
      } catch (KafkaException _) {
        // The partition is omitted from this sample, and is queried again in the next sample.
      }
    }
    return stalls;
  }

  private ListOffsetsResult listEndOffsets(List<TopicPartition> partitions, IsolationLevel level) {
    return admin.listOffsets(
        partitions.stream().collect(toMap(partition -> partition, _ -> OffsetSpec.latest())),
        new ListOffsetsOptions(level).timeoutMs(TIMEOUT_MS));
  }

  private List<BlockedPartition> findPendingCommits(List<TopicPartition> partitions) {
    try {
      // With requireStable, the admin client omits each partition that has a pending offset commit.
      List<TopicPartition> pendingPartitions = new ArrayList<>(partitions);
      pendingPartitions.removeAll(fetchGroupOffsets(partitions, true).keySet());
      if (pendingPartitions.isEmpty()) {
        return List.of();
      }
      return fetchGroupOffsets(pendingPartitions, false).entrySet().stream()
          .map(committed ->
              new BlockedPartition(
                  BlockedRequestKind.OFFSET_FETCH,
                  committed.getKey(),
                  committed.getValue() == null ? -1 : committed.getValue().offset()))
          .toList();
    } catch (KafkaException _) {
      return List.of();
    }
  }

  private Map<TopicPartition, OffsetAndMetadata> fetchGroupOffsets(
      List<TopicPartition> partitions, boolean requireStable) {
    return AdminFacade.awaitResult(
        admin
            .listConsumerGroupOffsets(
                Map.of(groupId, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)),
                new ListConsumerGroupOffsetsOptions()
                    .requireStable(requireStable)
                    .timeoutMs(TIMEOUT_MS))
            .partitionsToOffsetAndMetadata(groupId));
  }
}
