package dev.sluice.app.deadletter;

import dev.sluice.event.TopicLimits;
import dev.sluice.internal.streams.record.DeadLetterHeaders;
import java.util.Set;

/**
 * The retry topic's settings that determine whether it accepts a redriven record. The component
 * names are stored, and are hashed into the key of a {@link RedriveOffsetCommit}.
 *
 * @param maxBytes {@code max.message.bytes}
 * @param compression {@code compression.type}
 * @param maxDecompressedBytes {@code max.decompressed.message.bytes}
 */
record RecordSizeLimit(int maxBytes, String compression, int maxDecompressedBytes) {
  private static final Set<String> COMPRESSION_TYPES =
      Set.of("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd");

  RecordSizeLimit {
    if (!COMPRESSION_TYPES.contains(compression)) {
      throw new IllegalArgumentException("compression.type must be one of " + COMPRESSION_TYPES);
    }
  }

  static RecordSizeLimit of(TopicLimits limits) {
    return new RecordSizeLimit(
        limits.maxMessageBytes(), limits.compressionType(), limits.maxDecompressedBytes());
  }

  boolean acceptsRecord(DeadLetterHeaders.DeadLetterRecord record) {
    return record.fitsTopic(
        new TopicLimits(maxBytes, false, 0, 0, 0, compression, maxDecompressedBytes));
  }

  /** Whether this limit accepts every record that {@code other} accepts. */
  boolean isAtLeast(RecordSizeLimit other) {
    return maxBytes >= other.maxBytes
        && maxDecompressedBytes >= other.maxDecompressedBytes
        && compression.equals(other.compression);
  }
}
