package dev.sluice.internal.streams;

import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.extract.TypedEvent;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Passes the records of one source of a task to its engine.
 *
 * @param <A> the type of the record keys
 * @param <B> the type of the record values
 */
interface RecordHandler<A, B, K, V> {
  void handleRecord(
      PartitionLimiter<TypedEvent<K, V>> limiter,
      @Nullable A key,
      @Nullable B value,
      Headers headers,
      RecordOrigin origin);

  /** Forwards any buffered records. It is called after each batch, and after each single record. */
  default void flush() {}
}
