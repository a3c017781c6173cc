package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.event.TopicLimits;
import dev.sluice.internal.event.RecordOrigin;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Extracts and validates record timestamps, which may be negative, far in the future or very old.
 */
public final class RecordTimestamps {

  private static final long MAX_DELAY_MS = 86_400_000;

  /**
   * The margin for the delay until a record reaches the broker, and for the broker's clock skew.
   */
  private static final long MARGIN_MS = 10_000;

  /**
   * Carries a negative timestamp from the extractor to the processor. It is recognized by its
   * class, so a producer cannot forge it.
   */
  private record InvalidTimestampHeader(long timestampMs) implements Header {
    @Override
    public String key() {
      return SluiceHeaders.SOURCE_TIMESTAMP;
    }

    @Override
    public byte[] value() {
      return Long.toString(timestampMs).getBytes(UTF_8);
    }
  }

  private RecordTimestamps() {}

  /**
   * Returns the record's timestamp, or the partition time if the timestamp is negative. Streams'
   * own extractors would fail or skip such a record.
   */
  public static long extractInputTimestamp(
      ConsumerRecord<Object, Object> record, long partitionTimeMs) {
    if (record.timestamp() >= 0) {
      return record.timestamp();
    }
    record.headers().add(new InvalidTimestampHeader(record.timestamp()));
    return Math.max(0, partitionTimeMs);
  }

  /**
   * Returns the source timestamp of a retry record. A task processes its oldest record first, so
   * with its write time the record would starve behind a lagging input. A record with a ticket gets
   * 0, so that it never delays a send-back.
   */
  public static long extractRetryTimestamp(
      ConsumerRecord<Object, Object> record, long partitionTimeMs) {
    if (record.headers().lastHeader(SluiceHeaders.TICKET) != null) {
      return 0;
    }
    long recordTimeMs = extractInputTimestamp(record, partitionTimeMs);
    long sourceTimeMs =
        SluiceHeaders.readLong(record.headers(), SluiceHeaders.SOURCE_TIMESTAMP, recordTimeMs);
    return sourceTimeMs < 0 ? recordTimeMs : Math.min(sourceTimeMs, recordTimeMs);
  }

  /** Returns the timestamp that the record has in its topic, even if it is negative. */
  public static long getOriginalTimestamp(Record<?, ?> record) {
    return record.headers().lastHeader(SluiceHeaders.SOURCE_TIMESTAMP)
            instanceof InvalidTimestampHeader invalid
        ? invalid.timestampMs()
        : record.timestamp();
  }

  /** Returns whether a topic with these limits accepts {@code timestampMs}. */
  public static boolean isAcceptable(long timestampMs, long nowMs, TopicLimits limits) {
    long aheadMs = timestampMs - nowMs;
    return timestampMs >= 0
        && aheadMs
            <= Math.max(0, Math.min(RecordOrigin.MAX_AHEAD_MS, limits.maxAheadMs()) - MARGIN_MS)
        && -aheadMs <= Math.max(0, limits.maxBehindMs() - MARGIN_MS);
  }

  /**
   * Returns whether less than half of the topic's retention would remain for a consumer. Retention
   * is measured from the record's timestamp, so an old record can be deleted as soon as it is
   * written.
   */
  public static boolean isNearRetention(long timestampMs, long nowMs, TopicLimits limits) {
    return timestampMs < nowMs - limits.retentionMs() / 2;
  }

  /**
   * Returns whether {@code delayedMs} exceeds one day, which could exceed a later topic's
   * retention.
   */
  public static boolean exceedsMaxDelay(long delayedMs) {
    return delayedMs > MAX_DELAY_MS;
  }
}
