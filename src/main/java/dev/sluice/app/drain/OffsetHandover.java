package dev.sluice.app.drain;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.StartPosition;
import dev.sluice.app.deployment.GroupTimeouts;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Transfers input offsets between a deployment's group and the downstream consumer groups: to the
 * deployment at its first start, and back to the consumers after a drain.
 */
public final class OffsetHandover {
  private static final Logger LOG = LoggerFactory.getLogger(OffsetHandover.class);
  private static final int TIMEOUT_MS = 30_000;

  private final AdminFacade admin;
  private final ConsumerGroupAdmin deploymentGroup;
  private final Set<String> inputs;
  private final Set<String> outputs;

  public OffsetHandover(
      AdminFacade admin, String deploymentName, Map<String, String> outputsByInput) {
    this.admin = admin;
    deploymentGroup = admin.getGroup(deploymentName);
    inputs = new TreeSet<>(outputsByInput.keySet());
    outputs = new TreeSet<>(outputsByInput.values());
  }

  /** Rejects an unusable {@code start-from} group, before the first start creates any topic. */
  public void validateStartPosition(StartPosition startPosition) {
    if (startPosition instanceof StartPosition.GroupOffsets source
        && !deploymentGroup.hasOffsetsOn(inputs)) {
      ConsumerGroupAdmin consumerGroup = admin.getGroup(source.group());
      rejectShareGroup(consumerGroup);
      requireGroupStopped(consumerGroup);
      requireNoMembersOnOtherTopics(consumerGroup);
    }
  }

  static void rejectShareGroup(ConsumerGroupAdmin consumerGroup) {
    if (consumerGroup.isShareGroup()) {
      throw new ConfigurationException(
          "group %s is a share group. It acknowledges single records, so it has no offset to hand over"
              .formatted(consumerGroup.getGroupId()));
    }
  }

  /** Commits the initial input offsets, unless a concurrently starting instance has done so. */
  public void applyStartPosition(StartPosition startPosition) {
    if (startPosition == StartPosition.EarliestOrLatest.EARLIEST
        || deploymentGroup.hasOffsetsOn(inputs)) {
      return;
    }
    boolean isCommitted =
        startPosition instanceof StartPosition.GroupOffsets source
            ? copyGroupOffsetsToDeployment(List.of(admin.getGroup(source.group())))
            : deploymentGroup.commitOffsets(
                admin.fetchEndOffsets(describeTopics(inputs), IsolationLevel.READ_COMMITTED));
    if (!isCommitted && !deploymentGroup.hasOffsetsOn(inputs)) {
      throw new ConfigurationException(
          "cannot start from %s, since group %s already has members. Stop them, or choose another `name`"
              .formatted(startPosition, deploymentGroup.getGroupId()));
    }
    LOG.info("The first start begins at {}", startPosition);
  }

  /** Throws unless the group has offsets on the input topics and no longer consumes them. */
  void requireGroupStopped(ConsumerGroupAdmin consumerGroup) {
    if (!consumerGroup.hasOffsetsOn(inputs)) {
      throw new ConfigurationException(
          "group %s has no offsets on %s. Check its name"
              .formatted(consumerGroup.getGroupId(), String.join(", ", inputs)));
    }
    Supplier<Optional<ConsumerGroupAdmin>> stopped =
        () ->
            Optional.of(consumerGroup)
                .filter(group ->
                    !group.mayBeConsumingTopics(inputs)
                        && group.hasStableOffsetsOn(describeTopics(inputs)));
    if (AdminFacade.pollUntilPresent(GroupTimeouts.GROUP_EXIT_TIMEOUT, stopped).isEmpty()) {
      throw new ConfigurationException(
          "group %s still reads %s, so the records that it reads from now on would be delivered twice. Stop its consumers first"
              .formatted(consumerGroup.getGroupId(), String.join(", ", inputs)));
    }
  }

  /**
   * Copies the groups' input offsets to the deployment's group. Returns false if that group has
   * members.
   */
  boolean copyGroupOffsetsToDeployment(List<ConsumerGroupAdmin> consumerGroups) {
    List<Map<TopicPartition, Long>> distinctOffsets =
        consumerGroups.stream().map(this::resolveStartOffsets).distinct().toList();
    if (distinctOffsets.size() > 1) {
      throw new ConfigurationException(
          "groups %s have stopped at different offsets of the input. Let every group consume up to the same offsets"
              .formatted(
                  consumerGroups.stream()
                      .map(ConsumerGroupAdmin::getGroupId)
                      .collect(joining(", "))));
    }
    consumerGroups.forEach(this::initializeOutputOffsets);
    return deploymentGroup.commitOffsets(distinctOffsets.getFirst());
  }

  /**
   * Returns, for each partition, the greater of the consumer group's offset and the deployment's
   * offset. After an interrupted handover, the deployment's offset may be the greater.
   */
  private Map<TopicPartition, Long> resolveStartOffsets(ConsumerGroupAdmin consumerGroup) {
    Map<TopicPartition, Long> offsets = fetchDeploymentOffsets();
    consumerGroup
        .fetchUnreadRanges(describeTopics(inputs), TIMEOUT_MS)
        .forEach((partition, range) -> {
          offsets.merge(partition, range.startOffset(), Math::max);
          if (!range.hasCommitted() && range.endOffset() > range.startOffset()) {
            LOG.warn(
                "Group {} has no offset on {}, so no record of that partition is skipped",
                consumerGroup.getGroupId(),
                partition);
          }
        });
    return offsets;
  }

  private Map<TopicPartition, Long> fetchDeploymentOffsets() {
    Map<TopicPartition, Long> offsets = new HashMap<>();
    deploymentGroup
        .fetchUnreadRanges(describeTopics(inputs), TIMEOUT_MS)
        .forEach((partition, range) -> offsets.put(partition, range.startOffset()));
    return offsets;
  }

  /**
   * Returns whether the consumer group's input offsets are at or beyond the deployment's input
   * offsets.
   */
  boolean hasHandedOverTo(ConsumerGroupAdmin consumerGroup) {
    Map<TopicPartition, Long> offsets = fetchDeploymentOffsets();
    return consumerGroup.fetchUnreadRanges(describeTopics(inputs), TIMEOUT_MS).entrySet().stream()
        .allMatch(
            entry -> entry.getValue().startOffset() >= offsets.getOrDefault(entry.getKey(), 0L));
  }

  /**
   * Commits the end offset of each output partition on which the group has no offset. By default
   * its consumers would start at the latest offset, and miss the first events. A group that already
   * consumes the output keeps its position.
   */
  private void initializeOutputOffsets(ConsumerGroupAdmin consumerGroup) {
    // Fetches the output's end offsets before the group's offsets. Any instance that writes to the
    // output after this fetch has already set the group's offsets.
    Map<TopicPartition, Long> endOffsets =
        new HashMap<>(
            admin.fetchEndOffsets(describeTopics(outputs), IsolationLevel.READ_COMMITTED));
    endOffsets.keySet().removeAll(consumerGroup.fetchCommittedOffsets().keySet());
    if (!consumerGroup.commitOffsets(endOffsets)) {
      requireNoMembersOnOtherTopics(consumerGroup);
    }
  }

  /**
   * Throws if the group has members that consume other topics. Kafka rejects offset changes for a
   * group with any members.
   */
  private void requireNoMembersOnOtherTopics(ConsumerGroupAdmin consumerGroup) {
    if (consumerGroup.hasMembers() && !consumerGroup.mayBeConsumingTopics(outputs)) {
      throw new ConfigurationException(
          "group %s has running consumers, so its offsets on %s cannot be set, and it could miss the first events. Stop them all first"
              .formatted(consumerGroup.getGroupId(), String.join(", ", outputs)));
    }
  }

  /**
   * Advances the group's input offsets to the deployment's. It never moves a valid offset
   * backwards, so it is idempotent. Returns false if the group has members.
   */
  boolean copyOffsetsToGroup(ConsumerGroupAdmin consumerGroup) {
    Map<TopicPartition, OffsetAndMetadata> committedOffsets = consumerGroup.fetchCommittedOffsets();
    Map<TopicPartition, Long> offsets = new HashMap<>();
    deploymentGroup
        .fetchUnreadRanges(describeTopics(inputs), TIMEOUT_MS)
        .forEach((partition, range) -> {
          OffsetAndMetadata committed = committedOffsets.get(partition);
          boolean isAhead =
              committed != null
                  && committed.offset() > range.startOffset()
                  && committed.offset() <= range.endOffset();
          offsets.put(
              partition, isAhead ? requireNonNull(committed).offset() : range.startOffset());
        });
    return consumerGroup.commitOffsets(offsets);
  }

  /** Returns whether no open transaction has a pending commit of the deployment's input offsets. */
  boolean hasStableInputOffsets() {
    return deploymentGroup.hasStableOffsetsOn(describeTopics(inputs));
  }

  private Collection<TopicInfo> describeTopics(Set<String> topics) {
    return admin.describeTopics(topics).values();
  }
}
