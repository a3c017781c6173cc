package dev.sluice.internal.streams.record;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.spec.LimiterSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Classifies the records of the retry topic. They are untrusted, so no input makes it throw. */
public final class RetryRecordParser {
  private final String applicationId;
  private final TicketHeaderCodec ticketCodec;
  private final OriginHeaderCodec originCodec;
  private final Predicate<String> unaddressedFilter;

  public RetryRecordParser(LimiterSettings<?, ?> spec, String applicationId, int partition) {
    this.applicationId = applicationId;
    ticketCodec = new TicketHeaderCodec(spec.names(), spec.retryTopic(), applicationId, partition);
    originCodec = new OriginHeaderCodec(applicationId, spec.retryTopic());
    unaddressedFilter = spec.unaddressedFilter();
  }

  /**
   * Parses a record of the retry topic, and returns which kind of record it is.
   *
   * @param location the record's position in the retry topic, used for any origin field that its
   *     headers lack
   */
  public RetryRecord parse(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      RecordOrigin location,
      long wallMs) {
    Header ticket = headers.lastHeader(SluiceHeaders.TICKET);
    if (ticket != null) {
      return ticketCodec.isOwnStoredEvent(ticket.value())
          ? new RetryRecord.StoredEvent()
          : parseTicketed(key, value, headers, location);
    }
    if (headers.lastHeader(SluiceHeaders.PROBE) != null) {
      return key == null && value == null
          ? new RetryRecord.Probe(SluiceHeaders.readLong(headers, SluiceHeaders.PROBE, 0))
          : new RetryRecord.Invalid("it has a sluice-probe header and a payload");
    }
    if (headers.lastHeader(SluiceHeaders.PART) != null) {
      return new RetryRecord.Invalid(
          "it is one part of a dead letter. `sluice redrive` joins the parts");
    }
    String reason = SluiceHeaders.readText(headers, SluiceHeaders.REASON);
    OriginHeaderCodec.OriginHeader origin =
        OriginHeaderCodec.parse(SluiceHeaders.readText(headers, SluiceHeaders.ORIGIN));
    String otherOwnerCause = describeOtherOwner(headers, origin);
    if (otherOwnerCause != null) {
      return new RetryRecord.OtherDeployment(otherOwnerCause);
    }
    RawEvent event = readEvent(key, value, headers, location);
    return reason == null
        ? parseSendBack(event, origin, wallMs)
        : parseDeadLetter(event, reason, SluiceHeaders.isRedriven(headers));
  }

  private RetryRecord parseTicketed(
      byte @Nullable [] key, byte @Nullable [] value, Headers headers, RecordOrigin location) {
    String text = SluiceHeaders.readText(headers, SluiceHeaders.TICKET);
    RetryTicket ticket = ticketCodec.parse(text);
    if (ticket != null) {
      return new RetryRecord.TicketedEvent(ticket, readEvent(key, value, headers, location));
    }
    return text == null || text.startsWith(applicationId + "/")
        ? new RetryRecord.Invalid("its sluice-ticket header is not one that this partition issued")
        : new RetryRecord.OtherDeployment("its sluice-ticket header names another deployment");
  }

  /** Returns why the record belongs to another deployment, or null if it belongs to this one. */
  private @Nullable String describeOtherOwner(
      Headers headers, OriginHeaderCodec.@Nullable OriginHeader origin) {
    for (String name : List.of(SluiceHeaders.REDRIVEN, SluiceHeaders.DEPLOYMENT)) {
      if (headers.lastHeader(name) != null) {
        return applicationId.equals(SluiceHeaders.readText(headers, name))
            ? null
            : "its " + name + " header names another deployment";
      }
    }
    if (origin != null && originCodec.sharesRetryTopic(origin)) {
      return originCodec.isIssuedByThisDeployment(origin)
          ? null
          : "its sluice-origin header names another deployment";
    }
    return unaddressedFilter.test(
            Objects.toString(SluiceHeaders.readText(headers, SluiceHeaders.SOURCE_TOPIC), ""))
        ? null
        : "it has no sluice-origin header, and belongs to another deployment on this topic";
  }

  private static RawEvent readEvent(
      byte @Nullable [] key, byte @Nullable [] value, Headers headers, RecordOrigin location) {
    return new RawEvent(
        SluiceHeaders.parseOrigin(headers, location),
        key,
        value,
        SluiceHeaders.toRawUserHeaders(headers));
  }

  private RetryRecord parseSendBack(
      RawEvent event, OriginHeaderCodec.@Nullable OriginHeader header, long wallMs) {
    List<RawEvent.RawHeader> userHeaders = new ArrayList<>(event.headers());
    ArrivalInfo arrival =
        ArrivalInfo.ofSendBack(
            RetryAfterHeader.parseDelayMs(RetryAfterHeader.removeLastHeader(userHeaders), wallMs));
    int attempts = (int) Math.min(Integer.MAX_VALUE, Math.max(1L, event.origin().attempts()) + 1);
    RecordOrigin origin = event.origin();
    if (header != null && originCodec.isIssuedByThisDeployment(header)) {
      origin = header.origin();
      arrival = arrival.withFirstReadMs(header.firstReadMs());
    }
    return new RetryRecord.ResubmittedEvent(
        new RawEvent(origin.withAttempts(attempts), event.key(), event.value(), userHeaders),
        arrival);
  }

  /** Restores the event as it was before it was dead-lettered. */
  private static RetryRecord parseDeadLetter(RawEvent event, String reason, boolean isRedriven) {
    if (reason.equals(Reason.MALFORMED.toString())) {
      return new RetryRecord.Malformed(event);
    }
    List<RawEvent.RawHeader> userHeaders = new ArrayList<>(event.headers());
    if (reason.equals(Reason.OVER_LIMIT.toString())) {
      RetryAfterHeader.removeLastHeader(userHeaders);
    }
    RecordOrigin origin =
        reason.equals(Reason.ATTEMPTS_EXHAUSTED.toString())
            ? event.origin().withAttempts(0)
            : event.origin();
    return new RetryRecord.ResubmittedEvent(
        new RawEvent(origin, event.key(), event.value(), userHeaders),
        isRedriven ? ArrivalInfo.REDRIVEN : ArrivalInfo.NEW);
  }
}
