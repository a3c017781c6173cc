package dev.sluice.app.fencing;

import dev.sluice.app.config.TopicNames;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.kafka.transaction.BlockedPartitionProbe;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/**
 * The partitions that a deployment reads or writes. The list is cached, because Kafka Streams is
 * restarted with a new instance of this class whenever a topic changes. Thread-safe.
 */
final class MonitoredPartitions {
  private final BlockedPartitionProbe probe;
  private final String internalTopicPrefix;
  private final String redriveId;
  private final Set<String> redriveOffsetTopics;
  private final Set<String> configuredTopics = new HashSet<>();
  private final Set<String> inputTopics = new HashSet<>();
  private String retryTopic = "";
  private List<TopicPartition> partitions = List.of();

  /** Creates an instance that initially monitors only the deployment's internal topics. */
  MonitoredPartitions(TransactionAdmin transactionAdmin) {
    probe = transactionAdmin.createBlockedPartitionProbe();
    internalTopicPrefix = transactionAdmin.getDeploymentName() + "-limiter-";
    redriveId = transactionAdmin.getRedriveTransactionalId();
    redriveOffsetTopics =
        Set.of(
            PolicyTopicStore.getTopicName(transactionAdmin.getDeploymentName()),
            DeploymentStore.getTopicName(transactionAdmin.getDeploymentName()));
  }

  /** Adds the input, output, retry and dead-letter topics. */
  synchronized void addTopics(TopicNames topics) {
    inputTopics.addAll(topics.inputs());
    retryTopic = topics.retry();
    configuredTopics.addAll(topics.inputs());
    configuredTopics.addAll(topics.getDistinctOutputs());
    configuredTopics.addAll(List.of(topics.retry(), topics.deadLetter()));
    partitions = List.of();
  }

  synchronized List<TopicPartition> listAllPartitions() {
    if (partitions.isEmpty()) {
      partitions = probe.listPartitions(configuredTopics, internalTopicPrefix);
    }
    return partitions;
  }

  /**
   * Lists the partitions that {@code transactionalId} may write to. For a stream thread, the topics
   * that store redrive offsets are excluded, so that the thread does not wait for their leaders.
   */
  synchronized List<TopicPartition> listWrittenPartitions(String transactionalId) {
    return listAllPartitions().stream()
        .filter(partition ->
            transactionalId.equals(redriveId) || !redriveOffsetTopics.contains(partition.topic()))
        .filter(partition -> !inputTopics.contains(partition.topic()))
        .toList();
  }

  /**
   * Returns whether other applications write to {@code partition}. That is true of the inputs, and
   * of the retry topic, through which consumers send events back.
   */
  synchronized boolean hasOtherProducers(TopicPartition partition) {
    return inputTopics.contains(partition.topic()) || partition.topic().equals(retryTopic);
  }
}
