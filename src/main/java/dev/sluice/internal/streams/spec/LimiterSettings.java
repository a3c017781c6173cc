package dev.sluice.internal.streams.spec;

import dev.sluice.EventFunction;
import dev.sluice.event.TopicLimits;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policies;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.serialization.Serde;
import org.jspecify.annotations.Nullable;

/**
 * The immutable settings of one limiter, as collected by {@code Sluice}.
 *
 * @param costFinder returns the function of a cost source, or null if the source is unknown
 * @param subkeyFinder returns the function of a subkey source, or null if the source is unknown
 * @param stampsWithReleaseTime whether every output record has the release time as its timestamp
 * @param compressionListener receives the codec with which an oversized record would fit its topic
 * @param unaddressedFilter tests the source topic of a retry record that names no deployment
 * @param trustsExceptionHandler whether the host declares that its exception handler never resumes
 * @param isBatched whether the host's clients exchange batches. Keys and values are then byte
 *     arrays
 */
public record LimiterSettings<K, V>(
    TopologyNames names,
    Serde<K> keySerde,
    Serde<V> valueSerde,
    EventFunction<? super K, ? super V, byte[]> tenantFunction,
    @Nullable EventFunction<? super K, ? super V, String> planFunction,
    Function<String, @Nullable EventFunction<? super K, ? super V, ? extends Number>> costFinder,
    Function<String, @Nullable EventFunction<? super K, ? super V, byte[]>> subkeyFinder,
    Supplier<Policies> policies,
    @Nullable Downstream downstream,
    Supplier<Health> health,
    int maxAttempts,
    int partitions,
    String retryTopic,
    String deadLetterTopic,
    Function<String, TopicLimits> topicLimits,
    boolean stampsWithReleaseTime,
    Consumer<String> compressionListener,
    Predicate<String> unaddressedFilter,
    boolean trustsExceptionHandler,
    boolean isBatched) {}
