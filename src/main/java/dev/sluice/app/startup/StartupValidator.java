package dev.sluice.app.startup;

import static java.util.Objects.requireNonNull;

import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.GroupTimeouts;
import dev.sluice.app.drain.InFlightEventScanner;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.offsets.OffsetRecovery;
import dev.sluice.app.offsets.OffsetSnapshot;
import dev.sluice.app.offsets.SourceOffsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Rejects a start that would abandon a backlog, give a tenant its quota twice, or deliver
 * duplicates. Its only change to the cluster is to restore expired offsets.
 */
final class StartupValidator {
  private static final Logger LOG = LoggerFactory.getLogger(StartupValidator.class);

  private final Configuration config;
  private final AdminFacade admin;
  private final ConsumerGroupAdmin group;
  private final TopicRecordClient recordClient;
  private final DeploymentStore store;
  private final InternalTopics internalTopics;

  StartupValidator(
      Configuration config,
      AdminFacade admin,
      TopicRecordClient recordClient,
      DeploymentStore store) {
    this.config = config;
    this.admin = admin;
    this.recordClient = recordClient;
    this.store = store;
    group = admin.getGroup(config.name());
    internalTopics = config.getInternalTopics();
  }

  /** Validates the start. Returns the stored descriptor if its changelogs still exist. */
  Optional<DeploymentDescriptor> validateStartup() {
    Optional<DeploymentDescriptor> stored = store.readValue(DeploymentDescriptor.TYPE);
    if (stored
        .filter(previous -> previous.outputs().equals(config.topics().getOutputsByInput()))
        .isEmpty()) {
      store.readOtherDeployments().forEach(this::rejectOtherDeploymentWithSameTopics);
    }
    Map<String, TopicInfo> changelogs = admin.describeTopics(internalTopics.changelogs());
    Optional<DeploymentDescriptor> resumable =
        stored.filter(previous -> hasIntactChangelogs(previous, changelogs));
    TopicInfo tenantsChangelog = changelogs.get(internalTopics.tenantsChangelog());
    if (tenantsChangelog != null) {
      OffsetRecovery recovery =
          new OffsetRecovery(
              store
                  .getCachedValue(OffsetSnapshot.TYPE)
                  .filter(_ -> resumable.isPresent())
                  .orElse(OffsetSnapshot.EMPTY),
              SourceOffsets.fetch(admin, config));
      recovery.requireExactOffsets(group);
      if (!recovery.snapshotExplainsMissingOffsets()) {
        requireOffsetsIfStateExists(tenantsChangelog);
      }
      // Restores lost offsets before validateChanges, which uses them to count unread records.
      recovery.restoreOffsets(group);
      resumable.ifPresent(this::validateChanges);
      if (stored.isEmpty() && !group.fetchCommittedOffsets().isEmpty()) {
        LOG.warn(
            "The last start's settings are unknown, so the current ones are stored without validation. If `tenant` or the topics differ, stop, delete topic {}, and undo the change",
            DeploymentStore.getTopicName(config.name()));
      }
    }
    return resumable;
  }

  private void rejectOtherDeploymentWithSameTopics(String otherName, DeploymentDescriptor other) {
    for (String input : config.topics().inputs()) {
      String output = config.topics().resolveOutput(input);
      if (output.equals(other.outputs().get(input))) {
        throw new ConfigurationException(
            ("deployment \"%s\" already limits %s into %s. As \"%s\", Sluice would deliver every event again, and abandon that deployment's backlog."
                    + " Set `name: %1$s`. If that deployment is permanently retired, delete topic %s")
                .formatted(
                    otherName,
                    input,
                    output,
                    config.name(),
                    DeploymentStore.getTopicName(otherName)));
      }
    }
  }

  private boolean hasIntactChangelogs(
      DeploymentDescriptor previous, Map<String, TopicInfo> changelogs) {
    Map<Boolean, List<String>> namesByIsIntact =
        internalTopics.changelogs().stream()
            .collect(
                Collectors.partitioningBy(name ->
                    changelogs.containsKey(name)
                        && changelogs.get(name).id().equals(previous.changelogs().get(name))));
    List<String> deletedNames = requireNonNull(namesByIsIntact.get(false));
    if (deletedNames.size() == internalTopics.changelogs().size()) {
      LOG.error(
          "The changelogs of {} were deleted, so its balances and waiting events are lost. Starting with empty state",
          config.name());
      return false;
    }
    if (!deletedNames.isEmpty()) {
      throw new ConfigurationException(
          "topic %s was deleted, so part of the state is lost. To continue without the balances and waiting events, stop every instance and delete both of %s"
              .formatted(
                  deletedNames.getFirst(), String.join(" and ", internalTopics.changelogs())));
    }
    return true;
  }

  private void validateChanges(DeploymentDescriptor previous) {
    List<DeploymentDescriptor.IncompatibleChange> changes = previous.findChangesTo(config);
    List<String> descriptions =
        changes.stream().map(DeploymentDescriptor.IncompatibleChange::description).toList();
    List<String> unsafeDescriptions =
        changes.stream()
            .filter(DeploymentDescriptor.IncompatibleChange::requiresEmptyBacklog)
            .map(DeploymentDescriptor.IncompatibleChange::description)
            .toList();
    if (descriptions.isEmpty()) {
      return;
    }
    if (!group.awaitNoMembers(GroupTimeouts.GROUP_EXIT_TIMEOUT)) {
      throw new ConfigurationException(
          "%s, but other instances of %s still run with the previous settings. Stop them all first, or undo the change"
              .formatted(String.join("; ", descriptions), config.name()));
    }
    if (!unsafeDescriptions.isEmpty()) {
      new InFlightEventScanner(config, admin, previous)
          .findInFlightEvents()
          .ifPresent(blocker -> {
            throw new ConfigurationException(
                "%s, but %s, and would be reordered, misrouted or lost. Undo the change, and empty the backlog with `sluice drain`. Then make the change, and run `sluice drain --cancel`"
                    .formatted(String.join("; ", unsafeDescriptions), blocker.description()));
          });
    }
    LOG.info("Changed since the last start: {}", String.join("; ", descriptions));
  }

  /**
   * Rejects a non-empty changelog whose group has no offsets. State and offsets are committed
   * together, but Kafka deletes the offsets after a week without members.
   */
  private void requireOffsetsIfStateExists(TopicInfo changelog) {
    if (!group.fetchCommittedOffsets().isEmpty()) {
      return;
    }
    AtomicBoolean hasState = new AtomicBoolean();
    recordClient.readToEnd(changelog, _ -> hasState.set(true));
    // Fetch the offsets again, because another instance may have made its first commit meanwhile.
    if (hasState.get() && group.fetchCommittedOffsets().isEmpty()) {
      List<String> sourceTopics = SourceOffsets.getTopicNames(config);
      throw new ConfigurationException(
          ("group %s has state but no offsets: they expired or were deleted, so Sluice would deliver its input again. Give the time up to which it had read:"
                  + " kafka-consumer-groups.sh --group %1$s --topic %s --reset-offsets --to-datetime TIME --execute")
              .formatted(config.name(), String.join(" --topic ", sourceTopics)));
    }
  }
}
