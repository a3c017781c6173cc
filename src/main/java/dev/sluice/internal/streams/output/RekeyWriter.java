package dev.sluice.internal.streams.output;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.config.ProducerSettings;
import dev.sluice.internal.streams.record.RecordTimestamps;
import dev.sluice.internal.streams.record.RekeyRecord;
import dev.sluice.internal.streams.record.TargetTopic;
import dev.sluice.internal.streams.spec.LimiterSettings;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Writes events to the rekey topic, in order for each partition. A batched limiter packs its small
 * new events into one record for each partition, which is forwarded by {@link #flush} at the
 * latest.
 */
public final class RekeyWriter {
  /** The maximum size of a packed record. A larger one would save little more per event. */
  private static final int MAX_BATCH_BYTES = 64 << 10;

  private final ProcessorContext<Object, Object> context;
  private final String repartitionNode;
  private final TargetTopic topic;

  /** 0 if events are not packed. */
  private final long maxBatchBytes;

  private final Map<Integer, RekeyRecord.BatchBuilder> batchesByPartition = new HashMap<>();

  public RekeyWriter(LimiterSettings<?, ?> spec, ProcessorContext<Object, Object> context) {
    this.context = context;
    repartitionNode = spec.names().getRepartitionMergeNode();
    topic =
        ProducerSettings.createTargetTopic(
            spec.names().getRekeyTopic(context.applicationId()), spec, context);
    long headroomBytes =
        topic.getHeadroomBytes(new byte[Tenant.MAX_BYTES], null, new RecordHeaders());
    maxBatchBytes = spec.isBatched() ? Math.min(MAX_BATCH_BYTES, headroomBytes / 2) : 0;
  }

  /** Returns false if the event is too large for the rekey topic. */
  public boolean writeEvent(int partition, RekeyRecord.Event event) {
    long eventBytes = RekeyRecord.BatchBuilder.computeMaxBytes(event);
    if (event.arrival().kind() == ArrivalInfo.ArrivalKind.NEW && eventBytes <= maxBatchBytes / 2) {
      RekeyRecord.BatchBuilder batch = batchesByPartition.get(partition);
      if (batch == null) {
        batch =
            new RekeyRecord.BatchBuilder(event.tenant(), selectTimestampMs(event.event().origin()));
        batchesByPartition.put(partition, batch);
      }
      batch.add(event);
      if (batch.getSizeBytes() >= maxBatchBytes / 2) {
        flushPartition(partition);
      }
      return true;
    }
    Record<byte[], byte[]> record = event.encode(selectTimestampMs(event.event().origin()));
    boolean fits = topic.acceptsRecord(record.key(), record.value(), record.headers());
    if (fits) {
      flushPartition(partition);
      context.forward(record, repartitionNode);
    }
    return fits;
  }

  /** Writes the marker at the position that the event from {@code origin} would have had. */
  public void writeMarker(int partition, RekeyRecord.DeadLetterMarker marker, RecordOrigin origin) {
    flushPartition(partition);
    context.forward(marker.encode(selectTimestampMs(origin)), repartitionNode);
  }

  private void flushPartition(int partition) {
    RekeyRecord.BatchBuilder batch = batchesByPartition.remove(partition);
    if (batch != null) {
      context.forward(batch.build(), repartitionNode);
    }
  }

  public void flush() {
    if (!batchesByPartition.isEmpty()) {
      batchesByPartition.values().forEach(batch -> context.forward(batch.build(), repartitionNode));
      batchesByPartition.clear();
    }
  }

  /**
   * Returns the event's timestamp if the rekey topic accepts it. A task processes its oldest record
   * first, so a record with the current time would starve behind a lagging input.
   */
  private long selectTimestampMs(RecordOrigin origin) {
    long nowMs = context.currentSystemTimeMs();
    long eventTimeMs = Math.min(nowMs, origin.timestampMs());
    return RecordTimestamps.isAcceptable(eventTimeMs, nowMs, topic.getLimits())
        ? eventTimeMs
        : nowMs;
  }
}
