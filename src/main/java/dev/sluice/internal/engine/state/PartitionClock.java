package dev.sluice.internal.engine.state;

import dev.sluice.internal.engine.storage.PartitionMetadata;

/**
 * A limiter's two clocks. Limits use the wall clock, which may step. Ages and due times use a
 * monotonic clock that continues from the partition's previous owner.
 */
public final class PartitionClock {
  public static final long NEVER = Long.MAX_VALUE;

  /**
   * The largest change of the offset between the wall clock and the monotonic clock that counts as
   * drift. Drift is not stored.
   */
  private static final long MAX_DRIFT_MS = 1000;

  private final PartitionMetadata metadata;

  /** The partition's monotonic time minus the host's monotonic time. */
  private final long hostOffsetMs;

  private long wallMs;
  private long monotonicMs;

  public PartitionClock(PartitionMetadata metadata, long wallMs, long hostMonotonicMs) {
    this.metadata = metadata;
    this.wallMs = wallMs;
    monotonicMs = wallMs + metadata.getMonotonicOffsetMs();
    hostOffsetMs = monotonicMs - hostMonotonicMs;
  }

  public void setTime(long newWallMs, long hostMonotonicMs) {
    wallMs = newWallMs;
    monotonicMs = Math.max(monotonicMs, hostOffsetMs + hostMonotonicMs);
    if (Math.abs(monotonicMs - wallMs - metadata.getMonotonicOffsetMs()) > MAX_DRIFT_MS) {
      metadata.setMonotonicOffsetMs(monotonicMs - wallMs);
    }
  }

  public long getWallMs() {
    return wallMs;
  }

  /** Returns the monotonic time in seconds, by which per-tenant event rates are counted. */
  public long getMonotonicSecond() {
    return monotonicMs / 1000;
  }

  public long getMonotonicMs() {
    return monotonicMs;
  }
}
