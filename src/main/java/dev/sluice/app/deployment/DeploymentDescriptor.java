package dev.sluice.app.deployment;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.internal.text.KafkaTopicNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The settings on which a deployment's stored state depends. They are stored in the deployment
 * topic, and compared with the configuration at the next start. The component names are JSON field
 * names.
 *
 * @param version the format version
 * @param tenant the {@code tenant} setting in canonical form
 * @param outputs the output topic of each input topic
 * @param retry the name of the retry topic
 * @param partitions the number of partitions to which tenants are assigned
 * @param changelogs the topic id of each changelog, which reveals a recreated topic
 * @param hasSharesTopic whether a cap or a breaker is configured, which adds the shares topic
 */
public record DeploymentDescriptor(
    int version,
    String tenant,
    Map<String, String> outputs,
    String retry,
    int partitions,
    Map<String, String> changelogs,
    boolean hasSharesTopic) {
  private static final int VERSION = 3;
  public static final DeploymentRecordType<DeploymentDescriptor> TYPE =
      new DeploymentRecordType<>(
          "deployment",
          new VersionedJsonCodec("version", VERSION),
          DeploymentDescriptor.class,
          DeploymentDescriptor::migrateToNewestVersion);

  public DeploymentDescriptor {
    boolean hasValidTopics =
        !outputs.isEmpty()
            && Stream.of(outputs.keySet(), outputs.values(), changelogs.keySet(), List.of(retry))
                .flatMap(Collection::stream)
                .allMatch(KafkaTopicNames::isValid);
    if (partitions < 1 || tenant.isBlank() || !hasValidTopics) {
      throw new IllegalArgumentException(
          "a deployment needs a tenant rule, valid topic names and a positive partition count");
    }
  }

  /**
   * A difference between two descriptors that prevents their instances from running concurrently.
   *
   * @param requiresEmptyBacklog whether the change would reorder, misroute or lose waiting events
   */
  public record IncompatibleChange(String description, boolean requiresEmptyBacklog) {}

  public static DeploymentDescriptor of(
      Configuration config, int partitions, Map<String, String> changelogs) {
    return new DeploymentDescriptor(
        VERSION,
        config.tenant().toString(),
        config.topics().getOutputsByInput(),
        config.topics().retry(),
        partitions,
        changelogs,
        config.downstream().protection().isPresent());
  }

  /**
   * Converts a descriptor of version 1 or 2, which has no {@code hasSharesTopic} field. Version 2
   * means that the field is true.
   */
  private static void migrateToNewestVersion(ObjectNode document) {
    int storedVersion = document.path("version").asInt();
    if (storedVersion < VERSION) {
      document.put("version", VERSION).put("hasSharesTopic", storedVersion == 2);
    }
  }

  static List<String> getChangelogNames(String deploymentName) {
    return InternalTopics.of(deploymentName, Configuration.LIMITER_NAME).changelogs();
  }

  boolean belongsTo(String deploymentName) {
    return changelogs.keySet().equals(Set.copyOf(getChangelogNames(deploymentName)));
  }

  /** Returns the topics in {@code existingTopics} that have a stored changelog's name and id. */
  List<TopicInfo> findMatchingChangelogs(Map<String, TopicInfo> existingTopics) {
    return existingTopics.values().stream()
        .filter(topic -> topic.id().equals(changelogs.get(topic.name())))
        .toList();
  }

  public List<IncompatibleChange> findChangesTo(Configuration config) {
    return findChangesTo(of(config, partitions, changelogs));
  }

  /**
   * Lists the incompatible differences from this descriptor to {@code current}. A changed output or
   * dead-letter topic is compatible, because waiting events are sent to the new topic.
   */
  public List<IncompatibleChange> findChangesTo(DeploymentDescriptor current) {
    List<IncompatibleChange> changes = new ArrayList<>();
    if (!tenant.equals(current.tenant)) {
      changes.add(
          new IncompatibleChange(
              "`tenant` was %s, and is now %s".formatted(tenant, current.tenant), true));
    }
    if (!retry.equals(current.retry)) {
      changes.add(
          new IncompatibleChange(
              "the retry topic was %s, and is now %s".formatted(retry, current.retry), true));
    }
    findInputsAbsentFrom(current)
        .forEach(
            input -> changes.add(new IncompatibleChange(input + " is no longer an input", true)));
    current
        .findInputsAbsentFrom(this)
        .forEach(input -> changes.add(new IncompatibleChange(input + " is a new input", false)));
    if (hasSharesTopic() != current.hasSharesTopic()) {
      changes.add(
          new IncompatibleChange(
              "`downstream` %s has a cap or a breaker"
                  .formatted(hasSharesTopic() ? "no longer" : "now"),
              false));
    }
    return changes;
  }

  private Stream<String> findInputsAbsentFrom(DeploymentDescriptor other) {
    return outputs.keySet().stream().filter(input -> !other.outputs.containsKey(input));
  }
}
