package dev.sluice.app.provision;

import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.kafka.TopicRecordClient;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.TopicConfig;

/**
 * Builds the creation request of each topic that a deployment needs besides its inputs.
 *
 * @param partitionCount the number of partitions to which tenants are assigned
 */
public record TopicSpecs(Configuration config, TopicTemplate template, int partitionCount) {
  List<NewTopic> buildAllTopics() {
    return Stream.of(
            buildOutputTopics(),
            List.of(buildRetryTopic(), buildDeadLetterTopic(), buildRekeyTopic()),
            buildSharesTopic().stream().toList(),
            buildChangelogTopics(Math.max(partitionCount, template.getPartitionCount())),
            List.of(buildDeploymentTopic(), buildPoliciesTopic()))
        .flatMap(List::stream)
        .toList();
  }

  List<NewTopic> buildOutputTopics() {
    TopicNames topics = config.topics();
    return topics.getDistinctOutputs().stream()
        .map(output ->
            new TopicTemplate(
                    template.inputs().stream()
                        .filter(input -> topics.resolveOutput(input.name()).equals(output))
                        .toList())
                .buildOutputTopic(output))
        .toList();
  }

  NewTopic buildRetryTopic() {
    return template.buildRetryTopic(config.topics().retry(), partitionCount);
  }

  NewTopic buildDeadLetterTopic() {
    return template.buildDeadLetterTopic(config.topics().deadLetter());
  }

  NewTopic buildRekeyTopic() {
    return buildRepartitionTopic(getInternalTopics().rekey());
  }

  Optional<NewTopic> buildSharesTopic() {
    NewTopic shares = buildRepartitionTopic(getInternalTopics().shares());
    // Records on the shares topic have timestamp 0, so that Streams processes them before any
    // event.
    shares
        .configs()
        .put(TopicConfig.MESSAGE_TIMESTAMP_BEFORE_MAX_MS_CONFIG, Long.toString(Long.MAX_VALUE));
    return config.downstream().protection().map(_ -> shares);
  }

  List<NewTopic> buildChangelogTopics(int taskCount) {
    return getInternalTopics().changelogs().stream()
        .map(name -> buildCompactedTopic(name, taskCount))
        .toList();
  }

  NewTopic buildDeploymentTopic() {
    return buildCompactedTopic(DeploymentStore.getTopicName(config.name()), 1);
  }

  public NewTopic buildPoliciesTopic() {
    NewTopic policies = buildCompactedTopic(PolicyTopicStore.getTopicName(config.name()), 1);
    policies
        .configs()
        .put(
            TopicConfig.MAX_MESSAGE_BYTES_CONFIG,
            Integer.toString(TopicRecordClient.MAX_WRITE_BYTES));
    return policies;
  }

  private NewTopic buildRepartitionTopic(String name) {
    return template.buildInternalTopic(
        name, partitionCount, getInternalTopics().rekeySettings(), config.kafka());
  }

  private NewTopic buildCompactedTopic(String name, int topicPartitionCount) {
    return template.buildInternalTopic(
        name, topicPartitionCount, getInternalTopics().changelogSettings(), config.kafka());
  }

  private InternalTopics getInternalTopics() {
    return config.getInternalTopics();
  }
}
