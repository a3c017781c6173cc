package dev.sluice.internal.streams.record;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.policy.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;

/** Encodes and parses the records of the rekey topic. No input makes {@link #parse} throw. */
public sealed interface RekeyRecord {
  /** An event that is sent to the partition that owns its tenant. */
  record Event(Tenant tenant, RawEvent event, ArrivalInfo arrival) implements RekeyRecord {
    public Record<byte[], byte[]> encode(long timestampMs) {
      Record<byte[], byte[]> record =
          new Record<>(tenant.bytes(), EventCodec.encode(event), timestampMs);
      switch (arrival.kind()) {
        case REDRIVEN -> SluiceHeaders.addHeader(record.headers(), SluiceHeaders.REDRIVEN, true);
        case SENT_BACK ->
            SluiceHeaders.addHeader(
                record.headers(), SluiceHeaders.SENT_BACK, arrival.retryAfterMs());
        case NEW -> {}
      }
      if (arrival.firstReadMs() != ArrivalInfo.UNSPECIFIED) {
        SluiceHeaders.addHeader(
            record.headers(), SluiceHeaders.FIRST_READ_MS, arrival.firstReadMs());
      }
      return record;
    }
  }

  /** New events that were packed into one record. */
  record EventBatch(List<Event> events) implements RekeyRecord {}

  /** Packs new events for one partition into a record, which parses as an {@link EventBatch}. */
  final class BatchBuilder {
    private final Tenant firstTenant;
    private final long timestampMs;
    private final ByteWriter out = new ByteWriter(1024).setVersion(ByteWriter.VERSION_5);

    /** Creates an empty batch. {@code firstTenant} is its key, and so selects the partition. */
    public BatchBuilder(Tenant firstTenant, long timestampMs) {
      this.firstTenant = firstTenant;
      this.timestampMs = timestampMs;
    }

    /** Returns an upper bound on the bytes that {@link #add} appends for the event. */
    public static long computeMaxBytes(Event event) {
      return ByteWriter.MAX_VARINT_BYTES
          + event.tenant().bytes().length
          + EventCodec.computeMaxBytes(event.event());
    }

    public void add(Event event) {
      EventCodec.write(event.event(), out.writeBytes(event.tenant().bytes()));
    }

    public int getSizeBytes() {
      return out.getSize();
    }

    public Record<byte[], byte[]> build() {
      return new Record<>(firstTenant.bytes(), out.toBytes(), timestampMs);
    }
  }

  /** Marks the position of an event that was dead-lettered as too large for the rekey topic. */
  record DeadLetterMarker(Tenant tenant, @Nullable String plan) implements RekeyRecord {
    public Record<byte[], byte[]> encode(long timestampMs) {
      Record<byte[], byte[]> record = new Record<>(tenant.bytes(), new byte[0], timestampMs);
      SluiceHeaders.addHeader(record.headers(), SluiceHeaders.GAP, Objects.toString(plan, ""));
      return record;
    }
  }

  /** A record that is not in a format that this release writes. */
  record Malformed(String cause) implements RekeyRecord {}

  static RekeyRecord parse(byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    if (key == null || key.length > Tenant.MAX_BYTES) {
      return new Malformed("its key is null or longer than " + Tenant.MAX_BYTES + " bytes");
    }
    if (value == null) {
      return new Malformed("its value is null");
    }
    if (value.length == 0) {
      String plan = SluiceHeaders.readText(headers, SluiceHeaders.GAP);
      return plan == null || plan.length() > Policy.MAX_PLAN_LENGTH
          ? new Malformed("its value is empty, and it has no valid sluice-gap header")
          : new DeadLetterMarker(Tenant.of(key), plan.isEmpty() ? null : plan);
    }
    List<Event> events = new ArrayList<>();
    boolean isBatch;
    try {
      ByteReader in = new ByteReader(value);
      isBatch = in.hasVersionAtLeast(ByteWriter.VERSION_5);
      do {
        events.add(
            isBatch
                ? new Event(Tenant.of(in.readBytes()), EventCodec.read(in), ArrivalInfo.NEW)
                : new Event(Tenant.of(key), EventCodec.read(in), parseArrival(headers)));
      } while (isBatch && in.getPosition() < value.length);
    } catch (IllegalStateException _) {
      return new Malformed("its value is not an event in a format that this release reads");
    }
    if (!events.stream().allMatch(RekeyRecord::isValid)) {
      return new Malformed(
          "its event has an invalid tenant, source topic, partition or attempt count");
    }
    return isBatch ? new EventBatch(events) : events.getFirst();
  }

  private static boolean isValid(Event event) {
    RecordOrigin origin = event.event().origin();
    return event.tenant().bytes().length <= Tenant.MAX_BYTES
        && SluiceHeaders.isValidSourceTopic(origin.topic())
        && origin.partition() >= 0
        && origin.attempts() >= 0;
  }

  private static ArrivalInfo parseArrival(Headers headers) {
    if (headers.lastHeader(SluiceHeaders.SENT_BACK) == null) {
      return SluiceHeaders.isRedriven(headers) ? ArrivalInfo.REDRIVEN : ArrivalInfo.NEW;
    }
    return ArrivalInfo.ofSendBack(
            SluiceHeaders.readLong(headers, SluiceHeaders.SENT_BACK, ArrivalInfo.UNSPECIFIED))
        .withFirstReadMs(
            SluiceHeaders.readLong(headers, SluiceHeaders.FIRST_READ_MS, ArrivalInfo.UNSPECIFIED));
  }
}
