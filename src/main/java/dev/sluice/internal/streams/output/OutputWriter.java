package dev.sluice.internal.streams.output;

import dev.sluice.event.Reason;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.config.ProducerSettings;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.record.OriginHeaderCodec;
import dev.sluice.internal.streams.record.RecordTimestamps;
import dev.sluice.internal.streams.record.SluiceHeaders;
import dev.sluice.internal.streams.record.TargetTopic;
import dev.sluice.internal.streams.spec.LimiterSettings;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.jspecify.annotations.Nullable;

/** Writes released events to their output topic, to the host's stream, or to both. */
final class OutputWriter<K, V> {
  private final OutputRoutes routes;
  private final NodeForwarder forwarder;
  private final SinkWriter topicWriter;
  private final boolean stampsWithReleaseTime;
  private final String allowedStreamNode;
  private final OriginHeaderCodec originCodec;
  private final Map<String, TargetTopic> outputBySource = new HashMap<>();
  private final @Nullable TargetTopic defaultOutput;

  OutputWriter(
      LimiterSettings<K, V> spec,
      OutputRoutes routes,
      ProcessorContext<?, ?> context,
      NodeForwarder forwarder) {
    this.routes = routes;
    this.forwarder = forwarder;
    topicWriter = new SinkWriter(spec.isBatched(), forwarder::forwardToOutput);
    stampsWithReleaseTime = spec.stampsWithReleaseTime();
    allowedStreamNode = spec.names().getAllowedStreamNode();
    originCodec = new OriginHeaderCodec(context.applicationId(), spec.retryTopic());
    defaultOutput =
        routes.defaultTopic == null
            ? null
            : ProducerSettings.createTargetTopic(routes.defaultTopic, spec, context);
    routes.topicBySource.forEach((source, topic) ->
        outputBySource.put(source, ProducerSettings.createTargetTopic(topic, spec, context)));
  }

  /**
   * Writes a released event. Returns null if it was written, and otherwise the reason to
   * dead-letter it.
   */
  @Nullable Reason writeEvent(TypedEvent<K, V> event, long delayedMs, long nowMs) {
    if (!event.isReadable()) {
      return Reason.NO_TENANT;
    }
    if (routes.hasTopics()) {
      Reason rejectionReason = writeToTopic(event, delayedMs, nowMs);
      if (rejectionReason != null) {
        return rejectionReason;
      }
    }
    if (routes.forwardsToStream) {
      // Later operators use event time, so the stream keeps an old timestamp even if a topic's
      // retention would soon delete the record.
      boolean useReleaseTime =
          requiresReleaseTime(event.origin(), delayedMs, nowMs, TopicLimits.DEFAULT);
      long timestampMs = useReleaseTime ? nowMs : event.origin().timestampMs();
      forwarder.forwardFromLimiterNode(
          event.toRecord(timestampMs, createHeaders(event, delayedMs, nowMs, useReleaseTime)),
          allowedStreamNode);
    }
    return null;
  }

  private @Nullable Reason writeToTopic(TypedEvent<K, V> event, long delayedMs, long nowMs) {
    RecordOrigin origin = event.origin();
    TargetTopic output = outputBySource.getOrDefault(origin.topic(), defaultOutput);
    if (output == null) {
      return Reason.UNKNOWN_SOURCE;
    }
    boolean useReleaseTime =
        requiresReleaseTime(origin, delayedMs, nowMs, output.getLimits())
            || RecordTimestamps.isNearRetention(origin.timestampMs(), nowMs, output.getLimits());
    Headers headers = createHeaders(event, delayedMs, nowMs, useReleaseTime);
    byte[] key = event.serializeKey(output.getName(), headers);
    byte[] value = event.serializeValue(output.getName(), headers);
    if (key == null && output.getLimits().compacted()) {
      return Reason.NO_TENANT;
    }
    if (!output.acceptsRecord(key, value, headers)) {
      // If the output has the same size limit as the input, the record may still fit without
      // Sluice's optional headers.
      headers
          .remove(SluiceHeaders.DELAYED_MS)
          .remove(SluiceHeaders.SOURCE_TIMESTAMP)
          .remove(SluiceHeaders.ORIGIN);
      if (!output.acceptsRecord(key, value, headers)) {
        return Reason.TOO_LARGE;
      }
    }
    topicWriter.write(
        output,
        origin.partition(),
        key,
        value,
        useReleaseTime ? nowMs : origin.timestampMs(),
        headers);
    return null;
  }

  void flush() {
    topicWriter.flush();
  }

  private boolean requiresReleaseTime(
      RecordOrigin origin, long delayedMs, long nowMs, TopicLimits limits) {
    return stampsWithReleaseTime
        || RecordTimestamps.exceedsMaxDelay(delayedMs)
        || !RecordTimestamps.isAcceptable(origin.timestampMs(), nowMs, limits);
  }

  /**
   * Returns the output record's headers as a new object, because other branches of the
   * application's topology may hold the event's own headers.
   */
  private Headers createHeaders(
      TypedEvent<?, ?> event, long delayedMs, long nowMs, boolean useReleaseTime) {
    RecordOrigin origin = event.origin();
    Headers headers = new RecordHeaders(event.getUserHeaders());
    if (delayedMs != EventSink.NOT_DELAYED) {
      SluiceHeaders.addHeader(headers, SluiceHeaders.DELAYED_MS, delayedMs);
    }
    if (origin.attempts() > 0) {
      SluiceHeaders.addHeader(headers, SluiceHeaders.ATTEMPTS, origin.attempts());
    }
    if (useReleaseTime) {
      SluiceHeaders.addHeader(headers, SluiceHeaders.SOURCE_TIMESTAMP, origin.timestampMs());
    }
    long firstReadMs = Math.max(0, nowMs - Math.max(0, delayedMs));
    return headers.add(SluiceHeaders.ORIGIN, originCodec.format(origin, firstReadMs));
  }
}
