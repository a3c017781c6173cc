package dev.sluice.app.simulate.stats;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.spi.EventSink;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Accumulates the statistics of one tenant, or of all. An event counts as waiting from its arrival
 * until it is released or refused. Not thread-safe.
 */
public final class TenantAccumulator {
  private final OneSecondWindowCounter releaseWindow = new OneSecondWindowCounter();
  private final DelayHistogram delays = new DelayHistogram();
  private long eventCount;
  private long passedCount;
  private long retriedCount;
  private long droppedCount;
  private long waitingCount;
  private long waitingBytes;
  private long peakWaitingCount;
  private long peakDiskBytes;
  private long peakReleasesPerSecond;

  private @Nullable Map<Reason, Long> deadLettersByReason;
  private @Nullable String plan;

  void recordArrival(int sizeBytes, @Nullable String newPlan) {
    eventCount++;
    waitingCount++;
    waitingBytes += sizeBytes;
    if (newPlan != null) {
      plan = newPlan;
    }
  }

  void updatePeaks() {
    peakWaitingCount = Math.max(peakWaitingCount, waitingCount);
    peakDiskBytes =
        Math.max(peakDiskBytes, OutcomeStats.estimateDiskBytes(waitingCount, waitingBytes));
  }

  /** Records a release, and returns the increase in this accumulator's heap usage in bytes. */
  long recordRelease(int sizeBytes, long delayedMs, long nowMs) {
    long previousHeapBytes = getHeapBytes();
    removeFromBacklog(sizeBytes);
    if (delayedMs == EventSink.NOT_DELAYED) {
      passedCount++;
    } else {
      delays.recordDelay(delayedMs);
    }
    peakReleasesPerSecond = Math.max(peakReleasesPerSecond, releaseWindow.addAndGetCount(nowMs, 1));
    return getHeapBytes() - previousHeapBytes;
  }

  private long getHeapBytes() {
    return releaseWindow.getHeapBytes() + delays.getHeapBytes();
  }

  void recordRetry() {
    retriedCount++;
  }

  void recordDeadLetter(int sizeBytes, Reason reason) {
    removeFromBacklog(sizeBytes);
    addDeadLetters(reason, 1);
  }

  private void addDeadLetters(Reason reason, long count) {
    if (deadLettersByReason == null) {
      deadLettersByReason = new EnumMap<>(Reason.class);
    }
    deadLettersByReason.merge(reason, count, Long::sum);
  }

  void recordDrop(int sizeBytes) {
    removeFromBacklog(sizeBytes);
    droppedCount++;
  }

  private void removeFromBacklog(int sizeBytes) {
    waitingCount--;
    waitingBytes -= sizeBytes;
  }

  public long getEventCount() {
    return eventCount;
  }

  public long getWaitingCount() {
    return waitingCount;
  }

  /** Returns the most recent plan of the tenant's events, or null if none had a plan. */
  public @Nullable String getPlan() {
    return plan;
  }

  /**
   * Adds the event counts of {@code other}. Delays and peaks are not additive, so they are not
   * merged.
   */
  public void addCounts(TenantAccumulator other) {
    eventCount += other.eventCount;
    passedCount += other.passedCount;
    retriedCount += other.retriedCount;
    droppedCount += other.droppedCount;
    if (other.deadLettersByReason != null) {
      other.deadLettersByReason.forEach(this::addDeadLetters);
    }
  }

  public OutcomeStats toStats() {
    return toStats(delays, peakWaitingCount, peakDiskBytes, peakReleasesPerSecond);
  }

  public OutcomeStats toStats(
      DelayHistogram delayHistogram, long peakBacklog, long diskBytes, long peakRate) {
    return new OutcomeStats(
        eventCount,
        passedCount,
        delayHistogram.getCount(),
        retriedCount,
        droppedCount,
        deadLettersByReason == null ? Map.of() : deadLettersByReason,
        delayHistogram.computePercentiles(passedCount),
        peakBacklog,
        diskBytes,
        peakRate);
  }
}
