package dev.sluice.app.offsets;

import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/**
 * The group's committed offsets and the end offsets of the source topics, as fetched from Kafka.
 *
 * @param topics the source topics that exist
 * @param writeMark see {@link OffsetSnapshot#writeMark}
 */
public record SourceOffsets(
    Map<String, TopicInfo> topics,
    long writeMark,
    Map<TopicPartition, OffsetAndMetadata> committedOffsets,
    Map<TopicPartition, Long> endOffsets) {
  private static final Duration MARKER_TIMEOUT = Duration.ofSeconds(1);

  /** Returns the names of the source topics: the inputs, the retry topic and the rekey topic. */
  public static List<String> getTopicNames(Configuration config) {
    return Stream.concat(
            config.topics().inputs().stream(),
            Stream.of(config.topics().retry(), config.getInternalTopics().rekey()))
        .toList();
  }

  public static SourceOffsets fetch(AdminFacade admin, Configuration config) {
    ConsumerGroupAdmin group = admin.getGroup(config.name());
    Map<String, TopicInfo> topics = admin.describeTopics(getTopicNames(config));
    // Fetches the sum of the written topics' end offsets first, so that any commit after the
    // group's offsets are read changes that sum.
    long writeMark = fetchWrittenEndOffsetSum(admin, config);
    boolean hasStableOffsets = topics.isEmpty() || group.hasStableOffsetsOn(topics.values());
    return new SourceOffsets(
        topics,
        hasStableOffsets ? writeMark : OffsetSnapshot.NONE,
        group.fetchCommittedOffsets(),
        admin.fetchEndOffsets(topics.values(), IsolationLevel.READ_COMMITTED));
  }

  /**
   * Waits until the last commit's transaction markers are written. A commit returns earlier, and a
   * late marker would change the end offsets that the snapshot records.
   */
  static void awaitTransactionMarkers(AdminFacade admin, Configuration config) {
    admin
        .describeTopics(getWrittenTopicNames(config))
        .values()
        .forEach(topic -> admin.awaitOpenTransactions(topic, MARKER_TIMEOUT));
    Collection<TopicInfo> sources = admin.describeTopics(getTopicNames(config)).values();
    var _ =
        AdminFacade.pollUntilPresent(
            MARKER_TIMEOUT,
            () ->
                Optional.of(admin.getGroup(config.name()))
                    .filter(group -> group.hasStableOffsetsOn(sources)));
  }

  /**
   * Returns the topics whose end offsets reveal any processing. Each consumed event is released,
   * rekeyed, dead-lettered or counted in the tenants store, and so advances one of these topics.
   */
  private static List<String> getWrittenTopicNames(Configuration config) {
    InternalTopics internalTopics = config.getInternalTopics();
    return Stream.concat(
            Stream.of(
                internalTopics.tenantsChangelog(),
                internalTopics.rekey(),
                config.topics().deadLetter()),
            config.topics().getDistinctOutputs().stream())
        .toList();
  }

  private static long fetchWrittenEndOffsetSum(AdminFacade admin, Configuration config) {
    List<String> names = getWrittenTopicNames(config);
    Collection<TopicInfo> writtenTopics = admin.describeTopics(names).values();
    return writtenTopics.size() < names.size()
        ? OffsetSnapshot.NONE
        : admin.fetchEndOffsets(writtenTopics, IsolationLevel.READ_UNCOMMITTED).values().stream()
            .mapToLong(Long::longValue)
            .sum();
  }

  /**
   * Returns the group's committed offset on the partition, or {@link OffsetSnapshot#NONE} if there
   * is none.
   */
  long getCommittedOffset(TopicPartition partition) {
    OffsetAndMetadata committed = committedOffsets.get(partition);
    return committed == null ? OffsetSnapshot.NONE : committed.offset();
  }

  long getEndOffset(TopicPartition partition) {
    return endOffsets.getOrDefault(partition, 0L);
  }

  boolean hasCommits(TopicInfo topic) {
    return topic.listPartitions().stream()
        .anyMatch(partition -> getCommittedOffset(partition) != OffsetSnapshot.NONE);
  }
}
