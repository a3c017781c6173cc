package dev.sluice.app.runtime.monitor;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.DrainState;
import dev.sluice.app.deployment.LocalStateEpoch;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.retrytopic.RetryTopicClaim;
import dev.sluice.internal.event.NewerFormatException;
import java.util.Optional;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Detects the changes in the deployment topic that require a restart of Streams: a drain, a new
 * state epoch, a new retry-topic primary, or new settings. Another instance can store new settings
 * if it finds the group empty while this instance is suspended or disconnected.
 */
public final class DeploymentChangeMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(DeploymentChangeMonitor.class);
  private static final String DEPLOYMENT_CHANGED_MESSAGE =
      "Another instance has changed the deployment";

  private final DeploymentStore store;
  private final String topic;
  private final DeploymentDescriptor localDescriptor;
  private final DrainState drainState;
  private final String stateEpoch;
  private final RetryTopicClaim retryTopicClaim;

  public DeploymentChangeMonitor(
      DeploymentStore store, Configuration config, ProvisionedTopics provisionedTopics) {
    this.store = store;
    topic = DeploymentStore.getTopicName(config.name());
    localDescriptor = provisionedTopics.toDescriptor(config);
    drainState = store.readValue(DrainState.TYPE).orElse(DrainState.NOT_DRAINING);
    stateEpoch = LocalStateEpoch.getCachedId(store);
    retryTopicClaim = store.getCachedValue(RetryTopicClaim.TYPE).orElseThrow();
  }

  /** Returns the deployment's claim on the retry topic, as of this monitor's creation. */
  public RetryTopicClaim getRetryTopicClaim() {
    return retryTopicClaim;
  }

  public DrainState getDrainState() {
    return drainState;
  }

  /** Returns the id of the {@link LocalStateEpoch} as of this monitor's creation. */
  public String getStateEpoch() {
    return stateEpoch;
  }

  /** Reads the deployment topic, and describes any change. Empty if Kafka does not respond. */
  public Optional<String> detectChange() {
    try {
      if (store.refreshCache().isEmpty()) {
        return Optional.of("Topic " + topic + " was deleted");
      }
      if (!store
          .getCachedValue(DeploymentDescriptor.TYPE)
          .orElse(localDescriptor)
          .findChangesTo(localDescriptor)
          .isEmpty()) {
        return Optional.of(DEPLOYMENT_CHANGED_MESSAGE);
      }
      if (store.getCachedValue(DrainState.TYPE).orElse(drainState).stopped()
          != drainState.stopped()) {
        return Optional.of(drainState.stopped() ? "The drain was cancelled" : "A drain has begun");
      }
      if (!LocalStateEpoch.getCachedId(store).equals(stateEpoch)) {
        return Optional.of("Another instance has invalidated all local state");
      }
      if (store.getCachedValue(RetryTopicClaim.TYPE).orElse(retryTopicClaim).primary()
          != retryTopicClaim.primary()) {
        return Optional.of(
            "The primary deployment of topic " + retryTopicClaim.topic() + " has changed");
      }
    } catch (NewerFormatException _) {
      // A record has an unsupported format version. This triggers a restart, which reports the
      // error.
      return Optional.of(DEPLOYMENT_CHANGED_MESSAGE);
    } catch (KafkaException | SluiceFatalException e) {
      LOG.debug("The check of the deployment topic failed, and will be retried", e);
    }
    return Optional.empty();
  }
}
