package dev.sluice.benchmark.harness;

import dev.sluice.app.embedded.EmbeddedKafka;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;

/**
 * The embedded broker that all subjects share, its clients, and the directory for the subjects'
 * state.
 */
public final class BenchmarkEnvironment implements AutoCloseable {
  /** Makes the broker remove deleted records and topics from disk promptly. */
  private static final Map<String, String> BROKER_OVERRIDES =
      Map.of(
          "log.segment.bytes", Integer.toString(256 << 20),
          "log.retention.check.interval.ms", "1000",
          "log.initial.task.delay.ms", "1000",
          "log.segment.delete.delay.ms", "100",
          "auto.create.topics.enable", "false");

  final Path workingDirectory;

  /** Sends batches that become visible to a subject atomically. */
  private final KafkaProducer<byte[], byte[]> transactionalProducer;

  public final KafkaProducer<byte[], byte[]> plainProducer;

  private final EmbeddedKafka kafka;
  private final Admin admin;
  private int lastRunNumber;

  public BenchmarkEnvironment() throws IOException {
    workingDirectory = Files.createTempDirectory("sluice-benchmark-");
    kafka = EmbeddedKafka.start(0, BROKER_OVERRIDES);
    admin = Admin.create(createClientConfig(Map.of()));
    plainProducer = createProducer(Map.of());
    transactionalProducer =
        createProducer(
            Map.of(
                ProducerConfig.TRANSACTIONAL_ID_CONFIG, "batches",
                ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, 600_000,
                ProducerConfig.LINGER_MS_CONFIG, 100));
    transactionalProducer.initTransactions();
  }

  public String getBootstrapServers() {
    return kafka.getBootstrapServers();
  }

  /** Returns a new fixed-width id, so that no id is a prefix of another. */
  public synchronized String generateRunId() {
    return "run%04d".formatted(++lastRunNumber);
  }

  /** Passes the transactional producer to {@code sender}, and commits when that returns. */
  void runInTransaction(Consumer<KafkaProducer<byte[], byte[]>> sender) {
    synchronized (transactionalProducer) {
      transactionalProducer.beginTransaction();
      try {
        sender.accept(transactionalProducer);
      } catch (RuntimeException e) {
        transactionalProducer.abortTransaction();
        throw e;
      }
      transactionalProducer.commitTransaction();
    }
  }

  private Map<String, Object> createClientConfig(Map<String, Object> overrides) {
    Map<String, Object> config = new HashMap<>(overrides);
    config.put(AdminClientConfig.BOOTSTRAP_SERVERS_CONFIG, getBootstrapServers());
    config.put(AdminClientConfig.RECEIVE_BUFFER_CONFIG, -1);
    config.put(AdminClientConfig.SEND_BUFFER_CONFIG, -1);
    return config;
  }

  private KafkaProducer<byte[], byte[]> createProducer(Map<String, Object> overrides) {
    Map<String, Object> config = createClientConfig(overrides);
    config.put(ProducerConfig.BATCH_SIZE_CONFIG, 128 * 1024);
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Creates a {@code read_committed} consumer that starts at the beginning of {@code topic}. */
  KafkaConsumer<byte[], byte[]> createConsumer(String topic, int partitionCount) {
    KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(
            createClientConfig(
                Map.of(
                    ConsumerConfig.ISOLATION_LEVEL_CONFIG,
                    "read_committed",
                    ConsumerConfig.AUTO_OFFSET_RESET_CONFIG,
                    "earliest",
                    ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG,
                    100,
                    ConsumerConfig.MAX_POLL_RECORDS_CONFIG,
                    5000)),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer());
    consumer.assign(listPartitions(topic, partitionCount));
    return consumer;
  }

  public static List<TopicPartition> listPartitions(String topic, int partitionCount) {
    return IntStream.range(0, partitionCount).mapToObj(i -> new TopicPartition(topic, i)).toList();
  }

  void createTopics(List<String> names, int partitionCount) {
    List<NewTopic> topics =
        names.stream().map(name -> new NewTopic(name, partitionCount, (short) 1)).toList();
    Waits.awaitResult(admin.createTopics(topics).all());
    Waits.waitUntil("new topics", () -> listTopics("").containsAll(names));
  }

  List<String> listTopics(String prefix) {
    return Waits.awaitResult(admin.listTopics().names()).stream()
        .filter(name -> name.startsWith(prefix))
        .toList();
  }

  void deleteTopics(String prefix) {
    Waits.awaitResult(admin.deleteTopics(listTopics(prefix)).all());
  }

  void deleteRecordsBelow(Map<TopicPartition, Long> offsets) {
    Map<TopicPartition, RecordsToDelete> recordsToDelete = new HashMap<>();
    offsets.forEach((partition, endOffset) ->
        recordsToDelete.put(partition, RecordsToDelete.beforeOffset(endOffset)));
    Waits.awaitResult(admin.deleteRecords(recordsToDelete).all());
  }

  /** Returns the high watermarks, which include open transactions and transaction markers. */
  Map<TopicPartition, Long> fetchEndOffsets(List<TopicPartition> partitions) {
    return fetchLatestOffsets(partitions, IsolationLevel.READ_UNCOMMITTED);
  }

  /** Returns the offsets up to which a {@code read_committed} consumer can read. */
  Map<TopicPartition, Long> fetchLastStableOffsets(List<TopicPartition> partitions) {
    return fetchLatestOffsets(partitions, IsolationLevel.READ_COMMITTED);
  }

  private Map<TopicPartition, Long> fetchLatestOffsets(
      List<TopicPartition> partitions, IsolationLevel isolationLevel) {
    Map<TopicPartition, OffsetSpec> query = new HashMap<>();
    partitions.forEach(partition -> query.put(partition, OffsetSpec.latest()));
    Map<TopicPartition, Long> endOffsets = new HashMap<>();
    Waits.awaitResult(admin.listOffsets(query, new ListOffsetsOptions(isolationLevel)).all())
        .forEach((partition, endOffset) -> endOffsets.put(partition, endOffset.offset()));
    return endOffsets;
  }

  public long fetchEndOffsetSum(List<TopicPartition> partitions) {
    return sumOffsets(fetchEndOffsets(partitions));
  }

  static long sumOffsets(Map<TopicPartition, Long> offsets) {
    return offsets.values().stream().mapToLong(Long::longValue).sum();
  }

  Map<TopicPartition, Long> fetchCommittedOffsets(String group) {
    Map<TopicPartition, Long> offsets = new HashMap<>();
    Waits.awaitResult(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata())
        .forEach((partition, committedOffset) ->
            offsets.put(partition, committedOffset == null ? 0 : committedOffset.offset()));
    return offsets;
  }

  /**
   * Stops the broker and this JVM's child processes, and deletes the working directory. Also runs
   * as a shutdown hook.
   */
  @Override
  public void close() throws IOException {
    kafka.close();
    ProcessHandle.current()
        .children()
        .forEach(child -> {
          child.destroyForcibly();
          child.onExit().join();
        });
    Utils.delete(workingDirectory.toFile());
  }
}
