package dev.sluice.app.runtime.client;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PollTimeoutCalculatorTest {
  private static final long NOW_MS = 1_000_000;
  private static final long NO_WORK = Long.MAX_VALUE;

  private final PollTimeoutCalculator calculator = new PollTimeoutCalculator();

  @Test
  void extendsTimeoutWhenIdle() {
    assertThat(calculator.computeTimeoutMs(10, NOW_MS, NO_WORK)).isEqualTo(100);
    assertThat(calculator.computeTimeoutMs(500, NOW_MS, NO_WORK)).isEqualTo(500);
  }

  @Test
  void returnsZeroWhileRecordsAreBuffered() {
    assertThat(calculator.computeTimeoutMs(0, NOW_MS, NO_WORK)).isZero();
    assertThat(calculator.computeTimeoutMs(0, NOW_MS, NOW_MS + 1)).isZero();
  }

  @Test
  void shortensTimeoutForDueWorkAndFollowingCommit() {
    assertThat(calculator.computeTimeoutMs(10, NOW_MS, NOW_MS + 40)).isEqualTo(40);
    assertThat(calculator.computeTimeoutMs(10, NOW_MS + 40, NO_WORK)).isEqualTo(10);
    assertThat(calculator.computeTimeoutMs(10, NOW_MS + 400, NO_WORK)).isEqualTo(100);
  }

  @Test
  void appliesMinimumTimeoutToOverdueWork() {
    assertThat(calculator.computeTimeoutMs(10, NOW_MS, NOW_MS - 5000)).isEqualTo(3);
  }

  @Test
  void becomesIdleAfterClockStepsBack() {
    calculator.recordWork(NOW_MS);

    assertThat(calculator.computeTimeoutMs(10, NOW_MS + 1, NO_WORK)).isEqualTo(10);
    assertThat(calculator.computeTimeoutMs(10, NOW_MS - 60_000, NO_WORK)).isEqualTo(100);
  }
}
