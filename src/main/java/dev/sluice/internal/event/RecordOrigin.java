package dev.sluice.internal.event;

/**
 * The position and timestamp of the record from which an event was read.
 *
 * @param timestampMs the record's timestamp, which may be negative or far in the future
 * @param attempts the delivery number if a consumer sent the event back, and otherwise 0
 */
public record RecordOrigin(
    String topic, int partition, long offset, long timestampMs, int attempts) {
  /** A timestamp that is further ahead of the clock than this is treated as invalid. */
  public static final long MAX_AHEAD_MS = 3_600_000;

  /** Returns the record's topic, partition and offset, formatted for a log line or an error. */
  public String describeLocation() {
    return topic + "-" + partition + " offset " + offset;
  }

  public RecordOrigin withAttempts(int count) {
    return new RecordOrigin(topic, partition, offset, timestampMs, count);
  }
}
