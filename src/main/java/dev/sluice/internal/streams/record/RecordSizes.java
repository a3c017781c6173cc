package dev.sluice.internal.streams.record;

import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** Computes the size of a batch with one record, which is what {@code max.message.bytes} bounds. */
public final class RecordSizes {
  /**
   * The maximum uncompressed record that Sluice's producers send, unless a topic allows more. A
   * waiting event is copied several times on the heap, so a small heap lowers the value.
   */
  public static final int MAX_EVENT_BYTES =
      (int) Math.min(32 << 20, Runtime.getRuntime().maxMemory() / 14);

  private static final int BATCH_HEADER_BYTES = 61;

  /** The size of the attributes, timestamp delta and offset delta of a batch's first record. */
  private static final int RECORD_PREFIX_BYTES = 3;

  private RecordSizes() {}

  public static long computeUncompressedBatchBytes(
      byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    long bodyBytes = RECORD_PREFIX_BYTES + computeFieldBytes(key) + computeFieldBytes(value);
    Header[] headerArray = headers.toArray();
    for (Header header : headerArray) {
      int nameBytes = Utils.utf8Length(header.key());
      bodyBytes += computeVarintBytes(nameBytes) + nameBytes + computeFieldBytes(header.value());
    }
    bodyBytes += computeVarintBytes(headerArray.length);
    return BATCH_HEADER_BYTES + computeVarintBytes(bodyBytes) + bodyBytes;
  }

  /** Returns the size of a batch with only this record, compressed at the codec's default level. */
  public static long computeCompressedBatchBytes(
      CompressionType codec, byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    return computeCompressedBatchBytes(Compression.of(codec).build(), key, value, headers);
  }

  /**
   * Returns the size of a compressed batch with only this record. It builds the batch as a producer
   * does, because no estimate of a compressed size is safe.
   */
  static long computeCompressedBatchBytes(
      Compression compression, byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    return MemoryRecords.withRecords(
            compression, new SimpleRecord(0L, key, value, headers.toArray()))
        .sizeInBytes();
  }

  /**
   * Returns an upper bound on how much any codec enlarges incompressible data: 0.2% plus a frame
   * header.
   */
  static long computeCompressionOverheadBytes(long uncompressedBytes) {
    return uncompressedBytes / 512 + 64;
  }

  private static long computeFieldBytes(byte @Nullable [] bytes) {
    return bytes == null ? 1 : (long) computeVarintBytes(bytes.length) + bytes.length;
  }

  /** Returns the size of a zigzag varint, which has seven bits per byte and one sign bit. */
  private static int computeVarintBytes(long length) {
    return (Long.SIZE - Long.numberOfLeadingZeros(length) + 7) / 7;
  }
}
