package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static dev.sluice.internal.engine.TestLimits.createLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.WaitInPlace;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests which events each rate-limiting algorithm releases, and when. */
class AlgorithmsTest {
  private static final long YEAR_MS = 365 * 86_400_000L;

  private static LimiterHarness createRejectingHarness(Limit... limits) {
    return LimiterHarness.of(policyBuilder().excess(Excess.REJECT).limits(limits));
  }

  private static LimiterHarness createQueueingHarness(Limit limit) {
    return LimiterHarness.of(policyBuilder().waitInPlace(WaitInPlace.UNLIMITED).limits(limit));
  }

  @Test
  void releasesAtExactRateWithFractionalEventsPerTick() {
    assertExactRate("1001/s", 40, 60_060);
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource({"1001/s, 1, 60060", "2000/s, 1, 120000", "2000/s, 50, 120000"})
  void releasesAtExactRateForAnyTickInterval(String rate, int tickMs, int expectedPerMinute) {
    assertExactRate(rate, tickMs, expectedPerMinute);
  }

  private static void assertExactRate(String rate, int tickMs, int expectedPerMinute) {
    for (Limit limit : List.of(Limit.leakyBucket(rate), Limit.tokenBucket(rate, 1))) {
      LimiterHarness harness = createQueueingHarness(limit);
      harness.offer("a", expectedPerMinute + 1000);

      assertThat(harness.runFor(60_000, tickMs))
          .isBetween(expectedPerMinute - 1, expectedPerMinute + 1);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TOKEN_BUCKET", "LEAKY_BUCKET"})
  void releasesEveryTwoSecondsAtHalfAnEventPerSecond(Algorithm algorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(algorithm, "0.5/s"));
    harness.offer("a", 4);
    harness.runFor(10_000);

    assertThat(harness.getReleaseTimes()).containsExactly(0L, 2000L, 4000L, 6000L);
  }

  @Test
  void keepsFractionalTokensAcrossFrequentRefills() {
    LimiterHarness harness = createRejectingHarness(Limit.tokenBucket("10/30s", 10));
    harness.offer("a", 10);
    for (int second = 1; second <= 9; second++) {
      harness.advanceTime(1000);
      assertThat(harness.offer("a", 1)).isEqualTo(second % 3 == 0 ? 1 : 0);
    }
  }

  @ParameterizedTest
  @CsvSource({"1000000/s, 1000000", "10GiB/d, 10737418240", "999999999999999/366d, 999999"})
  void refillsToExactlyBurstAfterOneIdleYear(String rate, long burst) {
    Limit limit = Limit.tokenBucket(rate, burst).withCost(TestEvent.COST);
    LimiterHarness harness = createRejectingHarness(limit);
    harness.offer("a", Long.toString(burst));
    harness.advanceTime(YEAR_MS);

    assertThat(harness.offer("a", Long.toString(burst), "1")).isEqualTo(1);
    assertThat(harness.getDeadLetterReasons()).containsExactly("over-limit");
  }

  @Test
  void limitsBucketCapacityToBurst() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("5/s", 5));
    harness.offer("a", 5);
    harness.runFor(2000);

    assertThat(harness.offer("a", 6)).isEqualTo(5);
    assertThat(harness.runFor(199)).isZero();
    assertThat(harness.runFor(1)).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "LEAKY_BUCKET")
  void deadLettersCostAboveCapacityWithoutBlockingLaterEvents(Algorithm algorithm) {
    LimiterHarness harness =
        LimiterHarness.of(createLimit(algorithm, "3/s").withCost(TestEvent.COST));
    harness.offer("a", "4", "1");

    assertThat(harness.getDeadLetterReasons()).containsExactly("too-large");
    assertThat(harness.getReleasedIds()).containsExactly(1L);
  }

  @Test
  void leakyBucketDelaysNextEventByPreviousCost() {
    LimiterHarness harness = LimiterHarness.of(Limit.leakyBucket("10/s").withCost(TestEvent.COST));
    harness.offer("a", "25", "1", "1");
    harness.runFor(5000);

    assertThat(harness.getReleaseTimes()).containsExactly(0L, 2500L, 2600L);
  }

  @Test
  void maximumCostsDoNotOverflowBalance() {
    LimiterHarness harness =
        LimiterHarness.of(Limit.leakyBucket("1000000000000000/366d").withCost(TestEvent.COST));
    harness.offer("a", Collections.nCopies(20_000, "1e15").toArray(String[]::new));
    harness.runFor(10_000, 10);

    assertThat(harness.getReleasedIds()).containsExactly(0L);
    assertThat(harness.excessDetails.get(19_999L).retryAfterMs()).isEqualTo(Meter.MAX_WAIT_MS);
  }

  @ParameterizedTest
  @EnumSource
  void invalidCostAddsNoTokens(Algorithm algorithm) {
    LimiterHarness harness =
        createRejectingHarness(createLimit(algorithm, "1/s").withCost(TestEvent.COST));
    harness.offer("a", "1", "-5", "abc", "1e400", "NaN", "", null, "1");

    assertThat(harness.getReleasedIds()).containsExactly(0L);
    assertThat(harness.getDeadLetterReasons().subList(0, 6)).containsOnly("bad-cost");
    assertThat(harness.getDeadLetterReasons().get(6)).isEqualTo("over-limit");
  }

  @Test
  void appliesDefaultCostOnlyWhenCostIsMissing() {
    LimiterHarness harness =
        createRejectingHarness(Limit.tokenBucket("10/s", 10).withCost(TestEvent.COST.orElse(4)));
    harness.offer("a", null, "abc", null, "1.5", "1e-999999999");

    assertThat(harness.getReleasedIds()).containsExactly(0L, 2L, 3L);
    assertThat(harness.getDeadLetterReasons()).containsExactly("bad-cost", "over-limit");
  }

  @Test
  void byteCostCountsKeyAndValue() {
    LimiterHarness harness = createRejectingHarness(Limit.fixedWindow("27B/s"));

    assertThat(harness.offer("a", 4)).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource(names = {"FIXED_WINDOW", "SLIDING_WINDOW", "SLIDING_LOG"})
  void rejectedEventIsNotChargedToAnyLimit(Algorithm algorithm) {
    LimiterHarness harness =
        createRejectingHarness(Limit.tokenBucket("5/s", 5), createLimit(algorithm, "10/min"));

    assertThat(harness.offer("a", 8)).isEqualTo(5);
    harness.advanceTime(1000);
    assertThat(harness.offer("a", 5)).isEqualTo(5);
  }

  @Test
  void reportsRejectingLimitAndRetryAfter() {
    LimiterHarness harness =
        createRejectingHarness(Limit.tokenBucket("5/s", 5), Limit.slidingWindow("3/h"));
    harness.offer("a", 3);
    harness.advanceTime(60_000);
    harness.offer("a", 1);

    assertThat(harness.throttleDetails.get(3L).limit()).hasToString("sliding-window 3/h");
    assertThat(harness.throttleDetails.get(3L).retryAfterMs()).isEqualTo(59 * 60_000);
  }

  @ParameterizedTest
  @EnumSource
  void releasesInOrderAtOneEventPerTenSeconds(Algorithm algorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(algorithm, "1/10s"));
    for (int i = 0; i < 5; i++) {
      harness.offer("a", 1);
      harness.runFor(1000);
    }
    harness.runFor(40_000);

    assertThat(harness.getReleasedIds()).containsExactly(0L, 1L, 2L, 3L, 4L);
    assertThat(harness.getReleaseTimes()).containsExactly(0L, 10_000L, 20_000L, 30_000L, 40_000L);
  }

  @ParameterizedTest
  @EnumSource
  void ignoresReleasesOlderThanPeriod(Algorithm algorithm) {
    LimiterHarness harness = createRejectingHarness(createLimit(algorithm, "1/s"));
    harness.offer("a", 1);
    harness.advanceTime(1500);

    assertThat(harness.offer("a", 1)).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({
    "FIXED_WINDOW, 59900, 60100, 200",
    "SLIDING_WINDOW, 59900, 60100, 100",
    "SLIDING_LOG, 59900, 60100, 100",
    "SLIDING_WINDOW, 5999, 60000, 100",
    "SLIDING_WINDOW, 299, 60000, 100",
    "SLIDING_WINDOW, 299, 60299, 200"
  })
  void limitsTwoBurstsAroundWindowBoundary(
      Algorithm algorithm, long firstMs, long secondMs, int expectedReleaseCount) {
    LimiterHarness harness = createRejectingHarness(createLimit(algorithm, "100/min"));
    harness.advanceTime(firstMs);
    harness.offer("a", 100);
    harness.advanceTime(secondMs - firstMs);
    harness.offer("a", 100);

    assertThat(harness.history.releases).hasSize(expectedReleaseCount);
  }

  @ParameterizedTest
  @EnumSource
  void partialTokenShortensRetryAfter(Algorithm algorithm) {
    LimiterHarness harness = createRejectingHarness(createLimit(algorithm, "1/s"));
    harness.offer("a", 1);
    harness.advanceTime(200);
    harness.offer("a", 1);

    assertThat(harness.throttleDetails.get(1L).retryAfterMs()).isEqualTo(800);
  }

  @ParameterizedTest
  @EnumSource
  void drainsBacklogAtLimitRateWithoutInput(Algorithm algorithm) {
    Limit limit = createLimit(algorithm, "500/s");
    LimiterHarness harness = LimiterHarness.of(limit);
    for (int i = 0; i < 300; i++) {
      harness.offer("a", 100);
      harness.runFor(7, 7);
    }
    harness.runFor(62_000, 10);

    assertThat(harness.history.releases).hasSize(30_000);
    assertThat(GuaranteeAssertions.assertProgress(harness.history, harness.history.releases, limit))
        .isGreaterThan(55_000);
    GuaranteeAssertions.assertRateBound(harness.history, "a", limit);
  }

  @Test
  void slidingWindowStateHasBoundedSize() {
    LimiterHarness harness = LimiterHarness.of(Limit.slidingWindow("1000000/min"));
    for (int i = 0; i < 100_000; i++) {
      harness.send("a", 0, harness.wallMs, "1", 0);
      harness.runStep(1);
    }

    assertThat(harness.tenantStore.entries.lastEntry().getValue()).hasSizeLessThan(1000);
  }
}
