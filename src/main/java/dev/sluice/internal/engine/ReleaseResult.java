package dev.sluice.internal.engine;

import dev.sluice.internal.engine.hold.HoldDecision;
import dev.sluice.internal.engine.hold.HoldScope;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.report.Hold;

/** The reusable result of an attempt to release the head event of a queue. */
final class ReleaseResult extends HoldDecision {
  private long timeToExpiryMs;
  private int removedBytes;

  /**
   * Holds the event for a cause that is internal to the limiter, and so does not appear in tenant
   * reports.
   */
  void deferRelease(HoldScope scope, long waitMs) {
    set(Hold.NOTHING, scope, waitMs);
  }

  /**
   * Returns the time until the head event reaches {@code max-age}, or {@link PartitionClock#NEVER}.
   */
  long getTimeToExpiryMs() {
    return timeToExpiryMs;
  }

  void setTimeToExpiryMs(long remainingMs) {
    timeToExpiryMs = remainingMs;
  }

  /** Returns the stored size of the removed event. Valid only if the event is not held. */
  int getRemovedBytes() {
    return removedBytes;
  }

  void setRemovedBytes(int storedBytes) {
    removedBytes = storedBytes;
  }

  /** Returns the time until the next attempt on the queue, which is 0 after a removal. */
  long getNextAttemptInMs() {
    return isHeld() ? Math.min(getWaitMs(), timeToExpiryMs) : 0;
  }
}
