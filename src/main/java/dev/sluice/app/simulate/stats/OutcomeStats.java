package dev.sluice.app.simulate.stats;

import dev.sluice.event.Reason;
import java.util.Map;

/**
 * The outcomes of the events of one tenant, or of all tenants.
 *
 * @param passedCount events released immediately
 * @param waitedCount events released after a delay
 * @param retriedCount events that went through the retry topic, whatever their final outcome
 * @param peakBacklog the maximum number of events waiting at one time
 * @param peakDiskBytes the maximum size of the waiting events in the state store
 * @param peakReleasesPerSecond the maximum number of releases in any one-second window
 */
public record OutcomeStats(
    long eventCount,
    long passedCount,
    long waitedCount,
    long retriedCount,
    long droppedCount,
    Map<Reason, Long> deadLettersByReason,
    DelayPercentiles delays,
    long peakBacklog,
    long peakDiskBytes,
    long peakReleasesPerSecond) {
  /** The storage overhead per event beyond its key and value: ticket, timestamps and origin. */
  private static final int ENVELOPE_BYTES = 50;

  static long estimateDiskBytes(long eventCount, long sizeBytes) {
    return sizeBytes + eventCount * ENVELOPE_BYTES;
  }

  /** Returns the number of events that were dead-lettered or dropped. */
  public long getRefusedCount() {
    long refusedCount = droppedCount;
    for (long count : deadLettersByReason.values()) {
      refusedCount += count;
    }
    return refusedCount;
  }

  /** Returns the number of events still waiting at the end of the replay, because of a pause. */
  public long getHeldCount() {
    return eventCount - passedCount - waitedCount - getRefusedCount();
  }
}
