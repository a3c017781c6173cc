package dev.sluice.app.retrytopic;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.report.PartitionReport;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes processed records from the local partitions of the retry topic, so that their payloads
 * are not retained. Calls must not overlap.
 */
public final class RetryTopicPurger {
  private static final Logger LOG = LoggerFactory.getLogger(RetryTopicPurger.class);

  /** The maximum time for which a processed record is kept, so that operators can inspect it. */
  private static final long MAX_GRACE_MS = Duration.ofHours(1).toMillis();

  private static final long MIN_INTERVAL_MS = 5000;
  private static final long MAX_INTERVAL_MS = 60_000;

  private final AdminFacade admin;
  private final String groupId;
  private final TopicInfo retryTopic;
  private final Supplier<List<PartitionReport>> localReports;
  private final RetryTopicElection election;
  private final long graceMs;
  private final Map<TopicPartition, Long> deletedEndOffsets = new HashMap<>();
  private boolean isDenied;

  public RetryTopicPurger(
      AdminFacade admin,
      Configuration config,
      ProvisionedTopics provisionedTopics,
      Supplier<List<PartitionReport>> localReports,
      RetryTopicElection election) {
    this.election = election;
    this.admin = admin;
    this.localReports = localReports;
    groupId = config.name();
    retryTopic = provisionedTopics.getTopic(config.topics().retry());
    graceMs = Math.min(MAX_GRACE_MS, provisionedTopics.template().getMaxRetentionMs());
  }

  public long getIntervalMs() {
    return Math.clamp(graceMs / 10, MIN_INTERVAL_MS, MAX_INTERVAL_MS);
  }

  public void purgeRecords() {
    if (isDenied || !election.isSoleDeployment()) {
      return;
    }
    Map<TopicPartition, Long> offsets = findDeletableOffsets();
    try {
      if (!offsets.isEmpty()) {
        admin.deleteRecords(offsets);
        deletedEndOffsets.putAll(offsets);
      }
    } catch (AuthorizationException _) {
      isDenied = true;
      LOG.warn(
          "Processed records stay on topic {} until its retention ends. Grant Delete on it",
          retryTopic.name());
    }
  }

  private Map<TopicPartition, Long> findDeletableOffsets() {
    // Fetches the committed offsets before the partition reports, so that the reports cover every
    // record below those offsets.
    Map<TopicPartition, OffsetAndMetadata> committedOffsets =
        admin.getGroup(groupId).fetchCommittedOffsets();
    Map<TopicPartition, Long> firstRecentOffsets =
        admin.listOffsets(
            List.of(retryTopic),
            OffsetSpec.forTimestamp(System.currentTimeMillis() - graceMs),
            IsolationLevel.READ_UNCOMMITTED);
    Map<TopicPartition, Long> offsets = new HashMap<>();
    for (PartitionReport report : localReports.get()) {
      TopicPartition partition = new TopicPartition(retryTopic.name(), report.partition());
      OffsetAndMetadata committed = committedOffsets.get(partition);
      // Skips a partition with an ignored record. That record may belong to a deployment that the
      // ACLs hide, which may not have read it yet.
      if (committed != null && report.stats().ignored() == 0) {
        long recentOffset = firstRecentOffsets.getOrDefault(partition, -1L);
        long offset =
            Math.min(committed.offset(), recentOffset < 0 ? Long.MAX_VALUE : recentOffset);
        if (offset > deletedEndOffsets.getOrDefault(partition, 0L)) {
          offsets.put(partition, offset);
        }
      }
    }
    return offsets;
  }
}
