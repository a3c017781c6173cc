package dev.sluice.internal.streams;

import dev.sluice.internal.streams.extract.ExtractorResolver;
import dev.sluice.internal.streams.output.OutputRoutes;
import dev.sluice.internal.streams.output.Partitioners;
import dev.sluice.internal.streams.output.RoutingKey;
import dev.sluice.internal.streams.record.RecordTimestamps;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.internal.streams.spec.StaticPolicySupplier;
import dev.sluice.internal.streams.spec.TopologyNames;
import dev.sluice.internal.streams.store.BufferedStreamsStore;
import dev.sluice.internal.streams.store.CommitHook;
import dev.sluice.policy.Policies;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.AutoOffsetReset;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Named;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.jspecify.annotations.Nullable;

/**
 * Adds the nodes and stores of one limiter to a topology. The input, retry and rekey topics all
 * lead to the same limiter node, so one task processes the same partition of each.
 *
 * <p>Processors forward to their children by name, which is faster than a branch. The children
 * receive different types, so the streams between the nodes are untyped.
 */
public final class LimiterTopology<K, V> {
  private final LimiterSettings<K, V> spec;
  private final TopologyNames names;
  private final OutputRoutes routes = new OutputRoutes();
  private final ActiveTaskRegistry taskRegistry = new ActiveTaskRegistry();

  /** The nodes that can execute the engine, by name. Each needs its own output sink. */
  private final Map<String, KStream<Object, Object>> releasingNodes = new LinkedHashMap<>();

  private final KStream<Object, Object> limiterOutput;
  private @Nullable KStream<K, V> allowedStream;

  public LimiterTopology(LimiterSettings<K, V> spec, StreamsBuilder builder, KStream<K, V> input) {
    Policies initialPolicies = spec.policies().get();
    ExtractorResolver.validateSources(spec, initialPolicies);
    if (spec.planFunction() == null
        && spec.policies() instanceof StaticPolicySupplier
        && initialPolicies.all().stream().anyMatch(policy -> !policy.plans().isEmpty())) {
      throw new IllegalStateException(
          "a policy lists plans, but limiter \"%s\" has no plan function. Call plan(…)"
              .formatted(spec.names().limiterName()));
    }
    this.spec = spec;
    names = spec.names();
    builder.addStateStore(BufferedStreamsStore.createStoreBuilder(names.getTenantsStore()));
    builder.addStateStore(BufferedStreamsStore.createStoreBuilder(names.getBacklogStore()));
    builder.addStateStore(CommitHook.createStoreBuilder(names.getCommitHookStore()));

    KStream<Object, LimiterEntryNode<K, V>> callbacks = castStream(addEntryNodes(builder, input));
    limiterOutput =
        callbacks.process(
            () -> new LimiterProcessor<>(spec, routes, taskRegistry),
            Named.as(names.getLimiterNode()),
            names.getTenantsStore(),
            names.getBacklogStore(),
            names.getCommitHookStore());
    releasingNodes.put(names.getLimiterNode(), limiterOutput);
    castToRoutedStream(limiterOutput)
        .to(
            spec.retryTopic(),
            createSinkConfig(names.getRetrySink(), Partitioners.createExactPartitioner()));
    castToRoutedStream(limiterOutput)
        .to(
            spec.deadLetterTopic(),
            createSinkConfig(names.getDeadLetterSink(), Partitioners.createModuloPartitioner()));
    if (spec.downstream() != null) {
      castToRoutedStream(limiterOutput)
          .to(
              (routingKey, _, _) -> routingKey.topic(),
              createSinkConfig(names.getCapMessageSink(), Partitioners.createModuloPartitioner()));
    }
  }

  private KStream<Object, Object> addEntryNodes(StreamsBuilder builder, KStream<K, V> input) {
    Serde<byte[]> bytesSerde = Serdes.ByteArray();
    KStream<Object, Object> inputNode =
        addEntryNode(
            input,
            names.getInputNode(),
            names.getLimiterMergeNode(),
            context -> new TenantRouter<>(spec, context));
    KStream<byte[], byte[]> retryRecords =
        builder.stream(
            spec.retryTopic(),
            Consumed.with(
                    bytesSerde,
                    bytesSerde,
                    RecordTimestamps::extractRetryTimestamp,
                    AutoOffsetReset.earliest())
                .withName(names.addPrefix("retry-source")));
    KStream<Object, Object> retryNode =
        addEntryNode(
            retryRecords,
            names.getRetryNode(),
            names.getRetryAndRekeyMergeNode(),
            context -> new RetryRecordHandler<>(spec, context));
    KStream<byte[], byte[]> toRepartition =
        castStream(inputNode.merge(retryNode, Named.as(names.getRepartitionMergeNode())));
    KStream<byte[], byte[]> rekeyRecords =
        toRepartition.repartition(
            Repartitioned.with(bytesSerde, bytesSerde)
                .withName(names.getRekeyRepartition())
                .withNumberOfPartitions(spec.partitions())
                .withStreamPartitioner(Partitioners.createTenantPartitioner()));
    KStream<Object, Object> rekeyNode =
        addEntryNode(
            rekeyRecords,
            names.getRekeyNode(),
            names.getRetryAndRekeyMergeNode(),
            _ -> new RekeyRecordHandler<>(spec));
    releasingNodes.put(names.getInputNode(), inputNode);
    releasingNodes.put(names.getRetryNode(), retryNode);
    releasingNodes.put(names.getRekeyNode(), rekeyNode);
    KStream<Object, Object> internalTopicNodes =
        retryNode.merge(rekeyNode, Named.as(names.getRetryAndRekeyMergeNode()));
    if (spec.downstream() != null) {
      internalTopicNodes =
          internalTopicNodes.merge(
              addCapMessageNodes(retryNode), Named.as(names.getCapMessageMergeNode()));
    }
    return inputNode.merge(internalTopicNodes, Named.as(names.getLimiterMergeNode()));
  }

  /**
   * Adds the shares topic and its processor. Streams creates and purges a topic only for a
   * repartition, and a repartition cannot lead back to an earlier node. No record is forwarded to
   * this repartition: the limiter node writes to its topic by name.
   */
  private KStream<Object, Object> addCapMessageNodes(KStream<Object, Object> parent) {
    KStream<byte[], byte[]> emptyStream = castStream(parent);
    KStream<byte[], byte[]> messages =
        emptyStream.repartition(
            Repartitioned.with(Serdes.ByteArray(), Serdes.ByteArray())
                .withName(names.getSharesRepartition())
                .withNumberOfPartitions(spec.partitions()));
    return addEntryNode(
        messages,
        names.getCapMessageNode(),
        names.getCapMessageMergeNode(),
        _ -> new CapMessageHandler<>());
  }

  private <A, B> KStream<Object, Object> addEntryNode(
      KStream<A, B> source,
      String nodeName,
      String childTowardsLimiter,
      Function<ProcessorContext<Object, Object>, RecordHandler<A, B, K, V>> handlerFactory) {
    return source.process(
        () -> new EntryProcessor<>(spec.isBatched(), nodeName, childTowardsLimiter, handlerFactory),
        Named.as(nodeName));
  }

  public KStream<K, V> getAllowedStream() {
    if (allowedStream == null) {
      routes.forwardsToStream = true;
      KStream<K, V> stream = castStream(limiterOutput);
      // The identity selectKey gives the application's later nodes one named parent, and marks the
      // stream for repartitioning.
      allowedStream = stream.selectKey((key, _) -> key, Named.as(names.getAllowedStreamNode()));
    }
    return allowedStream;
  }

  public void addOutputSinks(Map<String, String> topicBySource, @Nullable String defaultTopic) {
    if (routes.hasTopics()) {
      throw new IllegalStateException(
          "limiter \"%s\" already has an output topic. For more outputs, use allowed()"
              .formatted(names.limiterName()));
    }
    for (String internalTopic : List.of(spec.retryTopic(), spec.deadLetterTopic())) {
      if (internalTopic.equals(defaultTopic) || topicBySource.containsValue(internalTopic)) {
        throw new IllegalArgumentException(
            "limiter \"%s\" cannot release to its own topic %s"
                .formatted(names.limiterName(), internalTopic));
      }
    }
    routes.defaultTopic = defaultTopic;
    routes.topicBySource = new HashMap<>(topicBySource);
    routes.topicBySource.values().removeIf(topic -> topic.equals(defaultTopic));
    releasingNodes.forEach((nodeName, stream) -> {
      Produced<RoutingKey, byte[]> sinkConfig =
          createSinkConfig(
              TopologyNames.getOutputSink(nodeName), Partitioners.createModuloPartitioner());
      if (getOutputTopics().size() == 1) {
        castToRoutedStream(stream).to(getOutputTopics().getFirst(), sinkConfig);
      } else {
        castToRoutedStream(stream).to((routingKey, _, _) -> routingKey.topic(), sinkConfig);
      }
    });
  }

  public List<String> getOutputTopics() {
    return Stream.concat(
            Stream.ofNullable(routes.defaultTopic), routes.topicBySource.values().stream())
        .distinct()
        .sorted()
        .toList();
  }

  public ActiveTaskRegistry getTaskRegistry() {
    return taskRegistry;
  }

  private static KStream<RoutingKey, byte[]> castToRoutedStream(KStream<Object, Object> stream) {
    return castStream(stream);
  }

  private static Produced<RoutingKey, byte[]> createSinkConfig(
      String name, StreamPartitioner<RoutingKey, byte[]> partitioner) {
    return Produced.with(RoutingKey.createSerde(), Serdes.ByteArray(), partitioner).withName(name);
  }

  /** Casts a stream to the key and value types that are forwarded to the child being added. */
  @SuppressWarnings("unchecked")
  private static <A, B> KStream<A, B> castStream(KStream<Object, Object> stream) {
    return (KStream<A, B>) stream;
  }
}
