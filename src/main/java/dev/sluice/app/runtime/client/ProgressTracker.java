package dev.sluice.app.runtime.client;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * Measures how long an instance has been stalled: a thread has not polled, a transaction has not
 * committed, or a rebalance has restored no records. Thread-safe.
 */
public final class ProgressTracker {
  /**
   * A transaction that begins within this time after an abort counts as a retry of the same work.
   */
  private static final long RETRY_WINDOW_MS = 15_000;

  private static final long NOT_ABORTED = Long.MAX_VALUE;

  /**
   * A thread's work since its last commit. {@code abortedAtMs} is {@link #NOT_ABORTED} while its
   * transaction is open.
   */
  private record UncommittedWork(long startMs, long abortedAtMs) {
    boolean isAwaitingCommit(long nowMs) {
      return abortedAtMs == NOT_ABORTED || nowMs - abortedAtMs < RETRY_WINDOW_MS;
    }
  }

  private final LongSupplier clockMs;
  private final Map<Object, Long> lastPollTimesMs = new ConcurrentHashMap<>();
  private final Map<Object, UncommittedWork> uncommittedWork = new ConcurrentHashMap<>();
  private volatile boolean isRunning;
  private volatile long lastRestoreProgressMs;

  /** Creates a tracker. {@code clockMs} must be a monotonic clock. */
  public ProgressTracker(LongSupplier clockMs) {
    this.clockMs = clockMs;
    lastRestoreProgressMs = clockMs.getAsLong();
  }

  void recordPoll(Object threadKey) {
    lastPollTimesMs.put(threadKey, clockMs.getAsLong());
  }

  void recordTransactionBegin(Object threadKey) {
    long nowMs = clockMs.getAsLong();
    uncommittedWork.compute(
        threadKey,
        (_, work) ->
            new UncommittedWork(
                work != null && work.isAwaitingCommit(nowMs) ? work.startMs() : nowMs,
                NOT_ABORTED));
  }

  void recordTransactionAbort(Object threadKey) {
    uncommittedWork.computeIfPresent(
        threadKey,
        (_, work) ->
            new UncommittedWork(work.startMs(), Math.min(work.abortedAtMs(), clockMs.getAsLong())));
  }

  void recordTransactionCommit(Object threadKey) {
    uncommittedWork.remove(threadKey);
  }

  /** Records whether Streams is in the RUNNING state, as opposed to rebalancing or restoring. */
  public void setRunning(boolean running) {
    lastRestoreProgressMs = clockMs.getAsLong();
    isRunning = running;
  }

  void recordRestoreProgress() {
    lastRestoreProgressMs = clockMs.getAsLong();
  }

  public long getStallDurationMs() {
    long nowMs = clockMs.getAsLong();
    return nowMs
        - Stream.of(
                Stream.of(isRunning ? nowMs : lastRestoreProgressMs),
                lastPollTimesMs.values().stream(),
                uncommittedWork.values().stream()
                    .filter(work -> work.isAwaitingCommit(nowMs))
                    .map(UncommittedWork::startMs))
            .flatMap(timesMs -> timesMs)
            .reduce(nowMs, Math::min);
  }
}
