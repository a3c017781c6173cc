package dev.sluice.internal.streams.output;

import static java.util.Objects.requireNonNull;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.config.ProducerSettings;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.record.RecordTimestamps;
import dev.sluice.internal.streams.record.SluiceHeaders;
import dev.sluice.internal.streams.record.TargetTopic;
import dev.sluice.internal.streams.record.TicketHeaderCodec;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.internal.streams.spec.TopologyNames;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes the engine's output as Kafka records. Each event is first checked against the limits of
 * its topic, because one rejected record would fail the entire transaction.
 */
public final class KafkaEventSink<K, V> implements EventSink<TypedEvent<K, V>> {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaEventSink.class);

  /** The space in each dead-letter part for the {@code sluice-part} header and longer varints. */
  private static final int PART_MARGIN_BYTES = 64;

  /** The maximum size of a part. It bounds the extra heap that splitting a large event needs. */
  private static final int MAX_PART_BYTES = 1 << 20;

  private final OutputWriter<K, V> outputWriter;
  private final NodeForwarder forwarder;
  private final int partition;
  private final String applicationId;
  private final TicketHeaderCodec ticketCodec;
  private final TargetTopic retryTopic;
  private final TargetTopic deadLetterTopic;

  private final SinkWriter retryWriter;
  private final SinkWriter deadLetterWriter;
  private final String capMessageSink;
  private final @Nullable TargetTopic sharesTopic;
  private final Runnable urgentCommitRequester;
  private long nowMs;

  public KafkaEventSink(
      LimiterSettings<K, V> spec,
      OutputRoutes routes,
      ProcessorContext<?, ?> context,
      NodeForwarder forwarder,
      Runnable urgentCommitRequester) {
    outputWriter = new OutputWriter<>(spec, routes, context, forwarder);
    this.forwarder = forwarder;
    TopologyNames names = spec.names();
    partition = context.taskId().partition();
    applicationId = context.applicationId();
    ticketCodec = new TicketHeaderCodec(names, spec.retryTopic(), applicationId, partition);
    retryTopic = ProducerSettings.createTargetTopic(spec.retryTopic(), spec, context);
    deadLetterTopic = ProducerSettings.createTargetTopic(spec.deadLetterTopic(), spec, context);
    retryWriter = createSinkWriter(spec, forwarder, names.getRetrySink());
    deadLetterWriter = createSinkWriter(spec, forwarder, names.getDeadLetterSink());
    capMessageSink = names.getCapMessageSink();
    sharesTopic =
        spec.downstream() == null
            ? null
            : ProducerSettings.createTargetTopic(
                names.getSharesTopic(applicationId), spec, context);
    this.urgentCommitRequester = urgentCommitRequester;
  }

  private static SinkWriter createSinkWriter(
      LimiterSettings<?, ?> spec, NodeForwarder forwarder, String sinkName) {
    return new SinkWriter(
        spec.isBatched(), record -> forwarder.forwardFromLimiterNode(record, sinkName));
  }

  /**
   * Sets the wall time that the engine uses, so that an event's release time equals the time at
   * which its cost was charged.
   */
  public void setTime(long wallMs) {
    nowMs = wallMs;
  }

  /**
   * Forwards the batched records. Call it after each call to the engine that may produce output.
   */
  public void flush() {
    outputWriter.flush();
    retryWriter.flush();
    deadLetterWriter.flush();
  }

  @Override
  public @Nullable Reason release(TypedEvent<K, V> event, long delayedMs) {
    return outputWriter.writeEvent(event, delayedMs, nowMs);
  }

  @Override
  public void writeRetryRecord(Tenant tenant, TypedEvent<K, V> event, ExcessDetails details) {
    RawEvent raw = event.raw();
    Headers headers = SluiceHeaders.fromRaw(raw.headers());
    SluiceHeaders.addHeader(headers, SluiceHeaders.TENANT, tenant.toEscapedName());
    SluiceHeaders.addHeader(headers, SluiceHeaders.RETRY_AFTER_MS, details.retryAfterMs());
    headers.add(SluiceHeaders.TICKET, ticketCodec.format(raw.origin(), details));
    if (retryTopic.acceptsRecord(raw.key(), raw.value(), headers)) {
      writeToRetryTopic(raw.key(), raw.value(), headers);
    }
  }

  @Override
  public void sendProbe(long probeId) {
    Headers headers = new RecordHeaders();
    SluiceHeaders.addHeader(headers, SluiceHeaders.PROBE, probeId);
    writeToRetryTopic(null, null, headers);
  }

  @Override
  public void sendCapMessage(int targetPartition, byte[] message, boolean urgent) {
    TargetTopic topic = requireNonNull(sharesTopic);
    // A task processes its oldest record first, so timestamp 0 puts the message ahead of the input.
    long timestampMs = RecordTimestamps.isAcceptable(0, nowMs, topic.getLimits()) ? 0 : nowMs;
    forwarder.forwardFromLimiterNode(
        new Record<>(new RoutingKey(topic.getName(), targetPartition, null), message, timestampMs),
        capMessageSink);
    if (urgent) {
      urgentCommitRequester.run();
    }
  }

  private void writeToRetryTopic(byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    retryWriter.write(retryTopic, partition, key, value, nowMs, headers);
  }

  @Override
  public void deadLetter(TypedEvent<K, V> event, Reason reason, ThrottleDetails details) {
    RawEvent raw = event.raw();
    Headers headers = createDeadLetterHeaders(raw, reason, details);
    if (deadLetterTopic.acceptsRecord(raw.key(), raw.value(), headers)) {
      writeToDeadLetterTopic(raw.origin(), raw.key(), raw.value(), headers);
    } else {
      writeDeadLetterParts(raw, reason, details);
    }
  }

  /** Splits an event that is too large for the dead-letter topic into several records. */
  private void writeDeadLetterParts(RawEvent raw, Reason reason, ThrottleDetails details) {
    List<ByteBuffer> segments =
        EventCodec.encodeSegments(raw).stream().map(ByteBuffer::wrap).toList();
    long totalBytes = segments.stream().mapToLong(ByteBuffer::remaining).sum();
    RawEvent emptyEvent = new RawEvent(raw.origin(), null, null, List.of());
    Headers commonHeaders = createDeadLetterHeaders(emptyEvent, reason, details);
    long partBytes =
        Math.min(
            MAX_PART_BYTES,
            deadLetterTopic.getHeadroomBytes(null, null, commonHeaders) - PART_MARGIN_BYTES);
    if (partBytes <= 0) {
      throw new IllegalStateException(
          "dead-letter topic %s has max.message.bytes=%d, which is too small for Sluice's headers. Raise that setting"
              .formatted(deadLetterTopic.getName(), deadLetterTopic.getLimits().maxMessageBytes()));
    }
    long partCount = (totalBytes + partBytes - 1) / partBytes;
    for (long partIndex = 0; partIndex < partCount; partIndex++) {
      Headers headers = new RecordHeaders(commonHeaders);
      SluiceHeaders.addHeader(headers, SluiceHeaders.PART, (partIndex + 1) + "/" + partCount);
      byte[] value =
          readBytes(segments, (int) Math.min(partBytes, totalBytes - partIndex * partBytes));
      writeToDeadLetterTopic(raw.origin(), null, value, headers);
    }
  }

  /** Consumes the next {@code length} bytes of the segments. */
  private static byte[] readBytes(List<ByteBuffer> segments, int length) {
    byte[] bytes = new byte[length];
    int position = 0;
    for (ByteBuffer segment : segments) {
      int count = Math.min(segment.remaining(), length - position);
      segment.get(bytes, position, count);
      position += count;
    }
    return bytes;
  }

  private Headers createDeadLetterHeaders(RawEvent raw, Reason reason, ThrottleDetails details) {
    Headers headers = SluiceHeaders.createThrottleHeaders(raw, details);
    SluiceHeaders.addHeader(headers, SluiceHeaders.DEPLOYMENT, applicationId);
    SluiceHeaders.addHeader(headers, SluiceHeaders.REASON, reason);
    if (reason == Reason.OVER_LIMIT) {
      SluiceHeaders.addHeader(
          headers, SluiceHeaders.RETRY_AFTER, (details.retryAfterMs() + 999) / 1000);
    }
    return headers;
  }

  private void writeToDeadLetterTopic(
      RecordOrigin origin, byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    deadLetterWriter.write(deadLetterTopic, origin.partition(), key, value, nowMs, headers);
  }

  @Override
  public void onEventsLost(Tenant tenant, long eventCount) {
    LOG.error(
        "{} waiting events of tenant \"{}\" are lost, because retry partition {}-{} was deleted or truncated."
            + " The tenant's later events are processed normally",
        eventCount,
        tenant.toEscapedName(),
        retryTopic.getName(),
        partition);
  }
}
