package dev.sluice.app.demo;

import java.util.BitSet;

/** The record counts of one demo tenant, as observed in the topics. */
final class TenantCounters {
  long offeredCount;
  long releasedCount;
  long retriedCount;
  long deadLetteredCount;
  long maxDelayMs;

  /**
   * Releases whose sequence number was not the expected one: a duplicate, a gap or a reordering.
   */
  long outOfOrderCount;

  /** Releases whose sequence number had already been released. */
  long duplicateCount;

  private final BitSet releasedSequences = new BitSet();
  private long expectedSequence;

  void recordRelease(long sequence, long delayMs) {
    releasedCount++;
    outOfOrderCount += sequence == expectedSequence ? 0 : 1;
    expectedSequence = sequence + 1;
    duplicateCount += releasedSequences.get((int) sequence) ? 1 : 0;
    releasedSequences.set((int) sequence);
    maxDelayMs = Math.max(maxDelayMs, delayMs);
  }

  long getWaitingCount() {
    return Math.max(0, offeredCount - releasedCount - deadLetteredCount);
  }
}
