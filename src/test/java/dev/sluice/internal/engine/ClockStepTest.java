package dev.sluice.internal.engine;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static dev.sluice.internal.engine.TestLimits.createLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.WaitInPlace;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests wall-clock steps and process pauses. */
class ClockStepTest {
  private static final long HOUR_MS = 3_600_000;

  @ParameterizedTest
  @EnumSource
  void creditsRepeatedSecondOnce(Algorithm algorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(algorithm, "100/s"));
    int burst = harness.offer("a", 1000);
    harness.wallMs -= 1000;

    assertThat(burst).isEqualTo(algorithm == Algorithm.LEAKY_BUCKET ? 1 : 100);
    assertThat(harness.runFor(1000)).isZero();
    assertThat(harness.runFor(1000)).isEqualTo(100);
  }

  @ParameterizedTest
  @EnumSource
  void briefForwardStepGrantsAtMostOneBurstAndDoesNotStall(Algorithm algorithm) {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().maxAge(Duration.ofMinutes(1)).limits(createLimit(algorithm, "100/s")));
    harness.offer("a", 2000);
    harness.runFor(1000);
    harness.wallMs += HOUR_MS;
    int releasedDuringStep = harness.runFor(20);
    harness.wallMs -= HOUR_MS;

    assertThat(releasedDuringStep).isLessThanOrEqualTo(102);
    assertThat(harness.runFor(5000)).isBetween(400, 500);
    assertThat(harness.getDeadLetterReasons()).as("ages use the monotonic clock").isEmpty();
  }

  @Test
  void preservesEventAgesAcrossRestartAfterClockStep() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().maxAge(Duration.ofMinutes(1)).limits(Limit.fixedWindow("1/d")));
    harness.offer("a", 2);
    harness.wallMs += HOUR_MS;
    harness.runFor(1000);
    harness.crashAndRestart(0);
    harness.runFor(58_000, 10);

    assertThat(harness.getDeadLetterReasons()).isEmpty();
    harness.runFor(1000, 10);
    assertThat(harness.getDeadLetterReasons()).containsExactly("expired");
  }

  /** The second step shifts the state's times by more than the rest of the pause. */
  @Test
  void keepsSentBackEventAcrossTwoBackwardSteps() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/h", 10));
    harness.offer("a", 1);
    harness.wallMs -= 4000;
    long sentBackId = harness.sendBack("a", 1, 1000);
    harness.pollRecords();
    harness.wallMs -= 4000;

    harness.runFor(3000);

    assertThat(harness.getReleasedIds()).containsExactly(0L, sentBackId);
  }

  @ParameterizedTest
  @EnumSource
  void processPauseAccruesOneBurst(Algorithm algorithm) {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder()
                .waitInPlace(WaitInPlace.UNLIMITED)
                .limits(createLimit(algorithm, "100/s")));
    int burst = harness.offer("a", 10_000);
    harness.advanceTime(30_000);

    assertThat(harness.runFor(5)).isEqualTo(burst);
  }

  @Test
  void stopsDrainingWhileCommitIsDelayed() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().waitInPlace(WaitInPlace.UNLIMITED).limits(Limit.leakyBucket("100/s")));
    harness.offer("a", 1000);
    harness.commitsWithheld = true;
    harness.runFor(8000);
    harness.commitsWithheld = false;

    assertThat(harness.runFor(0)).isBetween(49, 51);
    assertThat(harness.runFor(1000)).isBetween(95, 101);
  }
}
