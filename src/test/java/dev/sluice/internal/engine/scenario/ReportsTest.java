package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.internal.engine.stats.HeavyHitterTracker;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import dev.sluice.report.Hold;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests tenant reports, heavy-hitter tracking and event counters. */
class ReportsTest {
  static Stream<Limit> createLimits() {
    return Stream.of(
        Limit.tokenBucket("10/s", 30),
        Limit.leakyBucket("10/s"),
        Limit.fixedWindow("100/10s"),
        Limit.slidingWindow("100/10s"),
        Limit.slidingLog("100/10s"),
        Limit.tokenBucket("90B/s", 100),
        Limit.tokenBucket("30/s", 30).withCost(TestEvent.COST));
  }

  @ParameterizedTest
  @MethodSource("createLimits")
  void backlogDrainsInReportedTime(Limit limit) {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1000/s", 1000), limit);
    harness.offer("a", Collections.nCopies(450, "3").toArray(String[]::new));
    harness.runFor(3000);
    TenantReport report = harness.getTenantReport("a");

    assertThat(report.heldBy()).isEqualTo(Hold.LIMIT);
    assertThat(report.oldestAgeMs()).isEqualTo(3000);
    assertThat(report.limits())
        .filteredOn(TenantReport.Balance::binds)
        .singleElement()
        .extracting(TenantReport.Balance::limit)
        .isEqualTo(limit.toString());
    harness.runFor(60_000);
    assertThat(harness.getReleaseTimes()).hasSize(450);
    assertThat(harness.getReleaseTimes().get(449) - 3000)
        .isCloseTo(report.drainMs(), Offset.offset(100L));
  }

  @Test
  void findsHeavyHitterAmongManyTenantsInBoundedMemory() {
    LimiterHarness harness = LimiterHarness.of(policyBuilder().unlimited());
    for (int i = 0; i < 240_000; i++) {
      // The flooding tenant starts after the heavy-hitter table is full, and sends 2% of the
      // events.
      String tenant = i > 40_000 && i % 50 == 0 ? "flood" : "t" + i;
      harness.limiter.offer(Tenant.of(tenant), TestEvent.of(i, tenant, 0, harness.wallMs, null, 0));
      if (i % 10 == 0) {
        harness.runStep(1);
      }
    }
    List<TenantReport> tenantReports = harness.runQuery(Question.heaviest(1000)).tenants();
    assertThat(tenantReports).hasSizeLessThanOrEqualTo(HeavyHitterTracker.CAPACITY);
    assertThat(tenantReports.getFirst().name()).isEqualTo("flood");
    assertThat(tenantReports.getFirst().rates().offered()).isCloseTo(200, Offset.offset(1.0));
    assertThat(harness.runQuery(new Question(null, "FLO", 5)).tenants())
        .extracting(TenantReport::name)
        .containsExactly("flood");
  }

  @Test
  void reportsRateOfTenantEvictedBetweenEvents() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("100/s", 100));
    for (int i = 0; i < 60; i++) {
      harness.offer("a", 1);
      harness.runFor(500, 10);
    }
    assertThat(harness.getTenantReport("a").rates()).isEqualTo(new TenantReport.Rates(2, 2, 0, 0));
    harness.runFor(11_000, 10);
    assertThat(harness.getTenantReport("a").rates().offered()).isZero();
  }

  @Test
  void queryNeedsNoFlushAndConsumesNoTokens() {
    LimiterHarness harness =
        new LimiterHarness(Policies.of(policyBuilder().limits(Limit.tokenBucket("10/h", 10))), 1);
    harness.offer("stored", 4);
    harness.offer("other", 1);
    assertThat(harness.getTenantReport("stored").limits())
        .containsExactly(new TenantReport.Balance("token-bucket 10/h", 6, 10, true));
    assertThat(harness.getTenantReport("unknown").limits().getFirst().balance()).isEqualTo(10);
    assertThat(harness.limiter.needsFlush()).isFalse();
    assertThat(harness.offer("stored", 10)).isEqualTo(6);
  }

  @Test
  void countsEachEventOnceByOutcome() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().maxAge(Duration.ofMillis(2050)).limits(Limit.tokenBucket("10/s", 10)));
    harness.offer("a", 50);
    harness.runFor(3000);
    Counts counts = harness.limiter.getCounts();
    assertThat(
            Stream.of(
                    Count.OFFERED, Count.PASSED, Count.DELAYED, Count.DEAD_LETTERED, Count.RETRIED)
                .map(counts.of("default")::get))
        .containsExactly(50L, 10L, 20L, 20L, 30L);
    assertThat(counts.deadLetters(Reason.EXPIRED)).isEqualTo(20);
    assertThat(counts.delaySumMs()).isEqualTo(21_000);
    assertThat(counts.delays()).startsWith(0, 0, 1, 1, 3, 5, 10, 0);
  }
}
