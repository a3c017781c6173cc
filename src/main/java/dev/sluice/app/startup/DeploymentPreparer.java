package dev.sluice.app.startup;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.StartPosition;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.DrainState;
import dev.sluice.app.drain.OffsetHandover;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.provision.TombstoneRetention;
import dev.sluice.app.provision.TopicProvisioner;
import java.util.Optional;

/**
 * Runs the steps that precede each start of Kafka Streams: validation, topic provisioning, initial
 * offsets, and the records of the deployment topic. Several instances may run them concurrently.
 */
public final class DeploymentPreparer {
  private DeploymentPreparer() {}

  /**
   * Prepares the cluster for {@code config}, and returns the deployment's topics.
   *
   * @throws ConfigurationException if the topics or the stored state conflict with {@code config}
   */
  public static ProvisionedTopics prepareDeployment(
      Configuration config, AdminFacade admin, DeploymentStateTrackers trackers) {
    TopicRecordClient recordClient = new TopicRecordClient(config.kafka());
    DeploymentStore store = trackers.store();
    Optional<DeploymentDescriptor> previous =
        new StartupValidator(config, admin, recordClient, store).validateStartup();
    OffsetHandover handover =
        new OffsetHandover(admin, config.name(), config.topics().getOutputsByInput());
    StartPosition startPosition =
        previous.isEmpty() ? config.startFrom() : StartPosition.EarliestOrLatest.EARLIEST;
    handover.validateStartPosition(startPosition);

    ProvisionedTopics provisionedTopics =
        new TopicProvisioner(admin, config).provisionTopics(previous);
    new TombstoneRetention(config).enforceRetention(admin, store, provisionedTopics);
    handover.applyStartPosition(startPosition);
    trackers.backlogTracker().detectChangelogDeletion(provisionedTopics);
    trackers.offsetTracker().updateSnapshotAtStartup(previous.isPresent());
    // Writes an initial drain state with a checksum. From then on, a record from another writer
    // cannot start a drain.
    store.writeIfAbsent(DrainState.TYPE, DrainState.NOT_DRAINING);
    DeploymentDescriptor current = provisionedTopics.toDescriptor(config);
    if (!previous.equals(Optional.of(current))) {
      store.writeValue(DeploymentDescriptor.TYPE, current);
    }
    trackers
        .retryTopicElection()
        .prepareClaim(
            provisionedTopics.getTopic(config.topics().retry()),
            provisionedTopics.hasNewRetryTopic());
    store.rewriteValuesFollowedByInvalidRecords();
    return provisionedTopics;
  }
}
