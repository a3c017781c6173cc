package dev.sluice.internal.streams;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.record.RekeyRecord;
import dev.sluice.internal.streams.record.SluiceHeaders;
import dev.sluice.internal.streams.spec.LimiterSettings;
import java.util.List;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Decodes the records of the rekey topic, and passes their events to the engine. */
final class RekeyRecordHandler<K, V> implements RecordHandler<byte[], byte[], K, V> {
  private final LimiterSettings<K, V> spec;
  private final InvalidRecordLog log = new InvalidRecordLog();

  RekeyRecordHandler(LimiterSettings<K, V> spec) {
    this.spec = spec;
  }

  @Override
  public void handleRecord(
      PartitionLimiter<TypedEvent<K, V>> limiter,
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      RecordOrigin origin) {
    switch (RekeyRecord.parse(key, value, headers)) {
      case RekeyRecord.Event event -> offerEvent(limiter, event);
      case RekeyRecord.EventBatch(List<RekeyRecord.Event> events) ->
          events.forEach(event -> offerEvent(limiter, event));
      case RekeyRecord.DeadLetterMarker marker ->
          limiter.recordRemoteRejection(marker.tenant(), marker.plan(), Reason.TOO_LARGE);
      case RekeyRecord.Malformed(String cause) -> {
        // Streams purges consumed records from the rekey topic, so the dead letter is the only
        // remaining copy of a malformed record.
        log.logDeadLettered(origin, cause);
        RawEvent content =
            new RawEvent(origin, key, value, SluiceHeaders.toRawUserHeaders(headers));
        limiter.reject(null, new TypedEvent<>(spec, content), Reason.MALFORMED);
      }
    }
  }

  private void offerEvent(PartitionLimiter<TypedEvent<K, V>> limiter, RekeyRecord.Event event) {
    limiter.offer(event.tenant(), new TypedEvent<>(spec, event.event()), event.arrival());
  }
}
