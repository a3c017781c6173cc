package dev.sluice.app.startup;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.loss.BacklogLossTracker;
import dev.sluice.app.loss.LossRecorder;
import dev.sluice.app.offsets.OffsetTracker;
import dev.sluice.app.retrytopic.RetryTopicElection;

/**
 * The store of the deployment topic, and the components that maintain its records. They outlive the
 * in-process restarts of Kafka Streams.
 */
public record DeploymentStateTrackers(
    DeploymentStore store,
    LossRecorder lossRecorder,
    OffsetTracker offsetTracker,
    BacklogLossTracker backlogTracker,
    RetryTopicElection retryTopicElection) {
  public static DeploymentStateTrackers create(Configuration config, AdminFacade admin) {
    DeploymentStore store =
        new DeploymentStore(admin, new TopicRecordClient(config.kafka()), config.name());
    LossRecorder lossRecorder = new LossRecorder(store);
    return new DeploymentStateTrackers(
        store,
        lossRecorder,
        new OffsetTracker(config, admin, store, lossRecorder),
        new BacklogLossTracker(config.getInternalTopics(), store, lossRecorder),
        new RetryTopicElection(admin, store));
  }
}
