package dev.sluice.internal.engine.storage;

import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The binary format of an event in a queue segment and on the rekey topic. */
public final class EventCodec {
  /**
   * The initial buffer size beyond the key and value. It fits an origin and a few short headers, so
   * that most events need no buffer resize.
   */
  private static final int DEFAULT_ENVELOPE_BYTES = 128;

  private static final long MAX_BYTES_PER_CHAR = 3;

  private EventCodec() {}

  public static byte[] encode(RawEvent event) {
    ByteWriter out = new ByteWriter(estimateEncodedBytes(event));
    write(event, out);
    return out.toBytes();
  }

  public static RawEvent decode(byte[] value) {
    return read(new ByteReader(value));
  }

  /** Returns an upper bound on the bytes that {@link #write} appends for the event. */
  public static long computeMaxBytes(RawEvent event) {
    // The origin has five fields. The key, the value and the header list each have a length.
    long bytes =
        8L * ByteWriter.MAX_VARINT_BYTES
            + MAX_BYTES_PER_CHAR * event.origin().topic().length()
            + event.getSizeBytes();
    for (RawEvent.RawHeader header : event.headers()) {
      bytes += 2L * ByteWriter.MAX_VARINT_BYTES + MAX_BYTES_PER_CHAR * header.name().length();
      bytes += header.value() == null ? 0 : header.value().length;
    }
    return bytes;
  }

  static int estimateEncodedBytes(RawEvent event) {
    return Math.toIntExact(event.getSizeBytes() + DEFAULT_ENVELOPE_BYTES);
  }

  /**
   * Returns the bytes of {@link #encode} as consecutive arrays, without copying the event's value.
   */
  public static List<byte[]> encodeSegments(RawEvent event) {
    byte[] value = event.value();
    ByteWriter prefix = new ByteWriter(DEFAULT_ENVELOPE_BYTES);
    writeOriginAndKey(event, prefix).writeVarLong(value == null ? -1 : value.length);
    ByteWriter suffix = new ByteWriter(DEFAULT_ENVELOPE_BYTES);
    writeHeaders(event, suffix);
    byte[] versionAndHeaders = suffix.toBytes();
    return List.of(
        prefix.toBytes(),
        value == null ? new byte[0] : value,
        Arrays.copyOfRange(versionAndHeaders, ByteReader.CONTENT_OFFSET, versionAndHeaders.length));
  }

  public static void write(RawEvent event, ByteWriter out) {
    writeHeaders(event, writeOriginAndKey(event, out).writeBytes(event.value()));
  }

  private static ByteWriter writeOriginAndKey(RawEvent event, ByteWriter out) {
    RecordOrigin origin = event.origin();
    out.writeString(origin.topic()).writeVarLong(origin.partition()).writeVarLong(origin.offset());
    return out.writeVarLong(origin.timestampMs())
        .writeVarLong(origin.attempts())
        .writeBytes(event.key());
  }

  private static void writeHeaders(RawEvent event, ByteWriter out) {
    out.writeVarLong(event.headers().size());
    for (RawEvent.RawHeader header : event.headers()) {
      out.writeString(header.name()).writeBytes(header.value());
    }
  }

  public static RawEvent read(ByteReader in) {
    RecordOrigin origin =
        new RecordOrigin(
            in.readString(), in.readVarInt(), in.readVarLong(), in.readVarLong(), in.readVarInt());
    byte[] key = in.readNullableBytes();
    byte[] value = in.readNullableBytes();
    int headerCount = in.readListLength();
    List<RawEvent.RawHeader> headers = new ArrayList<>(headerCount);
    for (int i = 0; i < headerCount; i++) {
      headers.add(new RawEvent.RawHeader(in.readString(), in.readNullableBytes()));
    }
    return new RawEvent(origin, key, value, headers);
  }
}
