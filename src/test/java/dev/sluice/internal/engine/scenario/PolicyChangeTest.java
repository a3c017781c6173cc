package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static dev.sluice.internal.engine.TestLimits.createLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests how balances and backlogs migrate when a tenant's policy changes. */
class PolicyChangeTest {
  @Test
  void migratesStoredTenantsLazilyFromChangeTimestamp() {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(LimiterHarness.policyBuilder().limits(Limit.tokenBucket("1/h", 50))),
            100_000);
    IntStream.range(0, 20_000).forEach(i -> harness.send("t" + i, 0, harness.wallMs, "1", 0));
    harness.offer("a", 50);
    Map<byte[], byte[]> entriesBeforeChange = new TreeMap<>(Arrays::compareUnsigned);
    entriesBeforeChange.putAll(harness.tenantStore.entries);
    harness.changePolicy(Limit.tokenBucket("1/min", 50));
    harness.offer("other", 1);
    assertThat(entriesBeforeChange.keySet())
        .filteredOn(key ->
            !Arrays.equals(harness.tenantStore.entries.get(key), entriesBeforeChange.get(key)))
        .as("rewritten entries: the partition metadata, and two tenants checked for eviction")
        .hasSize(3);

    harness.advanceTime(180_000);
    assertThat(harness.offer("a", 50)).isEqualTo(3);
  }

  @ParameterizedTest
  @EnumSource
  void reloadingSameLimitDoesNotRefill(Algorithm algorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(algorithm, "10/h"));
    harness.offer("a", 10);
    harness.changePolicy(
        policyBuilder().excess(Excess.REJECT).limits(createLimit(algorithm, "10/h")));

    assertThat(harness.offer("a", 1)).isZero();
    harness.crashAndRestart(2000);
    assertThat(harness.offer("a", 1)).isZero();
  }

  static Stream<Arguments> createAlgorithmPairs() {
    return Stream.of(Algorithm.values())
        .flatMap(oldAlgorithm ->
            Stream.of(Algorithm.values())
                .map(newAlgorithm -> Arguments.of(oldAlgorithm, newAlgorithm)));
  }

  @ParameterizedTest
  @MethodSource("createAlgorithmPairs")
  void changingAlgorithmNeitherRefillsNorStalls(Algorithm oldAlgorithm, Algorithm newAlgorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(oldAlgorithm, "10/min"));
    int burst = harness.offer("a", 100);
    harness.changePolicy(createLimit(newAlgorithm, "10/min"));

    assertThat(burst + harness.runFor(1000)).isLessThanOrEqualTo(10);
    assertThat(harness.runFor(60_000, 10)).isEqualTo(10);
  }

  @ParameterizedTest
  @EnumSource
  void appliesEachNewRateToWaitingEvents(Algorithm algorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(algorithm, "20/s"));
    harness.offer("a", 5000);
    harness.runFor(2500);

    harness.changePolicy(createLimit(algorithm, "10/s"));
    harness.runFor(1000);
    assertThat(harness.runFor(10_000)).isEqualTo(100);

    harness.changePolicy(policyBuilder().blocked());
    assertThat(harness.runFor(5000)).isZero();
    harness.offer("a", 1);
    assertThat(harness.getDeadLetterReasons()).containsExactly("blocked");

    harness.changePolicy(createLimit(algorithm, "150/s"));
    harness.runFor(1000);
    assertThat(harness.runFor(10_000)).isEqualTo(1500);

    harness.changePolicy(policyBuilder().unlimited());
    harness.runFor(500);
    GuaranteeAssertions.assertExactlyOnce(harness.history);
    GuaranteeAssertions.assertOrder(harness.history);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void refillsAtOldRateUntilChange(boolean restart) {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/s", 1000));
    harness.offer("a", 1000);
    harness.runFor(10_000, 10);
    harness.changePolicy(Limit.tokenBucket("100/s", 1000));
    if (restart) {
      harness.crashAndRestart(0);
    }

    assertThat(harness.offer("a", 100)).isEqualTo(10);
  }

  @Test
  void rejectsByOldRateUntilChange() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().excess(Excess.REJECT).limits(Limit.tokenBucket("1/s", 1000)));
    harness.offer("a", 1000);
    harness.runFor(10_000, 10);
    harness.changePolicy(
        policyBuilder().excess(Excess.REJECT).limits(Limit.tokenBucket("100/s", 1000)));
    harness.offer("a", 100);

    assertThat(harness.getDeadLetterReasons()).hasSize(90);
  }

  @Test
  void dropsNothingDuringCatchUpAfterRestartWithNewLimits() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().excess(Excess.DROP).limits(Limit.tokenBucket("100/s", 500)));
    harness.offer("a", 400);
    long downSinceMs = harness.wallMs;
    harness.changePolicy(policyBuilder().excess(Excess.DROP).limits(Limit.tokenBucket("60/s", 60)));
    harness.crashAndRestart(15_000);
    for (int event = 1; event <= 750; event++) {
      harness.send("a", 0, downSinceMs + event * 20L, "1", 8);
    }
    harness.runFor(15_000);

    assertThat(harness.history.releases).hasSize(400 + 750);
  }

  @Test
  void evictedTenantRefillsAtNewRateFromChange() {
    LimiterHarness harness =
        new LimiterHarness(Policies.of(policyBuilder().limits(Limit.tokenBucket("1/s", 1000))), 1);
    harness.offer("a", 1000);
    harness.advanceTime(10_000);
    harness.offer("b", 1);
    harness.changePolicy(Limit.tokenBucket("100/s", 1000));
    harness.offer("b", 1);
    harness.advanceTime(1000);

    assertThat(harness.offer("a", 500)).isEqualTo(110);
  }

  @ParameterizedTest
  @EnumSource(names = {"FIXED_WINDOW", "SLIDING_WINDOW", "SLIDING_LOG"})
  void raisedWindowLimitAppliesImmediately(Algorithm algorithm) {
    LimiterHarness harness = LimiterHarness.of(createLimit(algorithm, "10/h"));
    harness.offer("a", 50);
    harness.runFor(1000);
    harness.changePolicy(createLimit(algorithm, "20/h"));

    assertThat(harness.runFor(1000)).isEqualTo(10);
  }

  @Test
  void capsBalanceAtNewBurstAndKeepsFullBucketFull() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/h", 100));
    harness.offer("used", 1);
    harness.changePolicy(Limit.tokenBucket("1/h", 5));
    assertThat(harness.offer("used", 50)).isEqualTo(5);

    LimiterHarness idleHarness = LimiterHarness.of(Limit.tokenBucket("10/s", 10));
    idleHarness.offer("a", 10);
    idleHarness.advanceTime(1000);
    idleHarness.changePolicy(Limit.tokenBucket("10/s", 500));
    assertThat(idleHarness.offer("a", 600)).isEqualTo(500);
  }

  @Test
  void reorderedLimitsKeepTheirBalances() {
    Limit perSecond = Limit.tokenBucket("100/s", 100);
    Limit perDay = Limit.tokenBucket("150/d", 150);
    LimiterHarness harness = LimiterHarness.of(perSecond, perDay);
    harness.offer("a", 100);
    harness.advanceTime(2000);
    harness.changePolicy(perDay, perSecond);

    assertThat(harness.offer("a", 100)).isEqualTo(50);
  }

  @Test
  void temporaryUnlimitedPolicyDoesNotRefill() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("10/h", 10));
    harness.offer("a", 10);
    harness.changePolicy(policyBuilder().unlimited());
    assertThat(harness.offer("a", 100)).isEqualTo(100);
    harness.changePolicy(Limit.tokenBucket("10/h", 10));

    assertThat(harness.offer("a", 1)).isZero();
  }

  @Test
  void deadLettersWaitingEventThatExceedsNewBurst() {
    LimiterHarness harness =
        LimiterHarness.of(Limit.tokenBucket("10/s", 10).withCost(TestEvent.COST));
    harness.offer("a", "10", "8", "2");
    harness.changePolicy(Limit.tokenBucket("10/s", 5).withCost(TestEvent.COST));
    harness.runFor(1000);

    assertThat(harness.getDeadLetterReasons()).containsExactly("too-large");
    assertThat(harness.getReleasedIds()).containsExactly(0L, 2L);
  }

  /** An idle limiter detects a policy change at its next poll. The old rate applies until then. */
  @ParameterizedTest
  @CsvSource({"1, 1", "0, 201"})
  void persistsUnwrittenBalanceWhenRateIsLowered(int otherEventCount, int expectedReleaseCount) {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1000/s", 1000));
    harness.offer("a", 1000);
    harness.changePolicy(Limit.tokenBucket("1000/h", 1000));
    harness.offer("other", otherEventCount);
    harness.runFor(200);
    harness.crashAndRestart(5000);

    assertThat(harness.offer("a", 1000)).isEqualTo(expectedReleaseCount);
  }
}
