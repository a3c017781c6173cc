package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.Hold;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests pauses, overrides, purges, redrives and pause-on-dead-letter. */
class TenantControlsTest {
  private static final Limit TEN_PER_SECOND = Limit.tokenBucket("10/s", 10);

  @Test
  void pauseHoldsOneTenantAcrossCrashAndPreservesOrder() {
    LimiterHarness harness = LimiterHarness.of(TEN_PER_SECOND);
    harness.offer("a", 30);
    harness.setControls(Set.of("a"), Map.of());
    assertThat(harness.offer("a", 5) + harness.runFor(3000)).isZero();
    assertThat(harness.offer("b", 5)).isEqualTo(5);
    harness.crashAndRestart(0);
    assertThat(harness.runFor(10_000)).isZero();

    harness.setControls(Set.of(), Map.of());
    assertThat(harness.runFor(250))
        .as("releases after the resume, limited to one burst")
        .isBetween(10, 12);
    harness.runFor(3000);
    GuaranteeAssertions.assertRateBound(harness.history, "a", TEN_PER_SECOND);
    GuaranteeAssertions.assertExactlyOnce(harness.history);
    GuaranteeAssertions.assertOrder(harness.history);
  }

  @Test
  void pausesUnlimitedTenant() {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().unlimited());
    harness.setControls(Set.of("a"), Map.of());
    assertThat(harness.offer("a", 500) + harness.runFor(1000)).isZero();
    harness.setControls(Set.of(), Map.of());
    assertThat(harness.runFor(250)).isEqualTo(500);
  }

  @ParameterizedTest
  @EnumSource(Excess.class)
  void doesNotTreatEventsHeldByPauseAsExcess(Excess excess) {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().excess(excess).limits(TEN_PER_SECOND));
    harness.setControls(Set.of("a"), Map.of());
    for (int i = 0; i < 100; i++) {
      harness.offer("a", 1);
      harness.runFor(200);
    }
    harness.setControls(Set.of(), Map.of());
    assertThat(harness.runFor(11_000)).isEqualTo(100);
    assertThat(harness.countRetried()).isZero();
  }

  @Test
  void overrideAppliesToWaitingEventsAndKeepsDailyQuota() {
    LimiterHarness harness = LimiterHarness.of(TEN_PER_SECOND, Limit.fixedWindow("300/d"));
    harness.offer("a", 1000);
    harness.offer("b", 20);
    harness.setControls(Set.of(), Map.of("a", Limit.tokenBucket("100/s", 100)));
    assertThat(harness.runFor(1000)).isEqualTo(100 + 10);
    harness.setControls(Set.of(), Map.of());
    assertThat(harness.runFor(1200)).isBetween(12, 32);
    harness.setControls(Set.of(), Map.of("a", Limit.tokenBucket("1000/s", 1000)));
    harness.runFor(5000);
    assertThat(harness.history.getReleases("a")).hasSize(300);
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void exhaustedQuotaStaysExhaustedAfterOverrideEnds(Algorithm algorithm) {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder()
                .excess(Excess.REJECT)
                .limits(new Limit(algorithm, Rate.parse("20/d"), 20, Cost.EVENTS)));
    harness.offer("a", 30);
    harness.setControls(Set.of(), Map.of("a", TEN_PER_SECOND));
    harness.runFor(10_000, 10);
    assertThat(harness.offer("a", 1)).isEqualTo(1);
    harness.setControls(Set.of(), Map.of("a", Limit.tokenBucket("5/s", 5)));
    harness.runFor(10_000, 10);
    harness.crashAndRestart(0);
    harness.setControls(Set.of(), Map.of());
    assertThat(harness.offer("a", 30) + harness.runFor(2000)).isZero();
    assertThat(harness.getTenantReport("a").waitingEvents()).isZero();
  }

  @Test
  void overrideUnblocksTenant() {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().blocked());
    harness.setControls(Set.of(), Map.of("a", TEN_PER_SECOND));
    assertThat(harness.offer("a", 12)).isEqualTo(10);
    assertThat(harness.offer("b", 1)).isZero();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 1000})
  void idleLimiterAppliesOverrideFromItsTimestamp(int maxIdleTenants) {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(policyBuilder().excess(Excess.REJECT).limits(Limit.tokenBucket("1/h", 50))),
            maxIdleTenants);
    harness.offer("a", 50);
    harness.offer("b", 50);
    harness.advanceTime(60_000);
    harness.setControls(Set.of(), Map.of("a", Limit.tokenBucket("10/s", 50)));
    harness.advanceTime(2000);
    assertThat(harness.getTenantReport("a").limits().getFirst().balance()).isEqualTo(20);
    assertThat(harness.offer("a", 50)).isEqualTo(20);
  }

  @Test
  void purgeDeadLettersWaitingEventsButNoLaterEvents() {
    LimiterHarness harness = LimiterHarness.of(TEN_PER_SECOND);
    harness.offer("a", 100);
    harness.offer("b", 12);
    harness.issueCommand(Controls.Action.PURGE, "a");
    long laterEventId = harness.send("a", 0, harness.wallMs, "1", 8);
    harness.pollRecords();
    harness.commit();
    assertThat(harness.getTenantReport("a").heldBy()).isEqualTo(Hold.PURGE);
    harness.crashAndRestart(0);
    harness.runFor(3000);

    assertThat(harness.getDeadLetterReasons()).hasSize(90).containsOnly("purged");
    assertThat(harness.getReleasedIds()).hasSize(10 + 12 + 1).contains(laterEventId);
    GuaranteeAssertions.assertExactlyOnce(harness.history);
  }

  @Test
  void executesCommandOnceAcrossAbortedTransaction() {
    LimiterHarness harness = LimiterHarness.of(TEN_PER_SECOND);
    harness.setControls(Set.of("a"), Map.of());
    harness.offer("a", 5);
    harness.issueCommand(Controls.Action.PURGE, "a");
    harness.commitsWithheld = true;
    harness.runFor(300);
    harness.commitsWithheld = false;
    harness.crashAndRestart(0);
    harness.runFor(1000);
    harness.offer("a", 3);
    harness.crashAndRestart(0);
    harness.runFor(2000);

    assertThat(harness.getDeadLetterReasons()).hasSize(5);
    assertThat(harness.getTenantReport("a").waitingEvents()).isEqualTo(3);
  }

  @Test
  void purgedEventsDoNotCountTowardWaitInPlace() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder()
                .excess(Excess.REJECT)
                .waitInPlace(WaitInPlace.ofEvents(100))
                .limits(TEN_PER_SECOND));
    harness.offer("a", 110);
    harness.issueCommand(Controls.Action.PURGE, "a");
    harness.runFor(300);
    harness.offer("a", 50);
    assertThat(harness.getDeadLetterReasons()).containsOnly("purged");
  }

  private static LimiterHarness createPauseOnDeadLetterHarness(int maxIdleTenants) {
    return new LimiterHarness(
        Policies.of(
            policyBuilder().pauseOnDeadLetter().limits(TEN_PER_SECOND.withCost(TestEvent.COST))),
        maxIdleTenants);
  }

  @Test
  void deadLetterPausesTenantUntilResumed() {
    LimiterHarness harness = createPauseOnDeadLetterHarness(1000);
    assertThat(harness.offer("a", "1", "abc", "1")).isEqualTo(1);
    harness.crashAndRestart(0);
    assertThat(harness.runFor(5000)).isZero();
    assertThat(harness.getTenantReport("a").heldBy()).isEqualTo(Hold.DEAD_LETTER);
    assertThat(harness.getTenantReport("a").pausedAfter()).isEqualTo("bad-cost");

    harness.issueCommand(Controls.Action.RESUME, "a");
    assertThat(harness.runFor(300)).isEqualTo(1);
    assertThat(harness.offer("a", "abc", "1") + harness.runFor(1000))
        .as("releases after a second dead letter, to which the earlier resume does not apply")
        .isZero();
  }

  @Test
  void keepsPausedTenantsWithoutBacklogUntilResumeAll() {
    LimiterHarness harness = createPauseOnDeadLetterHarness(2);
    IntStream.range(0, 50).forEach(i -> harness.offer("t" + i, "abc"));
    harness.crashAndRestart(86_400_000);
    harness.runFor(20_000, 10);
    PartitionReport report = harness.runQuery(Question.heaviest(100));
    assertThat(report.pausedTenants()).isEqualTo(50);
    assertThat(report.tenants())
        .hasSize(50)
        .allMatch(tenant -> tenant.heldBy() == Hold.DEAD_LETTER);
    assertThat(harness.offer("t7", 1)).isZero();

    harness.issueCommand(Controls.Action.RESUME, null);
    assertThat(harness.runFor(20_000, 10)).isEqualTo(1);
    assertThat(harness.runQuery(Question.heaviest(0)).pausedTenants()).isZero();
    assertThat(harness.isEmpty()).isTrue();
    assertThat(harness.getTickDelayMs()).isEqualTo(PartitionLimiter.NO_TICK);
  }

  @Test
  void deadLetterFromAnotherLimiterPausesTenant() {
    LimiterHarness harness = createPauseOnDeadLetterHarness(1000);
    harness.limiter.recordRemoteRejection(Tenant.of("a"), null, Reason.TOO_LARGE);
    assertThat(harness.offer("a", 1)).isZero();
  }

  @Test
  void redrivenEventsNeitherAreNorCauseExcess() {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().excess(Excess.DROP).limits(TEN_PER_SECOND));
    harness.redriving = true;
    harness.offer("a", 50);
    harness.redriving = false;
    harness.offer("a", 10);
    harness.runFor(6000);
    assertThat(harness.getReleasedIds()).hasSize(60);
    GuaranteeAssertions.assertRateBound(harness.history, "a", TEN_PER_SECOND);
  }
}
