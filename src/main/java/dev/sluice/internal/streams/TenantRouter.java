package dev.sluice.internal.streams;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.config.ProducerSettings;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.extract.UserFunctionErrorHandler;
import dev.sluice.internal.streams.output.RekeyWriter;
import dev.sluice.internal.streams.record.RecordSizes;
import dev.sluice.internal.streams.record.RekeyRecord;
import dev.sluice.internal.streams.record.TenantPartitioner;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.policy.Policy;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.jspecify.annotations.Nullable;

/**
 * Sends a new event to the partition that owns its tenant: directly to the engine if this task is
 * the owner, and otherwise through the rekey topic. It handles the records of the input.
 */
final class TenantRouter<K, V> implements RecordHandler<K, V, K, V> {
  private final LimiterSettings<K, V> spec;
  private final int partition;
  private final long maxEventBytes;
  private final RekeyWriter rekeyWriter;

  TenantRouter(LimiterSettings<K, V> spec, ProcessorContext<Object, Object> context) {
    this.spec = spec;
    partition = context.taskId().partition();
    maxEventBytes =
        Math.max(RecordSizes.MAX_EVENT_BYTES, ProducerSettings.readMaxRequestBytes(context));
    rekeyWriter = new RekeyWriter(spec, context);
  }

  @Override
  public void handleRecord(
      PartitionLimiter<TypedEvent<K, V>> limiter,
      @Nullable K key,
      @Nullable V value,
      Headers headers,
      RecordOrigin origin) {
    routeEvent(limiter, new TypedEvent<>(spec, origin, key, value, headers), ArrivalInfo.NEW);
  }

  @Override
  public void flush() {
    rekeyWriter.flush();
  }

  void routeEvent(
      PartitionLimiter<TypedEvent<K, V>> limiter, TypedEvent<K, V> event, ArrivalInfo arrival) {
    byte[] tenantBytes = readTenant(event);
    if (tenantBytes == null || tenantBytes.length > Tenant.MAX_BYTES) {
      limiter.reject(null, event, Reason.NO_TENANT);
      return;
    }
    Tenant tenant = Tenant.of(tenantBytes);
    int owner = TenantPartitioner.getPartition(tenantBytes, spec.partitions());
    if (event.getSerializedPartsSizeBytes() > maxEventBytes) {
      // The event is too large for the producer to send as one record, so it is rejected before a
      // backlog copies it.
      rejectAsTooLarge(limiter, owner, tenant, event);
    } else if (owner == partition) {
      limiter.offer(tenant, event, arrival);
    } else if (!rekeyWriter.writeEvent(
        owner, new RekeyRecord.Event(tenant, event.raw(), arrival))) {
      rejectAsTooLarge(limiter, owner, tenant, event);
    }
  }

  /** Dead-letters the event and notifies its owner, whose policy may then pause the tenant. */
  private void rejectAsTooLarge(
      PartitionLimiter<TypedEvent<K, V>> limiter,
      int owner,
      Tenant tenant,
      TypedEvent<K, V> event) {
    limiter.reject(tenant, event, Reason.TOO_LARGE);
    if (owner == partition) {
      limiter.recordRemoteRejection(tenant, event.plan(), Reason.TOO_LARGE);
    } else if (spec.policies().get().all().stream().anyMatch(Policy::pausesOnDeadLetter)) {
      rekeyWriter.writeMarker(
          owner, new RekeyRecord.DeadLetterMarker(tenant, event.plan()), event.origin());
    }
  }

  private byte @Nullable [] readTenant(TypedEvent<K, V> event) {
    try {
      return event.applyFunction(spec.tenantFunction());
    } catch (RuntimeException e) {
      UserFunctionErrorHandler.handleFailure("tenant", event.origin(), e);
      return null;
    }
  }
}
