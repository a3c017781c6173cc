package dev.sluice.app.kafka;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.DescribeConsumerGroupsOptions;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.ShareGroupDescription;
import org.apache.kafka.clients.admin.ShareMemberDescription;
import org.apache.kafka.clients.admin.StreamsGroupDescription;
import org.apache.kafka.clients.admin.StreamsGroupMemberDescription;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.jspecify.annotations.Nullable;

/**
 * Describes a group of any type. Kafka has one request for classic and consumer groups, one for
 * streams groups and one for share groups, and each reports the other types as not found.
 */
final class GroupDescriber {
  /**
   * A group's members and the topics that they read.
   *
   * @param hasKnownTopics false while a rebalance hides the assignment
   */
  record Membership(
      List<String> clientIds, boolean hasKnownTopics, List<String> topics, boolean isShareGroup) {}

  private final Admin admin;
  private final List<String> groupIds;

  GroupDescriber(Admin admin, String groupId) {
    this.admin = admin;
    groupIds = List.of(groupId);
  }

  /** Fetches the group's members. A group that does not exist is reported as empty. */
  Membership fetchMembership() {
    return describeConsumerGroup(null)
        .map(GroupDescriber::toMembership)
        .or(() ->
            awaitDescription(admin.describeStreamsGroups(groupIds).describedGroups())
                .map(GroupDescriber::toMembership))
        .or(() ->
            awaitDescription(admin.describeShareGroups(groupIds).describedGroups())
                .map(GroupDescriber::toMembership))
        .orElse(new Membership(List.of(), true, List.of(), false));
  }

  Optional<ConsumerGroupDescription> describeConsumerGroup(@Nullable Integer timeoutMs) {
    DescribeConsumerGroupsOptions options =
        new DescribeConsumerGroupsOptions().timeoutMs(timeoutMs);
    return awaitDescription(admin.describeConsumerGroups(groupIds, options).describedGroups());
  }

  private <T> Optional<T> awaitDescription(Map<String, KafkaFuture<T>> results) {
    try {
      return Optional.of(AdminFacade.awaitResult(requireNonNull(results.get(groupIds.getFirst()))));
    } catch (GroupIdNotFoundException | UnsupportedVersionException _) {
      // A broker that does not support this group type has no such group.
      return Optional.empty();
    }
  }

  private static Membership toMembership(ConsumerGroupDescription group) {
    return new Membership(
        group.members().stream().map(MemberDescription::clientId).toList(),
        group.groupState() == GroupState.STABLE,
        group.members().stream()
            .flatMap(member -> member.assignment().topicPartitions().stream())
            .map(TopicPartition::topic)
            .toList(),
        false);
  }

  private static Membership toMembership(StreamsGroupDescription group) {
    return new Membership(
        group.members().stream().map(StreamsGroupMemberDescription::clientId).toList(),
        group.groupState() == GroupState.STABLE,
        group.subtopologies().stream()
            .flatMap(subtopology -> subtopology.sourceTopics().stream())
            .toList(),
        false);
  }

  private static Membership toMembership(ShareGroupDescription group) {
    return new Membership(
        group.members().stream().map(ShareMemberDescription::clientId).toList(),
        group.groupState() == GroupState.STABLE,
        group.members().stream()
            .flatMap(member -> member.assignment().topicPartitions().stream())
            .map(TopicPartition::topic)
            .toList(),
        true);
  }
}
