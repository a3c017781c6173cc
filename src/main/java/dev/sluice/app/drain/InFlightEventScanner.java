package dev.sluice.app.drain;

import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.internal.engine.state.TenantStateCodec;
import dev.sluice.internal.engine.storage.PagedBacklogTotals;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.streams.record.RekeyRecord;
import dev.sluice.internal.streams.record.SluiceHeaders;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;

/**
 * Finds the events that a deployment has consumed but not yet released. It reads only Kafka topics,
 * so it needs no running instance. Not thread-safe.
 */
public final class InFlightEventScanner {
  /**
   * How long to wait for open transactions. It exceeds the time that a broker needs to abort a
   * crashed instance's transaction.
   */
  private static final Duration TRANSACTION_END_TIMEOUT = Duration.ofSeconds(25);

  /**
   * The number of offsets at the end of each partition that are scanned first, so that a large lag
   * needs no full scan.
   */
  private static final long TAIL_OFFSET_COUNT = 1000;

  private final AdminFacade admin;
  private final TopicRecordClient recordClient;
  private final ConsumerGroupAdmin deploymentGroup;
  private final InternalTopics internalTopics;
  private final String retryTopic;

  /**
   * The number of waiting events under each queue's store key, as of {@link #changelogPositions}.
   */
  private final Map<Bytes, Long> eventCountsByQueueKey = new HashMap<>();

  private final Map<Integer, PagedBacklogTotals> pagedTotalsByPartition = new HashMap<>();
  private final Map<TopicPartition, OffsetAndMetadata> changelogPositions = new HashMap<>();

  public InFlightEventScanner(
      Configuration config, AdminFacade admin, DeploymentDescriptor descriptor) {
    this.admin = admin;
    recordClient = new TopicRecordClient(config.kafka());
    deploymentGroup = admin.getGroup(config.name());
    internalTopics = config.getInternalTopics();
    retryTopic = descriptor.retry();
  }

  /**
   * Checks the retry topic, the rekey topic and the backlog in the order in which events move
   * through them, so that no event is missed. The initial backlog check only avoids scanning a
   * retry topic that is full of tickets.
   */
  public Optional<DrainBlocker> findInFlightEvents() {
    return findBacklog()
        .or(() -> scanAfterOpenTransactionsEnd(retryTopic, this::findUnreadEvents))
        .or(() -> scanAfterOpenTransactionsEnd(internalTopics.rekey(), this::findUnreadEvents))
        .or(this::findBacklog);
  }

  /** Returns a blocker if {@code output} has events beyond the group's committed offsets. */
  Optional<DrainBlocker> findUnconsumedOutput(ConsumerGroupAdmin consumerGroup, String output) {
    return scanAfterOpenTransactionsEnd(
        output,
        topic -> {
          Map<TopicPartition, ConsumerGroupAdmin.UnreadRange> unreadRanges =
              consumerGroup.fetchUnreadRanges(
                  List.of(topic), (int) TRANSACTION_END_TIMEOUT.toMillis());
          long unreadOffsetCount =
              unreadRanges.values().stream()
                  .mapToLong(range -> range.endOffset() - range.startOffset())
                  .sum();
          // A positive offset lag may consist only of transaction markers and aborted records.
          boolean hasEvents =
              unreadOffsetCount > 0
                  && (hasEvents(topic, unreadRanges, TAIL_OFFSET_COUNT)
                      || hasEvents(topic, unreadRanges, unreadOffsetCount));
          return hasEvents
              ? DrainBlocker.of(
                  unreadOffsetCount,
                  "group %s has up to %,d events of %s to read and commit",
                  consumerGroup.getGroupId(),
                  unreadOffsetCount,
                  output)
              : Optional.empty();
        });
  }

  private boolean hasEvents(
      TopicInfo topic,
      Map<TopicPartition, ConsumerGroupAdmin.UnreadRange> unreadRanges,
      long tailOffsetCount) {
    Map<TopicPartition, OffsetAndMetadata> startOffsets = new HashMap<>();
    unreadRanges.forEach((partition, range) ->
        startOffsets.put(
            partition,
            new OffsetAndMetadata(
                Math.max(range.startOffset(), range.endOffset() - tailOffsetCount))));
    return countEvents(topic, startOffsets, _ -> 1) > 0;
  }

  private Optional<DrainBlocker> scanAfterOpenTransactionsEnd(
      String topicName, Function<TopicInfo, Optional<DrainBlocker>> scan) {
    return admin
        .describeTopic(topicName)
        .flatMap(topic ->
            admin.awaitOpenTransactions(topic, TRANSACTION_END_TIMEOUT)
                ? scan.apply(topic)
                : DrainBlocker.of(0, "a transaction on %s is still open", topicName));
  }

  /**
   * Finds unread records that are new events. A record with a ticket is not one, because a backlog
   * counts its event.
   */
  private Optional<DrainBlocker> findUnreadEvents(TopicInfo topic) {
    long eventCount =
        countEvents(topic, deploymentGroup.fetchCommittedOffsets(), this::countNewEvents);
    return eventCount == 0
        ? Optional.empty()
        : DrainBlocker.of(eventCount, "%,d events are unread on %s", eventCount, topic.name());
  }

  private long countNewEvents(ConsumerRecord<byte[], byte[]> record) {
    if (record.topic().equals(internalTopics.rekey())
        && RekeyRecord.parse(record.key(), record.value(), record.headers())
            instanceof RekeyRecord.EventBatch batch) {
      return batch.events().size();
    }
    return SluiceHeaders.isNewEvent(record.headers()) ? 1 : 0;
  }

  private long countEvents(
      TopicInfo topic,
      Map<TopicPartition, OffsetAndMetadata> startOffsets,
      ToLongFunction<ConsumerRecord<byte[], byte[]>> eventsInRecord) {
    AtomicLong eventCount = new AtomicLong();
    recordClient.readToEnd(
        topic, startOffsets, record -> eventCount.addAndGet(eventsInRecord.applyAsLong(record)));
    return eventCount.get();
  }

  private Optional<DrainBlocker> findBacklog() {
    return scanAfterOpenTransactionsEnd(
        internalTopics.tenantsChangelog(),
        changelog -> {
          recordClient.readToEnd(
              changelog, Map.copyOf(changelogPositions), this::applyChangelogRecord);
          long tenantCount =
              eventCountsByQueueKey.keySet().stream()
                      .filter(key -> TenantStateCodec.isWaitingTenantKey(key.get()))
                      .count()
                  + sumPagedTotals(PagedBacklogTotals::getTenantCount);
          long eventCount =
              eventCountsByQueueKey.values().stream().mapToLong(Long::longValue).sum()
                  + sumPagedTotals(PagedBacklogTotals::getEventCount);
          return tenantCount == 0 && eventCount == 0
              ? Optional.empty()
              : DrainBlocker.of(
                  eventCount,
                  "%,d events of %,d tenant%s still wait",
                  eventCount,
                  tenantCount,
                  tenantCount == 1 ? "" : "s");
        });
  }

  private long sumPagedTotals(ToLongFunction<PagedBacklogTotals> total) {
    return pagedTotalsByPartition.values().stream().mapToLong(total).sum();
  }

  private void applyChangelogRecord(ConsumerRecord<byte[], byte[]> record) {
    changelogPositions.put(
        new TopicPartition(record.topic(), record.partition()),
        new OffsetAndMetadata(record.offset() + 1));
    byte[] value = record.value();
    if (value != null && Arrays.equals(record.key(), StoreKeys.createMetadataKey())) {
      pagedTotalsByPartition.put(record.partition(), PartitionMetadata.readPagedTotals(value));
    }
    long eventCount =
        value == null ? 0 : TenantStateCodec.readWaitingEventCount(record.key(), value);
    if (eventCount > 0 || (value != null && TenantStateCodec.isWaitingTenantKey(record.key()))) {
      eventCountsByQueueKey.put(Bytes.wrap(record.key()), eventCount);
    } else {
      eventCountsByQueueKey.remove(Bytes.wrap(record.key()));
    }
  }
}
