package dev.sluice.app.provision;

import dev.sluice.InternalTopics;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.StartPosition;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.errors.AuthorizationException;

/**
 * The topics and ACLs that an administrator must create for a deployment that may neither create
 * nor alter topics. The component names are the JSON fields of {@code sluice topics --json}.
 */
public record ClusterRequirements(List<Topic> topics, List<Acl> acls) {
  /**
   * A topic to create.
   *
   * @param replicas -1 for the broker's default
   */
  public record Topic(
      String name, int partitions, int replicas, SortedMap<String, String> settings) {}

  /**
   * An ACL that the deployment's principal needs.
   *
   * @param resource {@code topic}, {@code group} or {@code transactional-id}
   */
  public record Acl(String resource, String name, boolean prefixed, List<String> operations) {}

  /**
   * Derives the requirements from the input topics' settings. It changes nothing in the cluster.
   *
   * @param handoverGroupIds the groups to which a drain may hand over offsets
   */
  public static ClusterRequirements fetchRequirements(
      Configuration config, List<String> handoverGroupIds) {
    return AdminFacade.runWithAdmin(
        config,
        admin -> {
          List<String> inputs = config.topics().inputs();
          TopicTemplate template = TopicTemplate.of(inputs, admin.describeTopics(inputs), admin);
          TopicSpecs specs =
              new TopicSpecs(
                  config,
                  template,
                  findExistingPartitionCount(config, admin).orElse(template.getPartitionCount()));
          return new ClusterRequirements(
              specs.buildAllTopics().stream()
                  .map(topic ->
                      new Topic(
                          topic.name(),
                          topic.numPartitions(),
                          topic.replicationFactor(),
                          new TreeMap<>(topic.configs())))
                  .toList(),
              listRequiredAcls(config, specs, handoverGroupIds));
        });
  }

  /**
   * Returns the rekey topic's partition count, which stays fixed even if an input gains partitions.
   */
  private static Optional<Integer> findExistingPartitionCount(
      Configuration config, AdminFacade admin) {
    try {
      return admin.describeTopic(config.getInternalTopics().rekey()).map(TopicInfo::partitionCount);
    } catch (AuthorizationException _) {
      // A principal without ACLs on the rekey topic has not run the deployment yet.
      return Optional.empty();
    }
  }

  private static List<Acl> listRequiredAcls(
      Configuration config, TopicSpecs specs, List<String> handoverGroupIds) {
    Set<String> offsetTransferGroupIds = new TreeSet<>(handoverGroupIds);
    if (config.startFrom() instanceof StartPosition.GroupOffsets source) {
      offsetTransferGroupIds.add(source.group());
    }
    Optional<String> monitoredGroupId = config.downstream().consumerGroup();
    InternalTopics internalTopics = config.getInternalTopics();

    List<Acl> acls = new ArrayList<>();
    config
        .topics()
        .inputs()
        .forEach(
            input -> acls.add(new Acl("topic", input, false, List.of("Read", "DescribeConfigs"))));
    for (NewTopic topic : specs.buildAllTopics()) {
      List<String> operations = new ArrayList<>(List.of("Read", "Write", "DescribeConfigs"));
      if (List.of(internalTopics.rekey(), internalTopics.shares()).contains(topic.name())) {
        // Streams purges consumed records from repartition topics.
        operations.add("Delete");
      }
      acls.add(new Acl("topic", topic.name(), false, operations));
    }
    acls.add(new Acl("group", config.name(), false, List.of("Read")));
    offsetTransferGroupIds.forEach(
        group -> acls.add(new Acl("group", group, false, List.of("Read"))));
    monitoredGroupId
        .filter(group -> !offsetTransferGroupIds.contains(group))
        .ifPresent(group -> acls.add(new Acl("group", group, false, List.of("Describe"))));
    acls.add(new Acl("transactional-id", config.name() + "-", true, List.of("Write")));
    return acls;
  }
}
