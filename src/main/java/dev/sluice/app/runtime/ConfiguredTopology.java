package dev.sluice.app.runtime;

import dev.sluice.Sluice;
import dev.sluice.Throttled;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.extract.EventExtractors;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policies;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.AutoOffsetReset;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;

/** The Streams topology and settings for a configuration, built with the library's public API. */
record ConfiguredTopology(Topology topology, Properties settings, Throttled<?, ?> limiter) {

  /**
   * Creates extractors that throw on an undecodable payload, so that the limiter logs the cause
   * with the event's offset.
   */
  static EventExtractors createExtractors(Configuration config) {
    return config.createExtractors(decodeFailure -> {
      throw decodeFailure;
    });
  }

  static ConfiguredTopology of(
      Configuration config,
      EventExtractors extractors,
      ProvisionedTopics provisionedTopics,
      Supplier<Policies> policies,
      Supplier<Health> health,
      CompressionFallback compression,
      Predicate<String> unaddressedFilter) {
    Serde<byte[]> bytesSerde = Serdes.ByteArray();
    TopicNames topics = config.topics();

    Sluice<byte[], byte[]> sluice =
        Sluice.batched(Configuration.LIMITER_NAME)
            .binaryTenant(extractors.getTenantExtractor())
            .policies(policies)
            .health(health)
            .maxAttempts(config.downstream().maxAttempts())
            .partitions(provisionedTopics.partitionCount())
            .retryTopic(topics.retry())
            .deadLetterTopic(topics.deadLetter())
            .topicLimits(provisionedTopics::getLimits);
    sluice.costs(source -> extractors.getCostExtractor(source).orElse(null));
    sluice.subkeys(extractors::getSubkeyExtractor);
    config
        .downstream()
        .toDownstreamPolicy(provisionedTopics.template().getMaxInputMessageBytes())
        .ifPresent(sluice::downstream);
    extractors.getPlanExtractor().ifPresent(sluice::plan);
    if (config.stampWithReleaseTime()) {
      sluice.stampWithReleaseTime();
    }
    if (!config.kafka().isConfigured(StreamsSettingsFactory.COMPRESSION_TYPE)) {
      sluice.onCompressionRequired(compression::requireCodec);
    }
    sluice.acceptUnaddressedRecords(unaddressedFilter);
    StreamsBuilder builder = new StreamsBuilder();
    Consumed<byte[], byte[]> input =
        Consumed.with(bytesSerde, bytesSerde)
            .withTimestampExtractor(Sluice.timestampExtractor())
            .withOffsetResetPolicy(AutoOffsetReset.earliest())
            .withName("input");
    Throttled<byte[], byte[]> throttled =
        sluice.throttle(builder, builder.stream(topics.inputs(), input));
    // Each output topic also maps to itself, because a consumer that sends an event back without
    // sluice-origin may name the output topic as the source.
    Map<String, String> outputs = new HashMap<>(topics.getOutputsByInput());
    topics.getOutputsByInput().values().forEach(output -> outputs.put(output, output));
    if (topics.getDistinctOutputs().size() == 1) {
      throttled.allowedTo(topics.getDistinctOutputs().getFirst());
    } else {
      throttled.allowedTo(outputs);
    }
    return new ConfiguredTopology(
        builder.build(),
        StreamsSettingsFactory.createStreamsSettings(config, provisionedTopics, compression),
        throttled);
  }
}
