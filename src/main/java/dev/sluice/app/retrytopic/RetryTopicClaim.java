package dev.sluice.app.retrytopic;

import dev.sluice.app.deployment.DeploymentRecordType;

/**
 * A deployment's role on its retry topic, stored in the deployment topic.
 *
 * @param created whether this deployment created the topic, which permits it to purge records
 * @param primary whether this deployment delivers the records that name no deployment
 */
public record RetryTopicClaim(
    int format, String topic, String topicId, boolean created, boolean primary) {
  static final int FORMAT = 1;
  public static final DeploymentRecordType<RetryTopicClaim> TYPE =
      DeploymentRecordType.of("retry-topic", FORMAT, RetryTopicClaim.class);
}
