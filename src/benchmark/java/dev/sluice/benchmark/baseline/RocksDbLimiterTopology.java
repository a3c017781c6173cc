package dev.sluice.benchmark.baseline;

import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.state.Stores;

/**
 * A baseline limiter written in conventional Kafka Streams style: a repartition by tenant, a token
 * bucket in a cached RocksDB store, a retry topic, and one store key per waiting event. It
 * preserves each tenant's order.
 */
final class RocksDbLimiterTopology {
  // These name suffixes select the same RocksDB options as Sluice's stores.
  static final String BUCKET_STORE = "usual-tenants";
  static final String BACKLOG_STORE = "usual-backlog";
  static final String OUTPUT_SINK = "to-output";
  static final String RETRY_SINK = "to-retry";

  private RocksDbLimiterTopology() {}

  static Topology buildTopology(JobConfig job) {
    Serde<Bytes> keySerde = Serdes.Bytes();
    Serde<byte[]> valueSerde = Serdes.ByteArray();
    StreamsBuilder builder = new StreamsBuilder();
    builder.addStateStore(
        Stores.keyValueStoreBuilder(
                Stores.persistentKeyValueStore(BUCKET_STORE), keySerde, valueSerde)
            .withCachingEnabled());
    // A waiting event is written once and read once, so a cache would only cost time.
    builder.addStateStore(
        Stores.keyValueStoreBuilder(
            Stores.persistentKeyValueStore(BACKLOG_STORE), keySerde, valueSerde));
    KStream<Bytes, byte[]> limitedEvents =
        builder.stream(job.getInputTopic(), Consumed.with(keySerde, valueSerde))
            .repartition(Repartitioned.with(keySerde, valueSerde))
            .merge(builder.stream(job.getRetryTopic(), Consumed.with(keySerde, valueSerde)))
            .process(() -> new RocksDbLimiterProcessor(job), BUCKET_STORE, BACKLOG_STORE);
    limitedEvents.to(
        job.getOutputTopic(), Produced.with(keySerde, valueSerde).withName(OUTPUT_SINK));
    limitedEvents.to(job.getRetryTopic(), Produced.with(keySerde, valueSerde).withName(RETRY_SINK));
    return builder.build();
  }
}
