package dev.sluice.internal.streams;

import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.streams.extract.TypedEvent;

/** A call to the engine, which {@link LimiterTask} runs after it has set the current time. */
interface LimiterInvocation<K, V> {
  void invokeOn(PartitionLimiter<TypedEvent<K, V>> limiter);
}
