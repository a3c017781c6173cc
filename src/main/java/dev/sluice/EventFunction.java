package dev.sluice;

import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Extracts a value, such as a tenant or a cost, from an event. Stream threads call it concurrently.
 *
 * @param <K> the type of the event's key
 * @param <V> the type of the event's value
 * @param <R> the type of the result
 */
@FunctionalInterface
public interface EventFunction<K, V, R> {
  /**
   * Returns the extracted value, or null if the event has none. If a tenant or cost function
   * throws, the event is dead-lettered. If a plan or subkey function throws, the result counts as
   * null. A transient {@code KafkaException} fails the task instead, so that the event is read
   * again.
   *
   * @param key the record's key, which may be null
   * @param value the record's value, which may be null
   * @param headers the record's headers, without any {@code sluice-*} header
   */
  @Nullable R apply(@Nullable K key, @Nullable V value, Headers headers);
}
