package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.CapHarness;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policies;
import dev.sluice.report.Count;
import dev.sluice.report.TenantReport;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Tests per-subkey limits. {@link TestEvent} derives an event's subkey from its input partition.
 */
class SubkeysTest {
  private static final Limit SUBKEY_LIMIT = Limit.tokenBucket("10/s", 10).per("3");
  private static final Limit HIGH_TENANT_LIMIT = Limit.tokenBucket("1000/s", 1000);

  private static int offerToSubkey(LimiterHarness harness, int subkey, int eventCount) {
    int releasedBefore = harness.history.releases.size();
    IntStream.range(0, eventCount).forEach(_ -> harness.send("a", subkey, harness.wallMs, "1", 8));
    harness.pollRecords();
    harness.commit();
    return harness.history.releases.size() - releasedBefore;
  }

  private static List<EventHistory.ReleasedEvent> getSubkeyReleases(
      LimiterHarness harness, int subkey) {
    return harness.history.releases.stream()
        .filter(release -> release.partition() == subkey)
        .toList();
  }

  private static void drainAndAssertOrderedDelivery(LimiterHarness harness) {
    harness.runFor(130_000, 10);
    GuaranteeAssertions.assertExactlyOnce(harness.history);
    GuaranteeAssertions.assertOrder(harness.history);
    assertThat(harness.isEmpty()).isTrue();
  }

  @Test
  void subkeyBacklogDoesNotDelayOtherSubkeys() {
    LimiterHarness harness = LimiterHarness.of(HIGH_TENANT_LIMIT, SUBKEY_LIMIT);
    assertThat(offerToSubkey(harness, 0, 500)).isEqualTo(10);
    harness.runFor(1000);
    assertThat(offerToSubkey(harness, 1, 10)).isEqualTo(10);
    assertThat(harness.countRetried()).isEqualTo(480);
    assertThat(harness.excessDetails.get(499L).cause())
        .isEqualTo("token-bucket 10/s per 3;default");
    TenantReport report = harness.getTenantReport("a");
    assertThat(report.subkeys().largest()).containsExactly(new TenantReport.Subkey("0", 480));
    assertThat(
            List.of(
                report.waitingEvents(),
                report.drainMs(),
                harness.limiter.getStats().waitingTenants()))
        .containsExactly(480L, 48_000L, 1L);
    harness.crashAndRestart(0);
    drainAndAssertOrderedDelivery(harness);
    GuaranteeAssertions.assertRateBound(
        harness.history, getSubkeyReleases(harness, 0), SUBKEY_LIMIT);
    assertThat(
            GuaranteeAssertions.assertProgress(
                harness.history, getSubkeyReleases(harness, 0), SUBKEY_LIMIT))
        .isGreaterThan(45_000);
  }

  @Test
  void subkeysShareTenantLimitRoundRobin() {
    Limit tenantLimit = Limit.leakyBucket("12/s");
    LimiterHarness harness = LimiterHarness.of(tenantLimit, SUBKEY_LIMIT);
    offerToSubkey(harness, 0, 300);
    offerToSubkey(harness, 1, 300);
    harness.runFor(10_000);
    assertThat(getSubkeyReleases(harness, 0).size()).isBetween(59, 62);
    assertThat(getSubkeyReleases(harness, 1).size()).isBetween(59, 62);
    offerToSubkey(harness, 2, 1);
    harness.runFor(260);
    assertThat(getSubkeyReleases(harness, 2)).hasSize(1);
    drainAndAssertOrderedDelivery(harness);
    GuaranteeAssertions.assertRateBound(harness.history, "a", tenantLimit);
  }

  @Test
  void subkeyRejectionsAreNotChargedToTenant() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder()
                .excess(Excess.REJECT)
                .limits(Limit.tokenBucket("25/s", 25), SUBKEY_LIMIT));
    assertThat(
            List.of(
                offerToSubkey(harness, 0, 100),
                offerToSubkey(harness, 1, 100),
                offerToSubkey(harness, 2, 100)))
        .containsExactly(10, 10, 5);
    assertThat(harness.getDeadLetterReasons()).hasSize(275);
    assertThat(harness.throttleDetails.get(299L).limit()).hasToString("token-bucket 25/s");
  }

  @Test
  void addingSubkeyLimitSplitsExistingBacklog() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/s", 1));
    offerToSubkey(harness, 0, 200);
    offerToSubkey(harness, 1, 5);
    harness.changePolicy(HIGH_TENANT_LIMIT, SUBKEY_LIMIT);
    offerToSubkey(harness, 1, 2);
    harness.runFor(200);
    assertThat(getSubkeyReleases(harness, 1)).hasSize(7);
    assertThat(getSubkeyReleases(harness, 0).size()).isBetween(11, 13);
    drainAndAssertOrderedDelivery(harness);
  }

  @Test
  void removingSubkeyLimitQueuesNewEventsBehindAllSubkeys() {
    LimiterHarness harness = LimiterHarness.of(HIGH_TENANT_LIMIT, SUBKEY_LIMIT);
    offerToSubkey(harness, 0, 50);
    offerToSubkey(harness, 1, 50);
    harness.inputLagging = true;
    offerToSubkey(harness, 1, 50);
    harness.changePolicy(HIGH_TENANT_LIMIT);
    offerToSubkey(harness, 0, 1);
    harness.runFor(1000);
    harness.inputLagging = false;
    drainAndAssertOrderedDelivery(harness);
    assertThat(harness.getReleasedIds()).endsWith(150L);
  }

  @Test
  void pausePurgeAndMaxBacklogApplyAcrossSubkeys() {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().maxBacklog(MaxBacklog.ofEvents(30)).limits(SUBKEY_LIMIT));
    harness.setControls(Set.of("a"), Map.of());
    assertThat(offerToSubkey(harness, 0, 20) + offerToSubkey(harness, 1, 20) + harness.runFor(5000))
        .isZero();
    harness.issueCommand(Controls.Action.PURGE, "a");
    harness.runFor(500);
    assertThat(harness.getDeadLetterReasons()).filteredOn("backlog-full"::equals).hasSize(10);
    assertThat(harness.getDeadLetterReasons()).filteredOn("purged"::equals).hasSize(30);
    harness.setControls(Set.of(), Map.of());
    assertThat(offerToSubkey(harness, 1, 1)).isOne();
  }

  @Test
  void keepsTenantAndSubkeyBalancesWithCacheSizeOne() {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(
                policyBuilder()
                    .excess(Excess.DROP)
                    .limits(Limit.tokenBucket("1/h", 5), Limit.tokenBucket("1/h", 2).per("3"))),
            1);
    IntStream.range(0, 30).forEach(i -> offerToSubkey(harness, i % 3, 1));
    assertThat(harness.getReleasedIds()).containsExactly(0L, 1L, 2L, 3L, 4L);
  }

  @Test
  void shadowSubkeyLimitOnlyCountsAndKeepsTenantOrder() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().shadowLimits(SUBKEY_LIMIT).limits(Limit.tokenBucket("20/s", 20)));
    assertThat(offerToSubkey(harness, 0, 25) + offerToSubkey(harness, 1, 5)).isEqualTo(20);
    harness.runFor(1000);
    assertThat(harness.getReleasedIds()).hasSize(30).isSorted();
    assertThat(harness.limiter.getCounts().total(Count.WOULD_WAIT)).isEqualTo(10);
    assertThat(harness.limiter.getCounts().total(Count.WOULD_RETRY)).isEqualTo(5);
  }

  @Test
  void tenantGetsOneCapShareRegardlessOfSubkeyCount() {
    CapHarness partitions =
        new CapHarness(
            2,
            CapHarness.createCap("100/s", 100),
            policyBuilder().limits(Limit.tokenBucket("40/s", 40).per("3")));
    LimiterHarness harness = partitions.harnesses.get(1);
    IntStream.range(0, 3000).forEach(i -> harness.send("many", i % 3, harness.wallMs, "1", 8));
    partitions.sendBurst("one", 1, 1000);
    partitions.runFor(13_000);
    assertThat(partitions.measureRate("one", 3000, 13_000)).isBetween(39.0, 43.0);
    assertThat(partitions.measureRate("many", 3000, 13_000)).isBetween(56.0, 61.0);
  }

  @Test
  void tenantWithTooManySubkeysLosesNoEventsAndLeavesHeapForOthers() {
    LimiterHarness harness =
        LimiterHarness.of(Limit.tokenBucket("100/s", 100), SUBKEY_LIMIT.per("2000"));
    harness.maxPinnedHeapBytes = 200_000;
    IntStream.range(0, 6000).forEach(i -> harness.send("a", i % 2000, harness.wallMs, "1", 8));
    IntStream.range(0, 30).forEach(_ -> harness.send("b", 0, harness.wallMs, "1", 8));
    harness.pollRecords();
    harness.commit();
    assertThat(harness.limiter.getBacklogHeapBytes()).isLessThan(220_000);

    harness.runFor(2100);
    assertThat(harness.history.getReleases("b")).hasSize(30);
    assertThat(harness.history.getReleases("a")).hasSizeBetween(305, 310);
    drainAndAssertOrderedDelivery(harness);
    assertThat(harness.getDeadLetterReasons()).isEmpty();
  }
}
