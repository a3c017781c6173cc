package dev.sluice.benchmark.baseline;

import dev.sluice.Sluice;
import java.util.Properties;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;

/**
 * Runs one baseline with exactly-once processing, one thread and Sluice's Kafka client settings.
 */
public final class BaselineMain {
  private BaselineMain() {}

  /** Expects the result of {@link JobConfig#toArguments}. */
  public static void main(String[] args) {
    JobConfig job = JobConfig.parse(args);
    Properties config = createStreamsConfig(job);
    switch (job.implementation()) {
      case PASS_THROUGH -> runStreams(PassThroughTopology.buildTopology(job), config);
      case ROCKSDB_LIMITER -> runStreams(RocksDbLimiterTopology.buildTopology(job), config);
      case LIBRARY, TYPED_PASS_THROUGH ->
          runStreams(TypedOrdersTopology.buildTopology(job), config);
      case REDIS_LIMITER -> TransactionalConsumerLoop.run(job, config, new RedisLimiter(job));
      case BUCKET4J_LIMITER -> TransactionalConsumerLoop.run(job, config, new Bucket4jLimiter(job));
      case SLUICE ->
          throw new IllegalArgumentException(
              "SLUICE is not a baseline; start it with the launcher");
    }
  }

  private static Properties createStreamsConfig(JobConfig job) {
    Properties config = Sluice.streamsSettings();
    config.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, job.bootstrapServers());
    config.put(StreamsConfig.APPLICATION_ID_CONFIG, job.id());
    config.put(StreamsConfig.STATE_DIR_CONFIG, "state");
    // The RocksDB limiter uses transactional stores, like the app. The library does not.
    if (job.implementation() == Implementation.ROCKSDB_LIMITER) {
      config.put(StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, true);
    }
    // The same fraction of the heap as Sluice's idle-tenant cache.
    config.put(
        StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, Runtime.getRuntime().maxMemory() / 5);
    // Sized as in the Sluice app: one batch per partition of six topics, from 32 to 128 MiB.
    int batchBytes =
        (Integer) config.get(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG));
    config.put(
        StreamsConfig.producerPrefix(ProducerConfig.BUFFER_MEMORY_CONFIG),
        Math.max(32L << 20, Math.min(128L << 20, 6L * job.partitionCount() * batchBytes)));
    return config;
  }

  private static void runStreams(Topology topology, Properties config) {
    KafkaStreams streams = new KafkaStreams(topology, config);
    CloseOptions closeOptions =
        CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(closeOptions)));
    streams.start();
  }
}
