package dev.sluice.internal.streams;

import java.util.function.LongSupplier;

/**
 * Derives a monotonic time from a task's wall time, by subtracting the steps of the system clock.
 * Unlike {@code System.nanoTime}, the result follows the mock clock of a {@code
 * TopologyTestDriver}.
 */
final class TaskClock {
  /** A smaller change in the offset between the two system clocks is jitter, not a step. */
  private static final long MAX_READ_JITTER_MS = 100;

  private final LongSupplier systemWallMs;
  private final LongSupplier systemMonotonicMs;
  private long offsetMs;
  private long lastWallMs = Long.MIN_VALUE;

  TaskClock() {
    this(System::currentTimeMillis, () -> System.nanoTime() / 1_000_000);
  }

  TaskClock(LongSupplier systemWallMs, LongSupplier systemMonotonicMs) {
    this.systemWallMs = systemWallMs;
    this.systemMonotonicMs = systemMonotonicMs;
    offsetMs = systemWallMs.getAsLong() - systemMonotonicMs.getAsLong();
  }

  long toMonotonicMs(long wallMs) {
    if (wallMs != lastWallMs) {
      lastWallMs = wallMs;
      long nowMs = systemMonotonicMs.getAsLong();
      long newOffsetMs = systemWallMs.getAsLong() - nowMs;
      // Streams caches the wall time, so wallMs may have been read before the clock stepped. Uses
      // whichever of the old and new offsets matches it.
      if (Math.abs(newOffsetMs - offsetMs) > MAX_READ_JITTER_MS
          && Math.abs(wallMs - newOffsetMs - nowMs) < Math.abs(wallMs - offsetMs - nowMs)) {
        offsetMs = newOffsetMs;
      }
    }
    return wallMs - offsetMs;
  }
}
