package dev.sluice.internal.engine;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.limit.Limit;
import dev.sluice.report.Hold;
import dev.sluice.report.TenantReport;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Tests which limit a tenant report marks as binding. */
class BindingLimitTest {
  private static final Limit TENANT_LIMIT = Limit.tokenBucket("100/s", 100);

  private static List<String> getBindingLimits(TenantReport report) {
    return report.limits().stream()
        .filter(TenantReport.Balance::binds)
        .map(TenantReport.Balance::limit)
        .toList();
  }

  @Test
  void fullBucketOfIdleTenantDoesNotBind() {
    TenantReport report = LimiterHarness.of(TENANT_LIMIT).getTenantReport("a");

    assertThat(report.limits())
        .singleElement()
        .extracting(TenantReport.Balance::balance)
        .isEqualTo(100L);
    assertThat(getBindingLimits(report)).isEmpty();
  }

  @Test
  void fullBucketOfPausedTenantDoesNotBind() {
    LimiterHarness harness = LimiterHarness.of(TENANT_LIMIT);
    harness.setControls(Set.of("a"), Map.of());
    harness.offer("a", 500);
    harness.runFor(1000);
    TenantReport report = harness.getTenantReport("a");

    assertThat(report.heldBy()).isEqualTo(Hold.PAUSE);
    assertThat(getBindingLimits(report)).isEmpty();
  }

  @Test
  void tenantLimitDoesNotBindWhileSubkeyLimitHolds() {
    LimiterHarness harness = LimiterHarness.of(TENANT_LIMIT, Limit.tokenBucket("1/s", 1).per("2"));
    harness.offer("a", 500);
    harness.runFor(1500);
    TenantReport report = harness.getTenantReport("a");

    assertThat(report.heldBy()).isEqualTo(Hold.LIMIT);
    assertThat(getBindingLimits(report)).isEmpty();
  }

  @Test
  void tenantLimitBindsWhileItHoldsSubkeyQueues() {
    LimiterHarness harness =
        LimiterHarness.of(TENANT_LIMIT, Limit.tokenBucket("1000/s", 1000).per("2"));
    harness.offer("a", 500);
    harness.runFor(1500);

    assertThat(getBindingLimits(harness.getTenantReport("a")))
        .containsExactly(TENANT_LIMIT.toString());
  }

  @Test
  void tenantLimitDoesNotBindWhileCapHolds() {
    CapHarness capHarness =
        new CapHarness(1, CapHarness.createCap("10/s", 10), policyBuilder().limits(TENANT_LIMIT));
    capHarness.sendBurst("a", 0, 500);
    capHarness.runFor(3000);
    TenantReport report = capHarness.harnesses.getFirst().getTenantReport("a");

    assertThat(report.heldBy()).isEqualTo(Hold.CAP);
    assertThat(getBindingLimits(report)).isEmpty();
  }

  @Test
  void leakyBucketWithBacklogBindsBetweenTicks() {
    Limit limit = Limit.leakyBucket("1000/s");
    LimiterHarness harness = LimiterHarness.of(limit);
    harness.offer("a", 5000);
    harness.runFor(500);
    harness.advanceTime(5);

    assertThat(getBindingLimits(harness.getTenantReport("a"))).containsExactly(limit.toString());
  }
}
