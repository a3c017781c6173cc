package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import org.junit.jupiter.api.Test;

/** Tests policy selection by the plan that an event carries. */
class PlansTest {
  private final LimiterHarness harness =
      new LimiterHarness(
          Policies.of(
              Policy.named("listed").tenants("vip-*").limits(Limit.tokenBucket("5/s", 5)),
              Policy.named("gold").plans("gold").limits(Limit.tokenBucket("100/s", 100)),
              policyBuilder().limits(Limit.tokenBucket("10/s", 10))),
          1000);

  @Test
  void matchesPatternBeforePlanAndPlanBeforeDefault() {
    harness.plan = "gold";
    assertThat(harness.offer("a", 200)).isEqualTo(100);
    assertThat(harness.offer("vip-1", 200)).isEqualTo(5);
    harness.plan = "Gold";
    assertThat(harness.offer("b", 200)).isEqualTo(10);
  }

  @Test
  void newPlanAppliesToWaitingEventsAndSurvivesCrash() {
    harness.offer("a", 1000);
    harness.plan = "gold";
    assertThat(harness.offer("a", 1)).as("releases immediately after the plan change").isZero();
    assertThat(harness.runFor(1000)).isEqualTo(100);
    harness.crashAndRestart(0);
    harness.runFor(2000);
    assertThat(harness.runFor(1000)).isEqualTo(100);
    assertThat(harness.getTenantReport("a").plan()).isEqualTo("gold");
  }

  @Test
  void alternatingPlansAddsNoTokens() {
    for (int i = 0; i < 200; i++) {
      harness.plan = i % 2 == 0 ? "free" : "gold";
      harness.offer("a", 1);
    }
    assertThat(harness.getReleasedIds()).hasSize(10);
  }

  @Test
  void exhaustedQuotaStaysExhaustedAfterPlanRoundTrip() {
    harness.policies =
        Policies.of(
            Policy.named("trial").plans("trial").limits(Limit.fixedWindow("20/d")),
            policyBuilder().limits(Limit.tokenBucket("10/s", 10)));
    harness.plan = "trial";
    harness.offer("a", 20);
    harness.plan = "free";
    harness.offer("a", 1);
    harness.runFor(20_000, 10);
    harness.plan = "trial";
    assertThat(harness.offer("a", 20)).isZero();
  }

  @Test
  void eventWithoutPlanChangesPolicyOnlyWhenFullyReplenished() {
    harness.plan = "gold";
    harness.offer("a", 1);
    harness.plan = null;
    assertThat(harness.offer("a", 99)).isEqualTo(99);
    harness.advanceTime(1000);
    assertThat(harness.offer("a", 99)).isEqualTo(10);
  }

  @Test
  void ignoresPlanOfRedrivenEvent() {
    harness.plan = "gold";
    harness.offer("a", 1);
    harness.plan = "free";
    harness.redriving = true;
    assertThat(harness.offer("a", 99)).isEqualTo(99);
  }
}
