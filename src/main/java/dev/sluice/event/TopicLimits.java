package dev.sluice.event;

/**
 * The settings of a topic that determine which records it accepts. Sluice checks each record
 * against them before sending it, because a rejected record would fail its transaction on every
 * retry.
 *
 * @param maxMessageBytes the topic's {@code max.message.bytes}
 * @param compacted whether the topic is compacted, and so rejects a record with no key
 * @param maxAheadMs the topic's {@code message.timestamp.after.max.ms}
 * @param maxBehindMs the topic's {@code message.timestamp.before.max.ms}
 * @param retentionMs the topic's {@code retention.ms}, or {@code Long.MAX_VALUE} if unlimited
 * @param compressionType the topic's {@code compression.type}
 * @param maxDecompressedBytes the topic's {@code max.decompressed.message.bytes}
 */
public record TopicLimits(
    int maxMessageBytes,
    boolean compacted,
    long maxAheadMs,
    long maxBehindMs,
    long retentionMs,
    String compressionType,
    int maxDecompressedBytes) {

  /** Kafka's default {@code max.message.bytes}. */
  public static final int DEFAULT_MAX_MESSAGE_BYTES = 1_048_588;

  /** Kafka's default {@code compression.type}, which stores each batch as it was sent. */
  public static final String PRODUCER_COMPRESSION = "producer";

  /** A topic with Kafka's default settings. */
  public static final TopicLimits DEFAULT = ofSize(DEFAULT_MAX_MESSAGE_BYTES);

  /** Creates the limits of a topic with Kafka's default compression settings. */
  public TopicLimits(
      int maxMessageBytes, boolean compacted, long maxAheadMs, long maxBehindMs, long retentionMs) {
    this(
        maxMessageBytes,
        compacted,
        maxAheadMs,
        maxBehindMs,
        retentionMs,
        PRODUCER_COMPRESSION,
        Integer.MAX_VALUE);
  }

  /**
   * Returns the limits of a topic with this {@code max.message.bytes} and otherwise Kafka's
   * defaults.
   */
  public static TopicLimits ofSize(int maxMessageBytes) {
    return new TopicLimits(maxMessageBytes, false, 3_600_000, Long.MAX_VALUE, 7 * 86_400_000L);
  }

  /**
   * Returns whether {@link #compressionType} names a codec that the broker applies to every batch.
   */
  public boolean hasCodec() {
    return !compressionType.equals(PRODUCER_COMPRESSION) && !compressionType.equals("uncompressed");
  }
}
