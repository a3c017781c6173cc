package dev.sluice.app.runtime.client;

/**
 * Computes the poll timeout of one stream thread. The thread releases events and commits only
 * between polls, so a fixed timeout would either delay releases or waste CPU while idle.
 */
final class PollTimeoutCalculator {
  /** The poll timeout of an idle thread, which is the default of Streams' {@code poll.ms}. */
  private static final long IDLE_TIMEOUT_MS = 100;

  /** Polls stay short for this long after any work, so that the following commit is not delayed. */
  private static final long BUSY_PERIOD_MS = 250;

  /**
   * The minimum poll timeout. At high rates it batches the releases, because each poll iteration
   * costs CPU.
   */
  private static final long MIN_TIMEOUT_MS = 3;

  private long lastWorkMs;

  /**
   * Returns the timeout of the next poll.
   *
   * @param requestedMs Streams' timeout: 0 while it has buffered records, and otherwise {@code
   *     poll.ms}
   * @param nextWorkAtMs the time of the limiter's next scheduled work
   */
  long computeTimeoutMs(long requestedMs, long nowMs, long nextWorkAtMs) {
    boolean isBusy = requestedMs == 0 || Math.abs(nowMs - lastWorkMs) < BUSY_PERIOD_MS;
    long maxTimeoutMs = isBusy ? requestedMs : Math.max(requestedMs, IDLE_TIMEOUT_MS);
    long untilWorkMs = nextWorkAtMs - nowMs;
    if (untilWorkMs <= maxTimeoutMs) {
      recordWork(nowMs);
    }
    return Math.min(maxTimeoutMs, Math.max(MIN_TIMEOUT_MS, untilWorkMs));
  }

  void recordWork(long nowMs) {
    lastWorkMs = nowMs;
  }
}
