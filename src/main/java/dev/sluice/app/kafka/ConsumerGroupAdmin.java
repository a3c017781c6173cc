package dev.sluice.app.kafka;

import static java.util.stream.Collectors.toMap;

import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownMemberIdException;
import org.jspecify.annotations.Nullable;

/** Reads the members and offsets of one consumer group, and sets its offsets. Thread-safe. */
public final class ConsumerGroupAdmin {

  private final Admin admin;
  private final String groupId;
  private final GroupDescriber describer;

  public ConsumerGroupAdmin(Admin admin, String groupId) {
    this.admin = admin;
    this.groupId = groupId;
    describer = new GroupDescriber(admin, groupId);
  }

  public String getGroupId() {
    return groupId;
  }

  public Map<TopicPartition, OffsetAndMetadata> fetchCommittedOffsets() {
    return AdminFacade.awaitResult(
        admin.listConsumerGroupOffsets(groupId).partitionsToOffsetAndMetadata());
  }

  public boolean awaitNoMembers(Duration timeout) {
    return AdminFacade.pollUntilPresent(
            timeout, () -> Optional.of(fetchClientIds()).filter(List::isEmpty))
        .isPresent();
  }

  /** Returns the client id of each member, for any group protocol. */
  public List<String> fetchClientIds() {
    return describer.fetchMembership().clientIds();
  }

  public boolean hasMembers() {
    return !fetchClientIds().isEmpty();
  }

  /**
   * Returns the members of a classic or consumer group. Sluice has one for each stream thread.
   *
   * @param timeoutMs null for the client's default
   */
  public Collection<MemberDescription> fetchMembers(@Nullable Integer timeoutMs) {
    return describer
        .describeConsumerGroup(timeoutMs)
        .map(ConsumerGroupDescription::members)
        .orElse(List.of());
  }

  /**
   * Returns whether a member is assigned any of {@code topics}. Also true during a rebalance, when
   * the assignment is unknown.
   */
  public boolean mayBeConsumingTopics(Collection<String> topics) {
    GroupDescriber.Membership membership = describer.fetchMembership();
    return !membership.clientIds().isEmpty()
        && (!membership.hasKnownTopics() || !Collections.disjoint(membership.topics(), topics));
  }

  /** Returns whether this is a share group, which acknowledges single records and has no offset. */
  public boolean isShareGroup() {
    return describer.fetchMembership().isShareGroup();
  }

  public boolean hasOffsetsOn(Collection<String> topics) {
    return fetchCommittedOffsets().entrySet().stream()
        .anyMatch(entry -> entry.getValue() != null && topics.contains(entry.getKey().topic()));
  }

  /** Returns whether no open transaction has a pending offset commit on {@code topics}. */
  public boolean hasStableOffsetsOn(Collection<TopicInfo> topics) {
    List<TopicPartition> partitions = TopicInfo.listAllPartitions(topics);
    // With requireStable, the client omits each partition that has a pending commit.
    return AdminFacade.awaitResult(
            admin
                .listConsumerGroupOffsets(
                    Map.of(groupId, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)),
                    new ListConsumerGroupOffsetsOptions().requireStable(true))
                .partitionsToOffsetAndMetadata(groupId))
        .keySet()
        .containsAll(partitions);
  }

  /** Sets the group's offsets. Returns false, and changes nothing, if the group has members. */
  public boolean commitOffsets(Map<TopicPartition, Long> offsets) {
    Map<TopicPartition, OffsetAndMetadata> commits =
        offsets.entrySet().stream()
            .collect(toMap(Map.Entry::getKey, entry -> new OffsetAndMetadata(entry.getValue())));
    try {
      if (!commits.isEmpty()) {
        AdminFacade.awaitResult(admin.alterConsumerGroupOffsets(groupId, commits).all());
      }
      return true;
    } catch (UnknownMemberIdException _) {
      return false;
    }
  }

  /**
   * The offsets of a partition from the group's position to the last stable offset.
   *
   * @param hasCommitted whether the group has a committed offset on the partition
   */
  public record UnreadRange(long startOffset, long endOffset, boolean hasCommitted) {}

  /** Returns the total size of the {@link UnreadRange}s of each topic, in offsets. */
  public Map<String, Long> fetchLagByTopic(Collection<TopicInfo> topics, int timeoutMs) {
    Map<String, Long> lagByTopic = new TreeMap<>();
    fetchUnreadRanges(topics, timeoutMs)
        .forEach((partition, range) ->
            lagByTopic.merge(
                partition.topic(), range.endOffset() - range.startOffset(), Long::sum));
    return lagByTopic;
  }

  public Map<TopicPartition, UnreadRange> fetchUnreadRanges(
      Collection<TopicInfo> topics, int timeoutMs) {
    ListOffsetsOptions readCommittedOptions =
        new ListOffsetsOptions(IsolationLevel.READ_COMMITTED).timeoutMs(timeoutMs);
    List<TopicPartition> partitions = TopicInfo.listAllPartitions(topics);
    var startOffsets =
        admin.listOffsets(
            partitions.stream().collect(toMap(partition -> partition, _ -> OffsetSpec.earliest())),
            readCommittedOptions);
    var endOffsets =
        admin.listOffsets(
            partitions.stream().collect(toMap(partition -> partition, _ -> OffsetSpec.latest())),
            readCommittedOptions);
    var committedOffsets =
        AdminFacade.awaitResult(
            admin
                .listConsumerGroupOffsets(
                    groupId, new ListConsumerGroupOffsetsOptions().timeoutMs(timeoutMs))
                .partitionsToOffsetAndMetadata());
    Map<TopicPartition, UnreadRange> unreadRanges = new HashMap<>();
    for (TopicPartition partition : partitions) {
      OffsetAndMetadata committed = committedOffsets.get(partition);
      long startOffset =
          Math.max(
              committed == null ? 0 : committed.offset(),
              AdminFacade.awaitResult(startOffsets.partitionResult(partition)).offset());
      unreadRanges.put(
          partition,
          new UnreadRange(
              startOffset,
              Math.max(
                  startOffset,
                  AdminFacade.awaitResult(endOffsets.partitionResult(partition)).offset()),
              committed != null));
    }
    return unreadRanges;
  }
}
