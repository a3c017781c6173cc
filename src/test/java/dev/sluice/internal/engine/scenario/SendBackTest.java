package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.Hold;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Tests events that the downstream consumer sends back for redelivery, and the pauses they cause.
 */
class SendBackTest {
  @Test
  void pausesOnlyItsTenantAndSurvivesCrash() {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().unlimited());
    harness.sendBack("a", 1, 5000);
    assertThat(harness.offer("a", 2) + harness.offer("b", 1)).isOne();
    harness.crashAndRestart(1000);
    assertThat(harness.getTenantReport("a").heldBy()).isEqualTo(Hold.SEND_BACK);
    assertThat(harness.getTenantReport("a").resumesInMs()).isEqualTo(4000);
    harness.runFor(5000);
    assertThat(harness.getReleasedIds()).containsExactly(3L, 0L, 1L, 2L);
    assertThat(harness.getReleaseTimes()).containsExactly(0L, 5000L, 5000L, 5000L);
  }

  @ParameterizedTest
  @CsvSource({"1,-1,1000", "2,-1,2000", "5,-1,16000", "9,-1,60000", "9,0,0", "1,86400000,3600000"})
  void pausesForRetryAfterOrExponentialBackoff(
      int deliveryCount, long retryAfterMs, long expectedPauseMs) {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().unlimited());
    harness.sendBack("a", deliveryCount, retryAfterMs);
    harness.pollRecords();
    harness.runFor(expectedPauseMs + 1000, 500);
    assertThat(harness.getReleaseTimes()).containsExactly(expectedPauseMs);
  }

  @ParameterizedTest
  @EnumSource(Excess.class)
  void doesNotTreatSendBacksOrEventsDuringPauseAsExcess(Excess excess) {
    Limit limit = Limit.tokenBucket("10/s", 1);
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().excess(excess).waitInPlace(WaitInPlace.NONE).limits(limit));
    IntStream.range(0, 5).forEach(_ -> harness.sendBack("a", 1, 3000));
    for (int i = 0; i < 50; i++) {
      harness.offer("a", 1);
      harness.runFor(200);
    }
    assertThat(harness.getReleasedIds()).hasSize(55).isSorted();
    assertThat(harness.countRetried()).isZero();
    GuaranteeAssertions.assertRateBound(harness.history, "a", limit);
  }

  @Test
  void deadLettersEventAfterMaxAttempts() {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(
                Policy.named("few").tenants("few").maxAttempts(2).unlimited(),
                policyBuilder().unlimited()),
            10);
    harness.sendBack("few", 1, 0);
    harness.sendBack("few", 2, 0);
    harness.sendBack("a", 9, 0);
    harness.sendBack("a", 10, ArrivalInfo.UNSPECIFIED);
    assertThat(harness.offer("a", 1)).isEqualTo(3);
    assertThat(harness.getReleasedIds()).containsExactly(0L, 2L, 4L);
    assertThat(harness.getDeadLetterReasons())
        .containsExactly("attempts-exhausted", "attempts-exhausted");
  }

  @Test
  void resumeCommandEndsPause() {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().unlimited());
    harness.sendBack("a", 1, 3_600_000);
    harness.runFor(1000);
    harness.issueCommand(Controls.Action.RESUME, "a");
    assertThat(harness.runFor(300)).isOne();
  }

  @Test
  void backwardClockStepDoesNotExtendPause() {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().unlimited());
    harness.sendBack("a", 1, 2000);
    harness.runFor(1000);
    harness.wallMs -= 3_600_000;
    assertThat(harness.runFor(3100)).isOne();
  }
}
