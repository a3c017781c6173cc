package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.event.TopicLimits;
import dev.sluice.internal.streams.LimiterTopology;
import dev.sluice.internal.streams.config.ProducerSettings;
import dev.sluice.internal.streams.config.StreamsConfigRequirements;
import dev.sluice.internal.streams.record.RecordSizes;
import dev.sluice.internal.streams.record.RecordTimestamps;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.internal.streams.spec.StaticPolicySupplier;
import dev.sluice.internal.streams.spec.TopologyNames;
import dev.sluice.limit.Cost;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.streams.InputBatch;
import dev.sluice.streams.OutputBatch;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.TimestampExtractor;
import org.jspecify.annotations.Nullable;

/**
 * Throttles a {@link KStream} per tenant: exactly once, in order, with no tenant blocking another.
 *
 * <pre>{@code
 * Sluice.named("orders", Serdes.String(), orderSerde)
 *     .tenant((key, order, headers) -> order.customer())
 *     .policies(Policies.of(Policy.named("default").limits(Limit.tokenBucket("100/s", 200))))
 *     .partitions(12)
 *     .throttle(builder, orders)
 *     .allowedTo("orders-allowed");
 * }</pre>
 *
 * <p>The library opens no Kafka client and starts no thread. The application must use exactly-once
 * processing, which {@link #streamsSettings} sets.
 *
 * @param <K> the type of the event keys
 * @param <V> the type of the event values
 */
public final class Sluice<K, V> {
  /**
   * The recommended retention of the retry topic, which bounds how long the limiter may be stopped.
   */
  public static final Duration RETRY_RETENTION = Duration.ofDays(7);

  /** The recommended retention of the dead-letter topic. */
  public static final Duration DEAD_LETTER_RETENTION = Duration.ofDays(30);

  /** The maximum uncompressed record size that {@link #streamsSettings} lets the producer send. */
  public static final int MAX_EVENT_BYTES = RecordSizes.MAX_EVENT_BYTES;

  private final TopologyNames names;
  private final Serde<K> keySerde;
  private final Serde<V> valueSerde;
  private final boolean isBatched;
  private final Map<String, EventFunction<? super K, ? super V, ? extends Number>> costFunctions =
      new HashMap<>();
  private @Nullable EventFunction<? super K, ? super V, byte[]> tenantFunction;
  private @Nullable EventFunction<? super K, ? super V, String> planFunction;
  private Function<String, @Nullable EventFunction<? super K, ? super V, ? extends Number>>
      costFinder = _ -> null;
  private final Map<String, EventFunction<? super K, ? super V, byte[]>> subkeyFunctions =
      new HashMap<>();
  private Function<String, @Nullable EventFunction<? super K, ? super V, byte[]>> subkeyFinder =
      _ -> null;
  private @Nullable Downstream downstream;
  private @Nullable Supplier<Health> health;
  private int maxAttempts = Policy.DEFAULT_MAX_ATTEMPTS;
  private @Nullable Supplier<Policies> policies;
  private @Nullable Integer partitions;
  private String retryTopic;
  private String deadLetterTopic;
  private Function<String, TopicLimits> topicLimits = _ -> TopicLimits.DEFAULT;
  private boolean stampsWithReleaseTime;
  private Consumer<String> compressionListener = ProducerSettings::warnOfMissingCompression;
  private Predicate<String> unaddressedFilter = _ -> true;
  private boolean trustsExceptionHandler;

  private Sluice(String name, Serde<K> keySerde, Serde<V> valueSerde, boolean isBatched) {
    this.isBatched = isBatched;
    this.names = new TopologyNames(name);
    this.keySerde = requireNonNull(keySerde, "keySerde");
    this.valueSerde = requireNonNull(valueSerde, "valueSerde");
    this.retryTopic = name + "-retry";
    this.deadLetterTopic = name + "-dlt";
  }

  /**
   * Starts building a limiter.
   *
   * @param name the prefix of every store, node and topic name. Changing it abandons the stored
   *     state
   * @param keySerde the serde of the keys, already configured
   * @param valueSerde the serde of the values, already configured
   * @throws IllegalArgumentException unless {@code name} has 1 to 100 letters, digits, dots,
   *     underscores or hyphens
   */
  public static <K, V> Sluice<K, V> named(String name, Serde<K> keySerde, Serde<V> valueSerde) {
    return new Sluice<>(name, keySerde, valueSerde, false);
  }

  /**
   * Starts building a limiter of byte arrays that processes records in batches, which is faster. It
   * has two requirements of the application's {@code KafkaClientSupplier}:
   *
   * <ul>
   *   <li>The producer must replace each record that carries an {@link OutputBatch} with the
   *       batch's entries.
   *   <li>The main consumer may replace a partition's polled records with one record that carries
   *       an {@link InputBatch} and has the first record's offset. Only the limiter may then read
   *       that topic, with no operator before it.
   * </ul>
   *
   * @param name as for {@link #named}
   */
  public static Sluice<byte[], byte[]> batched(String name) {
    return new Sluice<>(name, Serdes.ByteArray(), Serdes.ByteArray(), true);
  }

  /** Returns a new {@code Properties} with the required and recommended Kafka Streams settings. */
  public static Properties streamsSettings() {
    Properties settings = new Properties();
    settings.putAll(StreamsConfigRequirements.getRecommendedSettings());
    return settings;
  }

  /**
   * Returns a timestamp extractor for the input that also accepts records with a negative
   * timestamp.
   */
  public static TimestampExtractor timestampExtractor() {
    return RecordTimestamps::extractInputTimestamp;
  }

  /**
   * Sets the function that returns an event's tenant. This or {@link #binaryTenant} is required. If
   * the function returns null or throws, the event is dead-lettered.
   */
  public Sluice<K, V> tenant(EventFunction<? super K, ? super V, String> function) {
    tenantFunction = encodeResultAsUtf8(function);
    return this;
  }

  private EventFunction<? super K, ? super V, byte[]> encodeResultAsUtf8(
      EventFunction<? super K, ? super V, String> function) {
    return (key, value, headers) -> {
      String name = function.apply(key, value, headers);
      return name == null ? null : name.getBytes(UTF_8);
    };
  }

  /**
   * Like {@link #tenant}, for tenants that are not text. The returned array must not be modified.
   */
  public Sluice<K, V> binaryTenant(EventFunction<? super K, ? super V, byte[]> function) {
    tenantFunction = requireNonNull(function, "function");
    return this;
  }

  /** Sets the function that returns the plan of an event's tenant, for policies that list plans. */
  public Sluice<K, V> plan(EventFunction<? super K, ? super V, String> function) {
    planFunction = requireNonNull(function, "function");
    return this;
  }

  /**
   * Sets a lookup for the cost sources that {@link #cost} has not defined, for policies that change
   * at runtime. {@code finder} is called for every event, and returns null for an unknown name.
   */
  public Sluice<K, V> costs(
      Function<String, @Nullable EventFunction<? super K, ? super V, ? extends Number>> finder) {
    costFinder = finder;
    return this;
  }

  /**
   * Defines a cost source that a limit can count with {@code Cost.of(name)}. Fractions are rounded
   * up.
   *
   * @throws IllegalArgumentException if {@code name} is a {@linkplain Cost#isBuiltIn built-in
   *     source}
   */
  public Sluice<K, V> cost(
      String name, EventFunction<? super K, ? super V, ? extends Number> function) {
    if (Cost.isBuiltIn(name)) {
      throw new IllegalArgumentException(
          "\"" + name + "\" is a built-in cost. Choose another name");
    }
    costFunctions.put(name, requireNonNull(function, "function"));
    return this;
  }

  /**
   * Defines a subkey source, such as an endpoint, for {@code Limit.per(name)}. All events of a
   * tenant for which the function returns null share one subkey.
   */
  public Sluice<K, V> subkey(String name, EventFunction<? super K, ? super V, String> function) {
    subkeyFunctions.put(name, encodeResultAsUtf8(function));
    return this;
  }

  /**
   * Sets a lookup for the subkey sources that {@link #subkey} has not defined, like {@link #costs}.
   */
  public Sluice<K, V> subkeys(
      Function<String, @Nullable EventFunction<? super K, ? super V, byte[]>> finder) {
    subkeyFinder = finder;
    return this;
  }

  /**
   * Sets a cap or circuit breaker that all tenants share. It adds a topic to the topology, so stop
   * every instance before adding or removing it.
   */
  public Sluice<K, V> downstream(Downstream protection) {
    downstream = protection;
    return this;
  }

  /**
   * Sets the supplier of the lag or load that an adaptive cap or a circuit breaker requires. The
   * stream thread of partition 0 calls it several times per second, so it must return a cached
   * reading without blocking.
   */
  public Sluice<K, V> health(Supplier<Health> supplier) {
    health = supplier;
    return this;
  }

  /**
   * Sets the number of deliveries after which a sent-back event is dead-lettered, for policies that
   * set none. The default is 10.
   */
  public Sluice<K, V> maxAttempts(int count) {
    maxAttempts = Policy.validateMaxAttempts(count);
    return this;
  }

  /** Sets policies that never change. One of the two {@code policies} methods is required. */
  public Sluice<K, V> policies(Policies staticPolicies) {
    requireNonNull(staticPolicies, "policies");
    return policies(new StaticPolicySupplier(staticPolicies));
  }

  /**
   * Sets policies that may change. Stream threads call the supplier for every event, so it must be
   * fast and return the same object until the policies change, as {@code AtomicReference::get}
   * does.
   */
  public Sluice<K, V> policies(Supplier<Policies> supplier) {
    policies = supplier;
    return this;
  }

  /**
   * Sets the number of partitions over which tenants are distributed. It is required, and must
   * never change. If it equals the input's partition count, an input that is keyed by tenant needs
   * no repartitioning.
   */
  public Sluice<K, V> partitions(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("the partition count must be at least 1, but is " + count);
    }
    partitions = count;
    return this;
  }

  /** Sets the retry topic. The default is {@code <name>-retry}. */
  public Sluice<K, V> retryTopic(String topic) {
    retryTopic = topic;
    return this;
  }

  /** Sets the dead-letter topic. The default is {@code <name>-dlt}. */
  public Sluice<K, V> deadLetterTopic(String topic) {
    deadLetterTopic = topic;
    return this;
  }

  /**
   * Sets the function that returns, for a topic name, the record sizes and timestamps that the
   * topic accepts. The default is {@link TopicLimits#DEFAULT} for every topic.
   */
  public Sluice<K, V> topicLimits(Function<String, TopicLimits> limitsByTopic) {
    topicLimits = limitsByTopic;
    return this;
  }

  /**
   * Uses the release time as the timestamp of every released event. The original timestamp is in
   * the {@code sluice-source-timestamp} header.
   */
  public Sluice<K, V> stampWithReleaseTime() {
    stampsWithReleaseTime = true;
    return this;
  }

  /**
   * Sets the listener for a record that fits its topic only when compressed, while the producer
   * does not compress. The listener receives a {@code compression.type} with which the record fits.
   * If the listener throws, the task fails, and the application can restart with that setting. If
   * it returns, the record is treated as too large. The default listener logs a warning.
   */
  public Sluice<K, V> onCompressionRequired(Consumer<String> listener) {
    compressionListener = requireNonNull(listener, "listener");
    return this;
  }

  /**
   * Decides whether to deliver a record on the retry topic whose headers name no application. Where
   * applications share a retry topic, exactly one must accept each. By default all are accepted.
   *
   * @param filter receives the record's {@code sluice-source-topic}, or the empty string
   */
  public Sluice<K, V> acceptUnaddressedRecords(Predicate<String> filter) {
    unaddressedFilter = requireNonNull(filter, "filter");
    return this;
  }

  /**
   * Declares that the application's custom {@code processing.exception.handler} never resumes.
   * Without this, the limiter rejects a custom handler, because resuming skips an event and commits
   * partially updated state.
   */
  public Sluice<K, V> trustExceptionHandler() {
    trustsExceptionHandler = true;
    return this;
  }

  /**
   * Adds the limiter to a topology.
   *
   * @param builder the builder that created {@code stream}
   * @param stream the events to throttle
   * @throws IllegalStateException if a required setting or function is missing
   */
  public Throttled<K, V> throttle(StreamsBuilder builder, KStream<K, V> stream) {
    if (retryTopic.equals(deadLetterTopic)) {
      throw new IllegalStateException(
          "retryTopic and deadLetterTopic must differ, but both are " + retryTopic);
    }
    boolean needsHealth = downstream != null && (downstream.needsLag() || downstream.needsLoad());
    LimiterSettings<K, V> spec =
        new LimiterSettings<>(
            names,
            keySerde,
            valueSerde,
            requireSetting(tenantFunction, "tenant"),
            planFunction,
            combineFinders(costFunctions, costFinder),
            combineFinders(subkeyFunctions, subkeyFinder),
            requireSetting(policies, "policies"),
            downstream,
            needsHealth ? requireSetting(health, "health") : () -> Health.UNKNOWN,
            maxAttempts,
            requireSetting(partitions, "partitions"),
            retryTopic,
            deadLetterTopic,
            topicLimits,
            stampsWithReleaseTime,
            compressionListener,
            unaddressedFilter,
            trustsExceptionHandler,
            isBatched);
    return new Throttled<>(spec, new LimiterTopology<>(spec, builder, stream));
  }

  private static <T> Function<String, @Nullable T> combineFinders(
      Map<String, T> functionsByName, Function<String, @Nullable T> fallbackFinder) {
    Map<String, T> definedFunctions = Map.copyOf(functionsByName);
    return name ->
        definedFunctions.containsKey(name)
            ? definedFunctions.get(name)
            : fallbackFinder.apply(name);
  }

  private <T> T requireSetting(@Nullable T setting, String methodName) {
    if (setting == null) {
      throw new IllegalStateException(
          "limiter \"%s\" has no %s. Call %2$s(…) first"
              .formatted(names.limiterName(), methodName));
    }
    return setting;
  }
}
