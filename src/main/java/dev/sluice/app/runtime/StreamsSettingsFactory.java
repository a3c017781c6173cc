package dev.sluice.app.runtime;

import static java.util.Objects.requireNonNull;

import dev.sluice.Sluice;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.GroupTimeouts;
import dev.sluice.app.provision.ProvisionedTopics;
import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.streams.StreamsConfig;

/**
 * Merges the app's Kafka Streams defaults, the user's settings, and the settings that Sluice
 * requires.
 */
final class StreamsSettingsFactory {
  private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();

  static final String COMPRESSION_TYPE =
      StreamsConfig.producerPrefix(ProducerConfig.COMPRESSION_TYPE_CONFIG);

  /** The brokers' default {@code socket.request.max.bytes}, which applies to every topic. */
  private static final int MAX_REQUEST_BYTES = 100 << 20;

  private static final int MIN_BATCH_BYTES = 16 << 10;
  private static final long MAX_BUFFER_BYTES = Math.min(128L << 20, HEAP_BYTES / 4);

  /** Streams buffers a transaction's store writes on the heap, up to 64 MiB by default. */
  private static final long MAX_UNCOMMITTED_BYTES = Math.min(64L << 20, HEAP_BYTES / 8);

  /**
   * The number of topics that a task writes to: the output, retry, dead-letter and rekey topics,
   * and two changelogs.
   */
  private static final int WRITTEN_TOPIC_COUNT = 6;

  // Streams visits every task after each poll, and a commit's duration grows with the partitions.
  // A poll grows with the task count, or the input would get little of the thread's time.
  private static final int POLL_RECORDS_PER_TASK = 250;
  private static final int MIN_POLL_RECORDS = 2000;
  private static final int MAX_POLL_RECORDS =
      Math.clamp(HEAP_BYTES / 8192, MIN_POLL_RECORDS, 50_000);

  private StreamsSettingsFactory() {}

  static Properties createStreamsSettings(
      Configuration config, ProvisionedTopics provisionedTopics, CompressionFallback compression) {
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.ENSURE_EXPLICIT_INTERNAL_RESOURCE_NAMING_CONFIG, true);
    settings.put(StreamsConfig.STATESTORE_UNCOMMITTED_MAX_BYTES_CONFIG, MAX_UNCOMMITTED_BYTES);
    settings.put(
        StreamsConfig.consumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG),
        Math.clamp(
            (long) POLL_RECORDS_PER_TASK * provisionedTopics.taskCount(),
            MIN_POLL_RECORDS,
            MAX_POLL_RECORDS));
    configureFastFailover(settings);
    configureProducerSizes(settings, provisionedTopics);
    compression
        .getCodec()
        .or(provisionedTopics.template()::findCodec)
        .ifPresent(codec -> settings.put(COMPRESSION_TYPE, codec));
    settings.keySet().removeIf(name -> config.kafka().isConfigured((String) name));
    settings.putAll(config.kafka().values());
    addRequiredInterceptor(settings, config);
    settings.put(
        StreamsConfig.mainConsumerPrefix(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG), "earliest");
    // Streams counts each batch as one record, so any higher value would not bound the heap.
    settings.put(StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 1);
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, config.name());
    settings.put(StreamsConfig.STATE_DIR_CONFIG, config.stateDir().toAbsolutePath().toString());
    return settings;
  }

  /**
   * Prepends the library's consumer interceptor, which the user's setting would otherwise replace.
   */
  private static void addRequiredInterceptor(Properties settings, Configuration config) {
    String name = ConsumerConfig.INTERCEPTOR_CLASSES_CONFIG;
    Object requiredInterceptors = Sluice.streamsSettings().get(StreamsConfig.consumerPrefix(name));
    String userInterceptors =
        config.kafka().getMainConsumerSettings().getOrDefault(name, "").toString();
    settings.put(
        StreamsConfig.mainConsumerPrefix(name),
        userInterceptors.isBlank()
            ? requiredInterceptors
            : requiredInterceptors + "," + userInterceptors);
  }

  private static void configureFastFailover(Properties settings) {
    settings.put(
        StreamsConfig.consumerPrefix(ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG),
        GroupTimeouts.SESSION_TIMEOUT_MS);
    // Instances learn that a member has left from their next heartbeat response.
    settings.put(StreamsConfig.consumerPrefix(ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG), 500);
    // The restore consumer's offset requests queue behind its empty fetches, twice in each start.
    settings.put(StreamsConfig.restoreConsumerPrefix(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG), 50);
    settings.put(StreamsConfig.NUM_STANDBY_REPLICAS_CONFIG, 1);
    // Local state then survives a crash. That is safe only because RestoreConsumer verifies it.
    settings.put(StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, true);
    // This interval determines how soon a new instance gets its tasks after restoring a large
    // state. One minute is the minimum.
    settings.put(StreamsConfig.PROBING_REBALANCE_INTERVAL_MS_CONFIG, 60_000L);
    // A task cannot initialize while a partition that it writes has no leader. The default timeout
    // would end the process, and a restart would not help.
    settings.put(StreamsConfig.TASK_TIMEOUT_MS_CONFIG, Duration.ofDays(365).toMillis());
  }

  /**
   * Sets the producer's request size for the topic with the largest size limit, and its batch size
   * for the topic with the smallest limit.
   */
  private static void configureProducerSizes(
      Properties settings, ProvisionedTopics provisionedTopics) {
    String batchSizeSetting = StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG);
    long partitionCount = (long) WRITTEN_TOPIC_COUNT * provisionedTopics.taskCount();
    // Each open batch takes batch.size of the buffer, and a full buffer blocks the stream thread.
    int maxBatchBytes =
        Math.clamp(
            MAX_BUFFER_BYTES / partitionCount,
            MIN_BATCH_BYTES,
            (Integer) requireNonNull(settings.get(batchSizeSetting)));
    int batchBytes =
        Math.min(maxBatchBytes, provisionedTopics.streamMaxMessageBytes().min().orElseThrow());
    int maxMessageBytes =
        Math.max(
            Sluice.MAX_EVENT_BYTES, provisionedTopics.streamMaxMessageBytes().max().orElseThrow());
    int requestBytes = Math.min(MAX_REQUEST_BYTES, maxMessageBytes);
    long openBatchesBytes = Math.min(MAX_BUFFER_BYTES, partitionCount * batchBytes);
    settings.put(batchSizeSetting, batchBytes);
    settings.put(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, requestBytes);
    settings.put(
        StreamsConfig.producerPrefix(ProducerConfig.BUFFER_MEMORY_CONFIG),
        Math.max(requestBytes, openBatchesBytes));
  }
}
