package dev.sluice.internal.cap.coordinator;

/**
 * Keeps an exponential moving average of the delay of cap messages and rounds, which is mostly
 * commit latency.
 */
final class MessageDelayEstimator {
  /** The minimum of the delay that a grant may have in transit before its leases expire. */
  private static final long MIN_GRANT_TIMEOUT_MS = 1000;

  static final long MAX_GRANT_TIMEOUT_MS = 4000;

  /**
   * The maximum delay that one sample counts as, because a failover delays one round but not the
   * next.
   */
  private static final long MAX_SAMPLE_MS = 2000;

  private static final int SMOOTHING_ROUNDS = 5;

  private long lastDemandDelayMs;
  private long meanDelayMs;

  void recordDemandDelay(long delayMs) {
    lastDemandDelayMs = Math.max(0, delayMs);
  }

  void recordRoundDelay(long delayMs) {
    meanDelayMs +=
        (Math.min(MAX_SAMPLE_MS, delayMs + lastDemandDelayMs) - meanDelayMs) / SMOOTHING_ROUNDS;
  }

  long getMeanDelayMs() {
    return meanDelayMs;
  }

  long getGrantTimeoutMs() {
    return Math.clamp(2 * meanDelayMs, MIN_GRANT_TIMEOUT_MS, MAX_GRANT_TIMEOUT_MS);
  }
}
