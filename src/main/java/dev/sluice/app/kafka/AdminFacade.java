package dev.sluice.app.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.error.ClientCreationException;
import dev.sluice.app.error.ErrorMessageMapper;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.internal.event.NewerFormatException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.streams.StreamsConfig;
import org.jspecify.annotations.Nullable;

/**
 * Blocking topic and offset operations on Kafka's admin client. No method triggers automatic topic
 * creation. Thread-safe.
 */
public final class AdminFacade implements AutoCloseable {

  private static final Duration METADATA_PROPAGATION_TIMEOUT = Duration.ofSeconds(20);

  /**
   * The timeout of the first request. Loading the admin client and connecting can take over 5 s on
   * a busy host.
   */
  private static final int CONNECT_TIMEOUT_MS = 15_000;

  private final Admin admin;

  public AdminFacade(KafkaSettings settings) {
    try {
      admin = Admin.create(settings.getClientSettings(StreamsConfig.ADMIN_CLIENT_PREFIX));
    } catch (ConfigException e) {
      throw e;
    } catch (KafkaException e) {
      throw new ClientCreationException(e);
    }
  }

  /**
   * Connects to the cluster, applies {@code operation} and disconnects. For commands that need no
   * running instance.
   *
   * @throws SluiceFatalException if a request fails or stored data has a newer format
   */
  public static <T> T runWithAdmin(Configuration config, Function<AdminFacade, T> operation) {
    try (AdminFacade admin = new AdminFacade(config.kafka())) {
      admin.awaitConnection();
      return operation.apply(admin);
    } catch (KafkaException | NewerFormatException e) {
      throw ErrorMessageMapper.toFatalException(e, config);
    }
  }

  /** Blocks until a broker responds, or throws Kafka's {@code TimeoutException}. */
  public void awaitConnection() {
    awaitResult(pingCluster(CONNECT_TIMEOUT_MS));
  }

  /** Returns the underlying client, which this facade closes. */
  public Admin getAdminClient() {
    return admin;
  }

  /** Completes with the cluster id if a broker responds within {@code timeoutMs}. */
  public KafkaFuture<String> pingCluster(int timeoutMs) {
    return admin.describeCluster(new DescribeClusterOptions().timeoutMs(timeoutMs)).clusterId();
  }

  public Set<String> listTopicNames() {
    return awaitResult(admin.listTopics().names());
  }

  public long fetchEndOffset(TopicPartition partition, int timeoutMs) {
    ListOffsetsOptions options = new ListOffsetsOptions().timeoutMs(timeoutMs);
    return awaitResult(
            admin
                .listOffsets(Map.of(partition, OffsetSpec.latest()), options)
                .partitionResult(partition))
        .offset();
  }

  /** Returns each partition's high watermark, or its last stable offset for read-committed. */
  public Map<TopicPartition, Long> fetchEndOffsets(
      Collection<TopicInfo> topics, IsolationLevel level) {
    return listOffsets(topics, OffsetSpec.latest(), level);
  }

  public Map<TopicPartition, Long> listOffsets(
      Collection<TopicInfo> topics, OffsetSpec spec, IsolationLevel level) {
    Map<TopicPartition, OffsetSpec> specs =
        TopicInfo.listAllPartitions(topics).stream()
            .collect(toMap(partition -> partition, _ -> spec));
    return awaitResult(admin.listOffsets(specs, new ListOffsetsOptions(level)).all())
        .entrySet()
        .stream()
        .collect(toMap(Map.Entry::getKey, result -> result.getValue().offset()));
  }

  /** Returns whether the broker supports topic ids. Otherwise every topic has the zero id. */
  public static boolean hasTopicId(TopicInfo topic) {
    return !topic.id().equals(Uuid.ZERO_UUID.toString());
  }

  /**
   * Waits until the transactions that are open in {@code topic} now have ended. Returns false on
   * timeout.
   */
  public boolean awaitOpenTransactions(TopicInfo topic, Duration timeout) {
    Map<TopicPartition, Long> highWatermarks =
        fetchEndOffsets(List.of(topic), IsolationLevel.READ_UNCOMMITTED);
    Predicate<Map<TopicPartition, Long>> reachesHighWatermarks =
        stableOffsets ->
            highWatermarks.entrySet().stream()
                .allMatch(
                    entry -> stableOffsets.getOrDefault(entry.getKey(), 0L) >= entry.getValue());
    return pollUntilPresent(
            timeout,
            () ->
                Optional.of(fetchEndOffsets(List.of(topic), IsolationLevel.READ_COMMITTED))
                    .filter(reachesHighWatermarks))
        .isPresent();
  }

  /** Deletes the records below each offset. */
  public void deleteRecords(Map<TopicPartition, Long> offsets) {
    awaitResult(
        admin
            .deleteRecords(
                offsets.entrySet().stream()
                    .collect(
                        toMap(
                            Map.Entry::getKey,
                            entry -> RecordsToDelete.beforeOffset(entry.getValue()))))
            .all());
  }

  public ConsumerGroupAdmin getGroup(String groupId) {
    return new ConsumerGroupAdmin(admin, groupId);
  }

  public Optional<TopicInfo> describeTopic(String topic) {
    return Optional.ofNullable(describeTopics(List.of(topic)).get(topic));
  }

  public Map<String, TopicInfo> describeTopics(Collection<String> topics) {
    return describeTopics(topics, null);
  }

  /**
   * Describes the existing topics among {@code topics}, by name.
   *
   * @param timeoutMs null for the client's default
   */
  public Map<String, TopicInfo> describeTopics(
      Collection<String> topics, @Nullable Integer timeoutMs) {
    Map<String, KafkaFuture<TopicDescription>> descriptions =
        admin
            .describeTopics(topics, new DescribeTopicsOptions().timeoutMs(timeoutMs))
            .topicNameValues();
    Map<ConfigResource, KafkaFuture<Config>> configs =
        admin
            .describeConfigs(
                topics.stream().map(AdminFacade::toConfigResource).toList(),
                new DescribeConfigsOptions().timeoutMs(timeoutMs))
            .values();
    Map<String, TopicInfo> existingTopics = new HashMap<>();
    descriptions.forEach((topic, description) -> {
      try {
        existingTopics.put(
            topic,
            TopicInfo.of(
                awaitResult(description),
                awaitResult(requireNonNull(configs.get(toConfigResource(topic))))));
      } catch (UnknownTopicOrPartitionException _) {
        // A missing topic is omitted from the result.
      } catch (TopicAuthorizationException _) {
        throw new TopicAuthorizationException(
            "Describe and DescribeConfigs on topic " + topic + ".");
      }
    });
    return existingTopics;
  }

  /** Creates {@code topic} unless it exists, and waits until the brokers' metadata shows it. */
  public TopicInfo createTopic(NewTopic topic) {
    return requireNonNull(createTopics(List.of(topic)).get(topic.name()));
  }

  /**
   * Does what {@link #createTopic} does for several topics in one request. Returns them by name.
   */
  public Map<String, TopicInfo> createTopics(List<NewTopic> topics) {
    Map<String, KafkaFuture<Void>> results = admin.createTopics(topics).values();
    List<String> names = topics.stream().map(NewTopic::name).toList();
    for (String name : names) {
      try {
        awaitResult(requireNonNull(results.get(name)));
      } catch (TopicExistsException _) {
        // Another instance has created the topic concurrently, with the same settings.
      } catch (TopicAuthorizationException _) {
        throw new TopicAuthorizationException(
            "Create on topic "
                + name
                + ". `sluice topics` prints the topics to create beforehand.");
      }
    }
    Map<String, TopicInfo> createdTopics = new HashMap<>(describeTopics(names));
    names.forEach(name -> createdTopics.computeIfAbsent(name, _ -> awaitTopic(name, _ -> true)));
    return createdTopics;
  }

  public TopicInfo increasePartitions(String topic, int partitionCount) {
    try {
      awaitResult(
          admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitionCount))).all());
    } catch (InvalidPartitionsException _) {
      // Another instance has added the partitions concurrently.
    } catch (TopicAuthorizationException _) {
      throw new TopicAuthorizationException(
          "Alter on topic " + topic + ", to give it " + partitionCount + " partitions.");
    }
    return awaitTopic(topic, info -> info.partitionCount() >= partitionCount);
  }

  public TopicInfo setTopicConfig(String topic, String setting, String value) {
    AlterConfigOp change =
        new AlterConfigOp(new ConfigEntry(setting, value), AlterConfigOp.OpType.SET);
    awaitResult(
        admin.incrementalAlterConfigs(Map.of(toConfigResource(topic), List.of(change))).all());
    return awaitTopic(topic, info -> info.getSetting(setting, "").equals(value));
  }

  /** Polls the metadata, because brokers apply a change after the controller has confirmed it. */
  private TopicInfo awaitTopic(String topic, Predicate<TopicInfo> isChanged) {
    return pollUntilPresent(
            METADATA_PROPAGATION_TIMEOUT, () -> describeTopic(topic).filter(isChanged))
        .orElseThrow(() ->
            new SluiceFatalException(
                "Kafka accepted a change to topic "
                    + topic
                    + ", but its metadata does not show the change"));
  }

  /**
   * Calls {@code supplier} until its result is present or {@code timeout} elapses. The interval
   * doubles from 5 ms to 50 ms.
   */
  public static <T> Optional<T> pollUntilPresent(Duration timeout, Supplier<Optional<T>> supplier) {
    long deadlineNanos = System.nanoTime() + timeout.toNanos();
    Optional<T> result = supplier.get();
    long intervalMs = 5;
    while (result.isEmpty() && System.nanoTime() - deadlineNanos < 0) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(intervalMs));
      intervalMs = Math.min(50, 2 * intervalMs);
      result = supplier.get();
    }
    return result;
  }

  private static ConfigResource toConfigResource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }

  /** Returns the result of {@code future}, or throws the unwrapped {@link KafkaException}. */
  public static <T> T awaitResult(KafkaFuture<T> future) {
    try {
      return future.toCompletionStage().toCompletableFuture().join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof KafkaException cause ? cause : e;
    }
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
