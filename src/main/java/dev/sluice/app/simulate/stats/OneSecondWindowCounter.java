package dev.sluice.app.simulate.stats;

import dev.sluice.internal.meter.CumulativeTimeLog;

/** Counts events exactly in a sliding one-second window. Not thread-safe. */
final class OneSecondWindowCounter {
  private static final long SECOND_MS = 1000;

  private final CumulativeTimeLog log = new CumulativeTimeLog();

  /**
   * Adds {@code eventCount} events, and returns the count in the second that ends at {@code atMs}.
   */
  long addAndGetCount(long atMs, long eventCount) {
    log.removeUpTo(atMs - SECOND_MS);
    log.add(atMs, eventCount);
    return log.getTotal();
  }

  long getHeapBytes() {
    return 2L * Long.BYTES * log.getCapacity();
  }
}
