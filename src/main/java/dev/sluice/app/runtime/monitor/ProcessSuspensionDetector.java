package dev.sluice.app.runtime.monitor;

import java.util.function.LongSupplier;

/**
 * Detects that the process was suspended or disconnected for longer than the changelogs keep
 * tombstones. Streams checks the age of local state only at startup. Thread-safe.
 */
public final class ProcessSuspensionDetector {
  private final LongSupplier wallClockMs;
  private final long maxGapMs;
  private long lastContactMs;
  private boolean gapExceeded;

  /**
   * Creates a detector. The clock must be a wall clock, because the monotonic clock stops while the
   * host is suspended.
   */
  public ProcessSuspensionDetector(LongSupplier wallClockMs, long maxGapMs) {
    this.wallClockMs = wallClockMs;
    this.maxGapMs = maxGapMs;
    lastContactMs = wallClockMs.getAsLong();
  }

  /** Records that Kafka has responded to a request. */
  public synchronized void recordKafkaResponse() {
    gapExceeded = wasSuspendedTooLong();
    lastContactMs = wallClockMs.getAsLong();
  }

  /**
   * Returns whether the time between two responses from Kafka has ever exceeded {@code maxGapMs}.
   */
  public synchronized boolean wasSuspendedTooLong() {
    return gapExceeded || wallClockMs.getAsLong() - lastContactMs > maxGapMs;
  }
}
