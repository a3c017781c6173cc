package dev.sluice.app.runtime.client;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ProgressTrackerTest {
  private long nowMs;
  private final ProgressTracker tracker = new ProgressTracker(() -> nowMs);

  private void advanceClockAndPoll(long elapsedMs) {
    nowMs += elapsedMs;
    tracker.recordPoll("thread");
  }

  @BeforeEach
  void enterRunningState() {
    tracker.setRunning(true);
    advanceClockAndPoll(0);
  }

  @Test
  void reportsStallOnlyWhenThreadStopsPolling() {
    advanceClockAndPoll(60_000);
    assertThat(tracker.getStallDurationMs()).isZero();
    nowMs += 20_000;
    tracker.recordPoll("another thread");
    assertThat(tracker.getStallDurationMs()).isEqualTo(20_000);
  }

  @Test
  void retriedTransactionCountsAsStalledUntilCommit() {
    for (int attempt = 0; attempt < 5; attempt++) {
      tracker.recordTransactionBegin("thread");
      advanceClockAndPoll(5000);
      tracker.recordTransactionAbort("thread");
      advanceClockAndPoll(1000);
    }
    assertThat(tracker.getStallDurationMs()).isEqualTo(30_000);
    tracker.recordTransactionBegin("thread");
    tracker.recordTransactionCommit("thread");
    assertThat(tracker.getStallDurationMs()).isZero();
  }

  @Test
  void abortedWorkExpiresAfterRetryWindow() {
    tracker.recordTransactionBegin("thread");
    tracker.recordTransactionAbort("thread");
    advanceClockAndPoll(15_000);
    assertThat(tracker.getStallDurationMs()).isZero();
    tracker.recordTransactionBegin("thread");
    advanceClockAndPoll(100);
    assertThat(tracker.getStallDurationMs()).isEqualTo(100);
  }

  @Test
  void restoreCountsAsProgressButRebalanceDoesNot() {
    tracker.setRunning(false);
    advanceClockAndPoll(600_000);
    assertThat(tracker.getStallDurationMs()).isEqualTo(600_000);
    tracker.recordRestoreProgress();
    assertThat(tracker.getStallDurationMs()).isZero();
  }
}
