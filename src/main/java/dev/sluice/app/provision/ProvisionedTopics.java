package dev.sluice.app.provision;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.event.TopicLimits;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A deployment's topics, as they exist in the cluster after provisioning.
 *
 * @param partitionCount the number of partitions to which tenants are assigned, fixed at the first
 *     start
 * @param taskCount the largest partition count among the source topics
 * @param topicsByName every topic that the topology reads or writes
 * @param eventTopicNames the topics to which events are written
 * @param hasNewChangelogs whether this start created the changelogs
 * @param hasNewRetryTopic whether this start created the retry topic
 */
public record ProvisionedTopics(
    int partitionCount,
    int taskCount,
    TopicTemplate template,
    Map<String, TopicInfo> topicsByName,
    List<String> eventTopicNames,
    boolean hasNewChangelogs,
    boolean hasNewRetryTopic) {
  public TopicInfo getTopic(String name) {
    return requireNonNull(topicsByName.get(name), name);
  }

  public TopicLimits getLimits(String topic) {
    return getTopic(topic).getLimits();
  }

  public IntStream streamMaxMessageBytes() {
    return eventTopicNames.stream().map(this::getLimits).mapToInt(TopicLimits::maxMessageBytes);
  }

  /** Returns the topic id of the tenants changelog, which differs across clusters and resets. */
  public String getTenantsChangelogId(Configuration config) {
    return getTopic(config.getInternalTopics().tenantsChangelog()).id();
  }

  /** Returns the descriptor to store for a start with {@code config} on these topics. */
  public DeploymentDescriptor toDescriptor(Configuration config) {
    return DeploymentDescriptor.of(
        config,
        partitionCount,
        config.getInternalTopics().changelogs().stream()
            .collect(Collectors.toMap(name -> name, name -> getTopic(name).id())));
  }
}
