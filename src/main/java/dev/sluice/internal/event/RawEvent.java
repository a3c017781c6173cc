package dev.sluice.internal.event;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A serialized event without {@code sluice-*} headers, as it is stored and repartitioned. */
public record RawEvent(
    RecordOrigin origin, byte @Nullable [] key, byte @Nullable [] value, List<RawHeader> headers) {

  /** One user header of the event. */
  public record RawHeader(String name, byte @Nullable [] value) {}

  public RawEvent withAttempts(int count) {
    return new RawEvent(origin.withAttempts(count), key, value, headers);
  }

  /** Returns the size of the key and value. */
  public long getSizeBytes() {
    return (key == null ? 0L : key.length) + (value == null ? 0L : value.length);
  }
}
