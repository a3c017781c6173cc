package dev.sluice.app.provision;

import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.TopicConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Creates a deployment's missing topics with settings derived from its inputs, and validates the
 * existing topics. Each instance of this class serves one start.
 */
public final class TopicProvisioner {
  private static final Logger LOG = LoggerFactory.getLogger(TopicProvisioner.class);

  private final AdminFacade admin;
  private final Configuration config;
  private final TopicNames topicNames;
  private final InternalTopics internalTopics;

  /** The latest description of each topic, updated as topics are created or altered. */
  private final Map<String, TopicInfo> topicsByName = new HashMap<>();

  public TopicProvisioner(AdminFacade admin, Configuration config) {
    this.admin = admin;
    this.config = config;
    topicNames = config.topics();
    internalTopics = config.getInternalTopics();
  }

  /**
   * Validates, alters and creates the topics.
   *
   * @param previous the descriptor of the last start, or empty if no state is resumed
   */
  public ProvisionedTopics provisionTopics(Optional<DeploymentDescriptor> previous) {
    List<String> outputs = topicNames.getDistinctOutputs();
    List<String> eventTopicNames =
        Stream.concat(
                outputs.stream(),
                Stream.of(topicNames.retry(), topicNames.deadLetter(), internalTopics.rekey()))
            .toList();
    topicsByName.putAll(
        admin.describeTopics(
            Stream.of(
                    topicNames.inputs(),
                    eventTopicNames,
                    internalTopics.changelogs(),
                    needsSharesTopic() ? List.of(internalTopics.shares()) : List.<String>of())
                .flatMap(List::stream)
                .toList()));
    TopicTemplate template = TopicTemplate.of(topicNames.inputs(), topicsByName, admin);
    int partitionCount =
        previous
            .map(DeploymentDescriptor::partitions)
            .or(() -> findTopic(internalTopics.rekey()).map(TopicInfo::partitionCount))
            .orElse(template.getPartitionCount());
    boolean hasNewRetryTopic = findTopic(topicNames.retry()).isEmpty();
    boolean hasNewChangelogs = findTopic(internalTopics.tenantsChangelog()).isEmpty();

    // Validate before any change, so that a rejected start creates nothing.
    boolean isRetryTopicInUse =
        previous.filter(descriptor -> descriptor.retry().equals(topicNames.retry())).isPresent();
    findTopic(topicNames.retry())
        .ifPresent(topic -> validateRetryTopic(topic, isRetryTopicInUse ? 0 : partitionCount));
    findTopic(topicNames.deadLetter()).ifPresent(topic -> rejectIfCompacted(topic, "dead-letter"));
    findTopic(internalTopics.rekey())
        .ifPresent(topic -> validateRepartitionTopic(topic, "rekey", partitionCount));
    internalTopics
        .changelogs()
        .forEach(name -> findTopic(name).ifPresent(TopicProvisioner::validateChangelog));
    TopicSettingsEnforcer enforcer = new TopicSettingsEnforcer(admin);
    enforceSettings(
        topicNames.retry(),
        topic ->
            enforcer.enforceRetryRetention(topic, template.getMaxRetentionMs(), isRetryTopicInUse));
    enforceSettings(internalTopics.rekey(), enforcer::enforceUnlimitedRetention);
    enforceSettings(internalTopics.shares(), enforcer::enforceUnlimitedRetention);
    internalTopics
        .changelogs()
        .forEach(name -> enforceSettings(name, enforcer::enforceChangelogMessageSize));
    for (String name : List.of(topicNames.deadLetter(), internalTopics.rekey())) {
      enforceSettings(
          name,
          topic ->
              enforcer.enforceEventMessageSize(topic, template.getMaxMessageBytesWithHeadroom()));
    }
    if (previous.isPresent() && findTopic(internalTopics.rekey()).isEmpty()) {
      LOG.error("Topic {} was deleted. Its unconsumed events are lost", internalTopics.rekey());
    }

    TopicSpecs specs = new TopicSpecs(config, template, partitionCount);
    specs.buildOutputTopics().forEach(this::createIfAbsentAndLog);
    // With automatic topic creation, a broker recreates a deleted topic with its default partition
    // count.
    int taskCount =
        Math.max(
            template.getPartitionCount(),
            ensurePartitionCount(createIfAbsentAndLog(specs.buildRetryTopic()), partitionCount)
                .partitionCount());
    createIfAbsentAndLog(specs.buildDeadLetterTopic());
    createInternalTopics(specs, taskCount);
    findTopic(internalTopics.shares())
        .ifPresent(shares -> validateRepartitionTopic(shares, "shares", partitionCount));
    // Streams needs a changelog partition for each task. Its error message advises an application
    // reset, which would lose the backlog.
    internalTopics
        .changelogs()
        .forEach(name -> ensurePartitionCount(findTopic(name).orElseThrow(), taskCount));
    return new ProvisionedTopics(
        partitionCount,
        taskCount,
        template,
        Map.copyOf(topicsByName),
        eventTopicNames,
        hasNewChangelogs,
        hasNewRetryTopic);
  }

  private boolean needsSharesTopic() {
    return config.downstream().protection().isPresent();
  }

  private Optional<TopicInfo> findTopic(String name) {
    return Optional.ofNullable(topicsByName.get(name));
  }

  private static void validateRetryTopic(TopicInfo retry, int partitionCount) {
    rejectIfCompacted(retry, "retry");
    if (retry.partitionCount() < partitionCount) {
      throw new ConfigurationException(
          "the retry topic \"%s\" has %d of the %d partitions that it needs. Run: kafka-topics.sh --alter --topic %1$s --partitions %3$d"
              .formatted(retry.name(), retry.partitionCount(), partitionCount));
    }
  }

  private static void validateRepartitionTopic(TopicInfo topic, String role, int partitionCount) {
    rejectIfCompacted(topic, role);
    if (topic.partitionCount() != partitionCount) {
      throw new ConfigurationException(
          "repartition topic %s has %d partitions; expected %d, fixed at the first start. Stop every instance and delete the topic. Sluice recreates it, and its unconsumed records are lost"
              .formatted(topic.name(), topic.partitionCount(), partitionCount));
    }
  }

  private static void validateChangelog(TopicInfo changelog) {
    if (!changelog.getCleanupPolicy().equals(TopicConfig.CLEANUP_POLICY_COMPACT)) {
      throw new ConfigurationException(
          "changelog %s deletes old records, which would destroy waiting events. Set its cleanup.policy to compact"
              .formatted(changelog.name()));
    }
  }

  private static void rejectIfCompacted(TopicInfo topic, String role) {
    if (topic.isCompacted()) {
      throw new ConfigurationException(
          "the %s topic \"%s\" is compacted, which would destroy events. Set its cleanup.policy to delete"
              .formatted(role, topic.name()));
    }
  }

  /** Applies {@code change} to {@code topic} if it exists, and stores the updated description. */
  private void enforceSettings(String topic, UnaryOperator<TopicInfo> change) {
    topicsByName.computeIfPresent(topic, (_, existing) -> change.apply(existing));
  }

  private TopicInfo ensurePartitionCount(TopicInfo topic, int partitionCount) {
    if (topic.partitionCount() >= partitionCount) {
      return topic;
    }
    TopicInfo updatedTopic = admin.increasePartitions(topic.name(), partitionCount);
    topicsByName.put(topic.name(), updatedTopic);
    LOG.info("Increased topic {} to {} partitions", topic.name(), partitionCount);
    return updatedTopic;
  }

  /** Creates the missing internal topics in one request. */
  private void createInternalTopics(TopicSpecs specs, int taskCount) {
    List<NewTopic> missingTopics = new ArrayList<>(List.of(specs.buildRekeyTopic()));
    specs.buildSharesTopic().ifPresent(missingTopics::add);
    missingTopics.addAll(specs.buildChangelogTopics(taskCount));
    missingTopics.removeIf(topic -> topicsByName.containsKey(topic.name()));
    NewTopic deploymentTopic = specs.buildDeploymentTopic();
    if (admin.describeTopic(deploymentTopic.name()).isEmpty()) {
      missingTopics.add(deploymentTopic);
    }
    if (!missingTopics.isEmpty()) {
      topicsByName.putAll(admin.createTopics(missingTopics));
      // The deployment's store tracks its own topic.
      topicsByName.remove(deploymentTopic.name());
    }
  }

  private TopicInfo createIfAbsentAndLog(NewTopic topic) {
    return topicsByName.computeIfAbsent(
        topic.name(),
        name -> {
          TopicInfo createdTopic = admin.createTopic(topic);
          LOG.info(
              "Created topic {} (partitions: {}, replicas: {})",
              name,
              createdTopic.partitionCount(),
              createdTopic.replicationFactor());
          return createdTopic;
        });
  }
}
