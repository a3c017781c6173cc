package dev.sluice.internal.streams.record;

import dev.sluice.event.TopicLimits;
import java.util.function.Consumer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.record.internal.CompressionType;
import org.jspecify.annotations.Nullable;

/**
 * A topic that the limiter writes to. It predicts whether the producer and broker accept a record.
 */
public final class TargetTopic {
  /** The maximum amount by which the producer overestimates the size of a record. */
  static final int PRODUCER_MARGIN_BYTES = 17;

  private final String name;
  private final TopicLimits limits;
  private final Compression compression;
  private final Consumer<String> compressionListener;

  /** The largest uncompressed batch that the producer sends and the broker decompresses. */
  private final long maxUncompressedBytes;

  /** The largest uncompressed batch that fits even if it is incompressible. */
  private final long guaranteedFitBytes;

  /**
   * Combines the limits of a topic and a producer.
   *
   * @param maxRequestBytes the smaller of the producer's {@code max.request.size} and {@code
   *     buffer.memory}, which it checks before compression
   * @param compressionListener receives the codec with which a rejected record would fit, if the
   *     producer does not compress
   */
  public TargetTopic(
      String name,
      TopicLimits limits,
      long maxRequestBytes,
      Compression compression,
      Consumer<String> compressionListener) {
    this.name = name;
    this.limits = limits;
    this.compression = compression;
    this.compressionListener = compressionListener;
    maxUncompressedBytes =
        Math.min(maxRequestBytes - PRODUCER_MARGIN_BYTES, limits.maxDecompressedBytes());
    boolean isCompressed = compression.type() != CompressionType.NONE || limits.hasCodec();
    long overheadBytes =
        isCompressed ? RecordSizes.computeCompressionOverheadBytes(limits.maxMessageBytes()) : 0;
    guaranteedFitBytes = Math.min(maxUncompressedBytes, limits.maxMessageBytes() - overheadBytes);
  }

  public String getName() {
    return name;
  }

  public TopicLimits getLimits() {
    return limits;
  }

  /** Returns whether the record fits. It is compressed only if it is near or above the limit. */
  public boolean acceptsRecord(byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    long uncompressedBytes = RecordSizes.computeUncompressedBatchBytes(key, value, headers);
    if (uncompressedBytes <= guaranteedFitBytes) {
      return true;
    }
    if (uncompressedBytes > maxUncompressedBytes) {
      return false;
    }
    if (compression.type() != CompressionType.NONE) {
      return acceptsCompressedRecord(compression, key, value, headers);
    }
    String codec = limits.hasCodec() ? limits.compressionType() : CompressionType.ZSTD.name;
    if (acceptsCompressedRecord(Compression.of(codec).build(), key, value, headers)) {
      compressionListener.accept(codec);
    }
    return false;
  }

  private boolean acceptsCompressedRecord(
      Compression codec, byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    if (RecordSizes.computeCompressedBatchBytes(codec, key, value, headers)
        > limits.maxMessageBytes()) {
      return false;
    }
    String storedCodec = limits.compressionType();
    if (storedCodec.equals(TopicLimits.PRODUCER_COMPRESSION)
        || storedCodec.equals(codec.type().name)) {
      return true;
    }
    // The broker recompresses the batch and checks its size again. The topic's compression level is
    // unknown, so require a margin of half the limit.
    return limits.hasCodec()
        && RecordSizes.computeCompressedBatchBytes(
                Compression.of(storedCodec).build(), key, value, headers)
            <= limits.maxMessageBytes() / 2;
  }

  /** Returns the number of incompressible bytes that can be added to the record. */
  public long getHeadroomBytes(byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    return guaranteedFitBytes - RecordSizes.computeUncompressedBatchBytes(key, value, headers);
  }
}
