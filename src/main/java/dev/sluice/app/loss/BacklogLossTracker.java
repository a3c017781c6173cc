package dev.sluice.app.loss;

import dev.sluice.InternalTopics;
import dev.sluice.app.deployment.DeploymentRecordType;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.provision.ProvisionedTopics;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * Stores the backlog size in the deployment topic, so that the lost events can be counted if the
 * changelogs are deleted. Thread-safe.
 */
public final class BacklogLossTracker {
  private static final int FORMAT = 1;
  public static final DeploymentRecordType<BacklogSizeSnapshot> TYPE =
      DeploymentRecordType.of("backlog", FORMAT, BacklogSizeSnapshot.class);

  /**
   * The waiting-event count of each partition, stored under the key {@code backlog} of the
   * deployment topic.
   *
   * @param changelogId the topic id of the tenants changelog
   * @param eventCounts the number of waiting events in each partition that has a backlog
   */
  public record BacklogSizeSnapshot(
      int format, long timeMs, String changelogId, Map<Integer, Long> eventCounts) {}

  private final InternalTopics internalTopics;
  private final DeploymentStore store;
  private final LossRecorder lossRecorder;

  public BacklogLossTracker(
      InternalTopics internalTopics, DeploymentStore store, LossRecorder lossRecorder) {
    this.internalTopics = internalTopics;
    this.store = store;
    this.lossRecorder = lossRecorder;
  }

  /**
   * Reports the stored backlog as lost if the changelogs have been recreated since the snapshot.
   */
  public synchronized void detectChangelogDeletion(ProvisionedTopics provisionedTopics) {
    TopicInfo changelog = provisionedTopics.getTopic(internalTopics.tenantsChangelog());
    Optional<BacklogSizeSnapshot> stored = store.readValue(TYPE);
    // Without topic ids, the only evidence of a deletion is that this start has created the
    // changelogs.
    Predicate<BacklogSizeSnapshot> isCurrent =
        snapshot ->
            AdminFacade.hasTopicId(changelog)
                ? snapshot.changelogId().equals(changelog.id())
                : !provisionedTopics.hasNewChangelogs() || snapshot.eventCounts().isEmpty();
    if (stored.filter(isCurrent).isPresent()) {
      return;
    }
    stored.ifPresent(snapshot -> reportDeletion(changelog, snapshot));
    writeSnapshot(changelog.id(), Map.of());
  }

  private void reportDeletion(TopicInfo replacement, BacklogSizeSnapshot snapshot) {
    long eventCount = snapshot.eventCounts().values().stream().mapToLong(Long::longValue).sum();
    lossRecorder.addDeletedTopic(
        replacement,
        snapshot.changelogId(),
        snapshot.timeMs(),
        eventCount,
        "Topics %s were deleted. At %s they held %d waiting events (by partition: %s)"
            .formatted(
                String.join(" and ", internalTopics.changelogs()),
                Instant.ofEpochMilli(snapshot.timeMs()),
                eventCount,
                new TreeMap<>(snapshot.eventCounts())));
    lossRecorder.flushLosses();
  }

  /**
   * Stores the event counts of the local partitions. If another instance overwrites them
   * concurrently, the next call stores them again.
   */
  public synchronized void captureSnapshot(
      ProvisionedTopics provisionedTopics, Map<Integer, Long> localEventCounts) {
    String changelogId = provisionedTopics.getTopic(internalTopics.tenantsChangelog()).id();
    store
        .readValue(TYPE)
        .filter(stored -> stored.changelogId().equals(changelogId))
        .ifPresent(stored -> {
          Map<Integer, Long> eventCounts = new TreeMap<>(stored.eventCounts());
          eventCounts.putAll(localEventCounts);
          eventCounts.values().removeIf(count -> count == 0);
          if (!eventCounts.equals(stored.eventCounts())) {
            writeSnapshot(changelogId, eventCounts);
          }
        });
  }

  private void writeSnapshot(String changelogId, Map<Integer, Long> eventCounts) {
    store.writeValue(
        TYPE,
        new BacklogSizeSnapshot(FORMAT, System.currentTimeMillis(), changelogId, eventCounts));
  }
}
