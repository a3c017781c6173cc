package dev.sluice.app.downstream;

import dev.sluice.app.kafka.ConsumerGroupAdmin;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;

/**
 * Estimates a consumer's lag in one partition, in events. Not thread-safe.
 *
 * <p>A committed offset reflects the consumer's position only at the time of the commit. The lag at
 * the last commit is therefore reported until the next commit is overdue. Otherwise a consumer that
 * commits every 5 s would appear to be up to 5 s behind.
 */
final class PartitionLagEstimator {
  private static final long MIN_COMMIT_TIMEOUT_MS = 1000;

  /**
   * The longest regular interval between commits. A longer interval counts as an outage. Kafka
   * Streams commits every 30 s.
   */
  private static final long MAX_COMMIT_INTERVAL_MS = 35_000;

  private static final int COMMIT_INTERVAL_SAMPLE_COUNT = 3;

  /**
   * If the end offset grows by more than this between two polls, the new range is not scanned,
   * because transaction markers are a negligible part of it.
   */
  private static final long MAX_SCANNED_GROWTH = 1000;

  /** A range of offsets without events: markers, aborted records and compacted records. */
  private record EventFreeOffsetRange(long startOffset, long endOffset) {}

  private final Deque<EventFreeOffsetRange> gaps = new ArrayDeque<>();
  private final Deque<Long> commitIntervalsMs = new ArrayDeque<>();
  private long gapOffsetCount;
  private long committedOffset = -1;
  private long endOffset;
  private long scanOffset;
  private boolean hasNewCommit;

  /** The time since which the partition has had uncommitted events. */
  private long commitPendingSinceMs;

  private long lag;
  private long measuredAtMs;
  private long lastCommitOffsetCount;

  void updateOffsets(ConsumerGroupAdmin.UnreadRange range, long nowMs) {
    if (range.startOffset() < committedOffset || committedOffset < 0) {
      gaps.clear();
      gapOffsetCount = 0;
      scanOffset = 0;
      commitPendingSinceMs = nowMs;
    } else if (range.endOffset() - endOffset > MAX_SCANNED_GROWTH) {
      scanOffset = range.endOffset();
    }
    hasNewCommit = range.startOffset() != committedOffset;
    if (hasNewCommit && committedOffset >= 0) {
      lastCommitOffsetCount = Math.abs(range.startOffset() - committedOffset);
      recordCommitInterval(nowMs - commitPendingSinceMs);
    }
    committedOffset = range.startOffset();
    endOffset = range.endOffset();
    scanOffset = Math.max(scanOffset, committedOffset);
    while (!gaps.isEmpty() && gaps.getFirst().startOffset() < committedOffset) {
      EventFreeOffsetRange committedGap = gaps.removeFirst();
      gapOffsetCount -=
          Math.min(committedGap.endOffset(), committedOffset) - committedGap.startOffset();
      if (committedGap.endOffset() > committedOffset) {
        gaps.addFirst(new EventFreeOffsetRange(committedOffset, committedGap.endOffset()));
      }
    }
  }

  private void recordCommitInterval(long intervalMs) {
    if (intervalMs <= MAX_COMMIT_INTERVAL_MS) {
      commitIntervalsMs.add(intervalMs);
      if (commitIntervalsMs.size() > COMMIT_INTERVAL_SAMPLE_COUNT) {
        commitIntervalsMs.remove();
      }
    }
  }

  /** Returns the offset at which the scan for gaps resumes, or empty if it is complete. */
  OptionalLong findUnscannedOffset() {
    return scanOffset < endOffset ? OptionalLong.of(scanOffset) : OptionalLong.empty();
  }

  /**
   * Records that no event lies between the scan position and {@code offset}.
   *
   * @param isEvent whether an event is at {@code offset} itself
   */
  void advanceScanPosition(long offset, boolean isEvent) {
    long gapEndOffset = Math.min(offset, endOffset);
    if (gapEndOffset > scanOffset) {
      gaps.add(new EventFreeOffsetRange(scanOffset, gapEndOffset));
      gapOffsetCount += gapEndOffset - scanOffset;
    }
    scanOffset = Math.max(scanOffset, Math.min(endOffset, isEvent ? offset + 1 : offset));
  }

  /** Updates the lag, after {@link #updateOffsets} and the scan of one measurement. */
  void updateLagEstimate(long nowMs) {
    long eventCount = endOffset - committedOffset - gapOffsetCount;
    long commitTimeoutMs = Math.max(MIN_COMMIT_TIMEOUT_MS, estimateCommitIntervalMs() * 3 / 2);
    if (hasNewCommit || eventCount == 0) {
      commitPendingSinceMs = nowMs;
    }
    if (hasNewCommit || eventCount == 0 || nowMs - commitPendingSinceMs > commitTimeoutMs) {
      lag = eventCount;
      measuredAtMs = nowMs;
    }
  }

  /**
   * Returns the longest recent commit interval, limited to three times the median so that an outage
   * is excluded.
   */
  private long estimateCommitIntervalMs() {
    List<Long> sortedIntervalsMs = commitIntervalsMs.stream().sorted().toList();
    long maxIntervalMs = sortedIntervalsMs.isEmpty() ? 0 : sortedIntervalsMs.getLast();
    return sortedIntervalsMs.size() < COMMIT_INTERVAL_SAMPLE_COUNT
        ? maxIntervalMs
        : Math.min(maxIntervalMs, 3 * sortedIntervalsMs.get(1));
  }

  long getLag() {
    return lag;
  }

  long getMeasuredAtMs() {
    return measuredAtMs;
  }

  /** Returns this partition's weight in the mean measurement time of the group's lag. */
  long getMeasurementWeight() {
    return endOffset - committedOffset - gapOffsetCount == 0
        ? 0
        : Math.max(1, lastCommitOffsetCount);
  }
}
