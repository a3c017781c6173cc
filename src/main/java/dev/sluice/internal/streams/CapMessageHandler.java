package dev.sluice.internal.streams;

import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.extract.TypedEvent;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Passes the demand and grant messages of the shares topic to the engine. */
final class CapMessageHandler<K, V> implements RecordHandler<byte[], byte[], K, V> {
  private final InvalidRecordLog log = new InvalidRecordLog();

  @Override
  public void handleRecord(
      PartitionLimiter<TypedEvent<K, V>> limiter,
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      RecordOrigin location) {
    if (!limiter.onCapMessage(value)) {
      log.logIgnored(location, "its value is not a valid demand or grant");
    }
  }
}
