package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests that shadow limits hold no events, and predict the outcomes of enforced limits. */
class ShadowModeTest {
  private static final Limit TEN_PER_SECOND = Limit.tokenBucket("10/s", 10);

  private static Counts runRandomTraffic(Policy policy) {
    LimiterHarness harness = LimiterHarness.of(policy);
    Random random = new Random(1);
    for (int i = 0; i < 300; i++) {
      harness.offer("a", random.nextInt(15) == 0 ? 30 : 1);
      harness.runFor(random.nextInt(400));
    }
    harness.runFor(120_000, 5);
    return harness.limiter.getCounts();
  }

  static Stream<Arguments> createPolicyPairs() {
    Duration maxWait = Duration.ofSeconds(2);
    return Stream.of(
            TEN_PER_SECOND,
            Limit.leakyBucket("10/s"),
            Limit.fixedWindow("10/s"),
            Limit.slidingWindow("10/s"),
            Limit.slidingLog("10/s"))
        .flatMap(limit ->
            Stream.of(
                    policyBuilder(),
                    policyBuilder().excess(Excess.DROP),
                    policyBuilder().excess(Excess.REJECT).waitInPlace(WaitInPlace.of(maxWait)),
                    policyBuilder()
                        .waitInPlace(WaitInPlace.UNLIMITED)
                        .maxBacklog(MaxBacklog.ofEvents(25)))
                .map(builder ->
                    Arguments.of(builder.limits(limit), builder.shadow().limits(limit))));
  }

  @ParameterizedTest
  @MethodSource("createPolicyPairs")
  void releasesAllEventsAndPredictsEnforcedCounts(Policy enforcedPolicy, Policy shadowPolicy) {
    Counts enforcedCounts = runRandomTraffic(enforcedPolicy);
    Counts shadowCounts = runRandomTraffic(shadowPolicy);
    long offeredCount = enforcedCounts.total(Count.OFFERED);
    Offset<Long> tolerance = Offset.offset(offeredCount / 25);

    assertThat(shadowCounts.total(Count.PASSED)).isEqualTo(offeredCount);
    assertThat(enforcedCounts.total(Count.PASSED)).isLessThan(offeredCount * 3 / 4);
    assertThat(shadowCounts.total(Count.WOULD_WAIT) + shadowCounts.total(Count.WOULD_RETRY))
        .isCloseTo(enforcedCounts.total(Count.DELAYED), tolerance);
    assertThat(shadowCounts.total(Count.WOULD_RETRY))
        .isCloseTo(enforcedCounts.total(Count.RETRIED), tolerance);
    assertThat(shadowCounts.total(Count.WOULD_DROP))
        .isCloseTo(enforcedCounts.total(Count.DROPPED), tolerance);
    assertThat(shadowCounts.total(Count.WOULD_DEAD_LETTER))
        .isCloseTo(enforcedCounts.total(Count.DEAD_LETTERED), tolerance);
  }

  @Test
  void evaluatesShadowLimitAlongsideEnforcedLimit() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().shadowLimits(TEN_PER_SECOND).limits(Limit.tokenBucket("50/s", 50)));
    assertThat(harness.offer("a", 60)).isEqualTo(50);
    assertThat(harness.limiter.getCounts().total(Count.WOULD_WAIT)).isEqualTo(10);
    assertThat(harness.limiter.getCounts().total(Count.WOULD_RETRY)).isEqualTo(40);
    harness.crashAndRestart(1000);
    assertThat(harness.getTenantReport("a").shadow())
        .isEqualTo(new TenantReport.Shadow(List.of("token-bucket 10/s"), 40, 4000));
    harness.runFor(20_000, 10);
    assertThat(harness.isEmpty()).isTrue();
  }

  @Test
  void releasesPredictedDeadLettersWithoutPausing() {
    LimiterHarness costHarness =
        LimiterHarness.of(
            policyBuilder()
                .shadow()
                .pauseOnDeadLetter()
                .limits(TEN_PER_SECOND.withCost(TestEvent.COST)));
    assertThat(costHarness.offer("a", "abc", "11", "1")).isEqualTo(3);
    assertThat(costHarness.limiter.getCounts().total(Count.WOULD_DEAD_LETTER)).isEqualTo(2);
    LimiterHarness blockedHarness = LimiterHarness.of(policyBuilder().shadow().blocked());
    assertThat(blockedHarness.offer("a", 3)).isEqualTo(3);
    assertThat(blockedHarness.limiter.getCounts().total(Count.WOULD_DEAD_LETTER)).isEqualTo(3);
  }
}
