package dev.sluice.it.support;

import static java.util.stream.Collectors.toMap;

import dev.sluice.app.embedded.EmbeddedKafka;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Blocking admin operations, producers and consumers for one test cluster. Thread-safe. */
public final class KafkaTestClient implements AutoCloseable {
  public final String bootstrapServers;
  public final Admin admin;

  public KafkaTestClient(String bootstrapServers) {
    this.bootstrapServers = bootstrapServers;
    admin = Admin.create(Map.of(AdminClientConfig.BOOTSTRAP_SERVERS_CONFIG, bootstrapServers));
  }

  public static <T> T awaitResult(KafkaFuture<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }

  /** Returns {@code host:port} for a loopback port that is unused at the time of the call. */
  public static String findFreeAddress() throws IOException {
    return "127.0.0.1:" + EmbeddedKafka.findFreePort(0);
  }

  /** Creates a topic with one replica. {@code settings} alternates names and values. */
  public void createTopic(String topic, int partitionCount, String... settings) {
    Map<String, String> configs = new HashMap<>();
    for (int i = 0; i < settings.length; i += 2) {
      configs.put(settings[i], settings[i + 1]);
    }
    createTopic(new NewTopic(topic, partitionCount, (short) 1).configs(configs));
  }

  public void createTopic(NewTopic topic) {
    awaitResult(admin.createTopics(List.of(topic)).all());
    awaitTopic(topic.name());
  }

  public void awaitTopic(String topic) {
    Waits.waitUntil("topic " + topic + " to exist", () -> listTopics().contains(topic));
  }

  /** Returns without waiting for the topic to disappear, since an instance may recreate it. */
  public void deleteTopic(String topic) {
    awaitResult(admin.deleteTopics(List.of(topic)).all());
  }

  public void deleteTopicAndWait(String topic) {
    deleteTopic(topic);
    Waits.waitUntil("the deletion of topic " + topic, () -> !listTopics().contains(topic));
  }

  void deleteAllTopics() {
    Set<String> topics = listTopics();
    awaitResult(admin.deleteTopics(topics).all());
    Waits.waitUntil("the deletion of " + topics, () -> Collections.disjoint(listTopics(), topics));
  }

  public Set<String> listTopics() {
    return awaitResult(admin.listTopics().names());
  }

  public TopicDescription describeTopic(String topic) {
    return awaitResult(admin.describeTopics(List.of(topic)).allTopicNames()).get(topic);
  }

  public int getPartitionCount(String topic) {
    return describeTopic(topic).partitions().size();
  }

  public void increasePartitionCount(String topic, int partitionCount) {
    awaitResult(
        admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitionCount))).all());
  }

  public ConfigEntry describeTopicConfig(String topic, String name) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    return awaitResult(admin.describeConfigs(List.of(resource)).all()).get(resource).get(name);
  }

  public String getTopicConfig(String topic, String name) {
    return describeTopicConfig(topic, name).value();
  }

  public void setTopicConfig(String topic, String name, String value) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    AlterConfigOp change =
        new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
    awaitResult(admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all());
  }

  /** Returns the log start offset of partition 0. */
  public long getStartOffset(String topic) {
    TopicPartition partition = new TopicPartition(topic, 0);
    return awaitResult(
            admin.listOffsets(Map.of(partition, OffsetSpec.earliest())).partitionResult(partition))
        .offset();
  }

  /** Sums the end offsets of all partitions, including records of open transactions. */
  public long sumEndOffsets(String topic) {
    Map<TopicPartition, OffsetSpec> latestOffsets =
        IntStream.range(0, getPartitionCount(topic))
            .boxed()
            .collect(
                toMap(partition -> new TopicPartition(topic, partition), _ -> OffsetSpec.latest()));
    return awaitResult(admin.listOffsets(latestOffsets).all()).values().stream()
        .mapToLong(endOffset -> endOffset.offset())
        .sum();
  }

  public List<String> listGroups() {
    return awaitResult(admin.listGroups().all()).stream().map(GroupListing::groupId).toList();
  }

  public Map<TopicPartition, OffsetAndMetadata> getGroupOffsets(String groupId) {
    return awaitResult(admin.listConsumerGroupOffsets(groupId).partitionsToOffsetAndMetadata());
  }

  public long sumGroupOffsets(String groupId, String topic) {
    return getGroupOffsets(groupId).entrySet().stream()
        .filter(entry -> entry.getKey().topic().equals(topic) && entry.getValue() != null)
        .mapToLong(entry -> entry.getValue().offset())
        .sum();
  }

  public void setGroupOffsets(String groupId, Map<TopicPartition, OffsetAndMetadata> offsets) {
    awaitResult(admin.alterConsumerGroupOffsets(groupId, offsets).all());
  }

  /**
   * Creates an ACL for the principal {@code User:sluice}, and returns it.
   *
   * @param resourceType such as {@code Topic}, {@code Transactional id} or {@code transactional-id}
   * @param resourceName a literal name, {@code *} for any name, or a prefix followed by {@code *}
   * @param operation in the spelling of {@code kafka-acls.sh}, such as {@code DescribeConfigs}
   */
  public AclBinding createAcl(
      String resourceType, String resourceName, String operation, AclPermissionType permission) {
    boolean isPrefix = resourceName.matches(".+\\*");
    AclBinding acl =
        new AclBinding(
            new ResourcePattern(
                ResourceType.fromString(resourceType.replaceAll("[ -]", "_")),
                isPrefix ? resourceName.replace("*", "") : resourceName,
                isPrefix ? PatternType.PREFIXED : PatternType.LITERAL),
            new AccessControlEntry(
                "User:sluice",
                "*",
                AclOperation.fromString(operation.replaceAll("\\B\\p{Upper}", "_$0")),
                permission));
    createAcl(acl);
    return acl;
  }

  public void createAcl(AclBinding acl) {
    awaitResult(admin.createAcls(List.of(acl)).all());
  }

  public void deleteAcl(AclBinding acl) {
    awaitResult(admin.deleteAcls(List.of(acl.toFilter())).all());
  }

  public KafkaProducer<byte[], byte[]> createProducer(Map<String, Object> overrides) {
    Map<String, Object> settings = new HashMap<>(overrides);
    settings.put(ProducerConfig.BOOTSTRAP_SERVERS_CONFIG, bootstrapServers);
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Creates a {@code read_committed} consumer at the start of every partition of the topics. */
  public KafkaConsumer<byte[], byte[]> createConsumer(String... topics) {
    Map<String, Object> settings = new HashMap<>();
    settings.put(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, bootstrapServers);
    settings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    settings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
    settings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    settings.put(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, 20_000);
    KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.assign(
        Stream.of(topics)
            .flatMap(topic -> consumer.partitionsFor(topic).stream())
            .map(partition -> new TopicPartition(partition.topic(), partition.partition()))
            .toList());
    return consumer;
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
