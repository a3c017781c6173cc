package dev.sluice.internal.streams;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.record.RetryRecord;
import dev.sluice.internal.streams.record.RetryRecordParser;
import dev.sluice.internal.streams.spec.LimiterSettings;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.jspecify.annotations.Nullable;

/**
 * Dispatches the records of the retry topic. It reads them as bytes, because the topic may hold
 * records of other deployments.
 */
final class RetryRecordHandler<K, V> implements RecordHandler<byte[], byte[], K, V> {
  private final LimiterSettings<K, V> spec;
  private final ProcessorContext<Object, Object> context;
  private final TenantRouter<K, V> router;
  private final RetryRecordParser parser;
  private final InvalidRecordLog log = new InvalidRecordLog();

  /** Other deployments' records are normal on a shared topic, so they have a separate log quota. */
  private final InvalidRecordLog foreignLog = new InvalidRecordLog(1);

  RetryRecordHandler(LimiterSettings<K, V> spec, ProcessorContext<Object, Object> context) {
    this.spec = spec;
    this.context = context;
    router = new TenantRouter<>(spec, context);
    parser = new RetryRecordParser(spec, context.applicationId(), context.taskId().partition());
  }

  @Override
  public void handleRecord(
      PartitionLimiter<TypedEvent<K, V>> limiter,
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      RecordOrigin origin) {
    switch (parser.parse(key, value, headers, origin, context.currentSystemTimeMs())) {
      case RetryRecord.StoredEvent _ -> {}
      case RetryRecord.TicketedEvent(RetryTicket ticket, RawEvent event) -> {
        if (!limiter.onRetryReturned(ticket, event)) {
          log.logIgnored(origin, "its ticket is not outstanding");
        }
      }
      case RetryRecord.Probe(long probeId) -> limiter.onProbeReturned(probeId);
      case RetryRecord.ResubmittedEvent(RawEvent event, ArrivalInfo arrival) ->
          router.routeEvent(limiter, new TypedEvent<>(spec, event), arrival);
      case RetryRecord.Malformed(RawEvent content) -> {
        log.logDeadLettered(
            origin, "it is a dead letter with the reason malformed, and holds no event");
        limiter.reject(null, new TypedEvent<>(spec, content), Reason.MALFORMED);
      }
      case RetryRecord.OtherDeployment(String cause) -> {
        foreignLog.logIgnored(origin, cause);
        limiter.countIgnoredRecord();
      }
      case RetryRecord.Invalid(String cause) -> {
        log.logIgnored(origin, cause);
        limiter.countIgnoredRecord();
      }
    }
  }

  @Override
  public void flush() {
    router.flush();
  }
}
