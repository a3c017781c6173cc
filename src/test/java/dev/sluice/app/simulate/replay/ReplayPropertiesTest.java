package dev.sluice.app.simulate.replay;

import static dev.sluice.app.simulate.SimulationFixture.createPolicyYaml;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.simulate.SimulationFixture;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.app.simulate.suggest.LimitSuggester;
import dev.sluice.event.Tenant;
import dev.sluice.fuzz.PropertyRunner;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReplayPropertiesTest {
  record Burst(String tenant, long atMs, int count) {}

  private static List<Burst> generateTraffic(PropertyRunner random) {
    return random.nextList(
        1,
        40,
        () ->
            new Burst(
                random.pickOne("a", "b", "c", "d", "e"),
                random.nextLong(0, 30_000),
                random.nextInt(1, 20)));
  }

  private static SimulationFixture createFixture(String settings, List<Burst> traffic) {
    SimulationFixture fixture = new SimulationFixture(settings, 1, 4 << 20);
    traffic.forEach(burst -> fixture.addEvents(burst.count(), burst.tenant(), burst.atMs()));
    return fixture;
  }

  @Test
  void tokenBucketDelaysMatchClosedForm() {
    PropertyRunner.checkProperty(
        100,
        random -> {
          List<Burst> traffic = generateTraffic(random);
          int burst = random.nextInt(1, 9);
          SimulationResult result =
              createFixture(createPolicyYaml("[{rate: 4/s, burst: " + burst + "}]"), traffic)
                  .replayAndClose();

          for (SimulationResult.TenantResult tenantResult : result.tenants()) {
            List<Long> delays = new ArrayList<>();
            long fullAtMs = 0;
            for (long atMs : listArrivalTimes(tenantResult.tenant(), traffic)) {
              fullAtMs = Math.max(fullAtMs, atMs) + 250;
              delays.add(Math.max(0, fullAtMs - burst * 250L - atMs));
            }
            Collections.sort(delays);
            assertThat(tenantResult.stats().passedCount())
                .isEqualTo(Collections.frequency(delays, 0L));
            assertThat(tenantResult.stats().delays().p50Ms())
                .isEqualTo(delays.get((delays.size() - 1) / 2));
            assertThat(tenantResult.stats().delays().maxMs()).isEqualTo(Collections.max(delays));
          }
        });
  }

  private static List<Long> listArrivalTimes(Tenant tenant, List<Burst> traffic) {
    return traffic.stream()
        .filter(burst -> Tenant.of(burst.tenant()).equals(tenant))
        .flatMap(burst -> Collections.nCopies(burst.count(), burst.atMs()).stream())
        .sorted()
        .toList();
  }

  @Test
  void allEventsCompleteAndResultIsIndependentOfThreadCount() {
    PropertyRunner.checkProperty(
        100,
        random -> {
          List<Burst> traffic = generateTraffic(random);
          Algorithm algorithm = random.pickOne(Algorithm.values());
          String excess =
              random.pickOne(
                  "wait-in-place: 0",
                  "max-age: 2s",
                  "max-backlog: 9",
                  "excess: reject",
                  "excess: drop, wait-in-place: 1s");
          try (SimulationFixture fixture =
              createFixture(
                  createPolicyYaml("[{rate: 20/s, algorithm: " + algorithm + "}], " + excess),
                  traffic)) {
            SimulationResult singleThreadResult =
                new ReplayEngine(fixture.trace, fixture.scenario, 1)
                    .replayAllEvents(SimulationFixture.NO_PROGRESS);

            assertThat(singleThreadResult.total().eventCount())
                .isEqualTo(traffic.stream().mapToLong(Burst::count).sum());
            assertThat(singleThreadResult.tenants())
                .allMatch(tenantResult -> tenantResult.stats().getHeldCount() == 0);
            assertThat(
                    new ReplayEngine(fixture.trace, fixture.scenario, 3)
                        .replayAllEvents(SimulationFixture.NO_PROGRESS))
                .isEqualTo(singleThreadResult);
          }
        });
  }

  @Test
  void suggestedRateIsMinimalAndMeetsMaxDelay() {
    PropertyRunner.checkProperty(
        40,
        random -> {
          List<Burst> traffic = generateTraffic(random);
          Algorithm algorithm = random.pickOne(Algorithm.values());
          int seconds = random.nextInt(1, 5);
          long maxDelayMs = seconds * 1000L;
          try (SimulationFixture fixture =
              createFixture(
                  createPolicyYaml("[{rate: 1/s, algorithm: " + algorithm + "}]"), traffic)) {
            Policies suggestedPolicies = suggestPolicies(fixture, maxDelayMs, 5);

            for (SimulationResult.TenantResult tenantResult :
                replayPolicies(fixture, suggestedPolicies).tenants()) {
              assertThat(tenantResult.stats().getRefusedCount()).isZero();
              assertThat(tenantResult.stats().delays().p99Ms()).isLessThan(maxDelayMs);
              BigDecimal amount = tenantResult.policy().limits().getFirst().rate().amount();
              BigDecimal lowerAmount =
                  algorithm.isWindow()
                      ? amount.subtract(BigDecimal.ONE)
                      : amount.multiply(new BigDecimal("0.98")).round(new MathContext(3));
              // A tenant that never waits gets the minimum rate, which has no lower neighbour.
              if (lowerAmount.doubleValue() >= 0.001) {
                Limit lowerLimit =
                    new Limit(
                        algorithm,
                        new Rate(lowerAmount, 1000, false),
                        Math.max(1, lowerAmount.longValue()),
                        Cost.EVENTS);
                SimulationResult lowerLimitResult =
                    replayPolicies(
                        fixture, Policies.of(List.of(Policy.named("default").limits(lowerLimit))));
                assertThat(
                        SimulationFixture.findTenantStats(
                                lowerLimitResult, tenantResult.tenant().toString())
                            .delays()
                            .p99Ms())
                    .isGreaterThanOrEqualTo(maxDelayMs);
              }
            }
          }
        });
  }

  @Test
  void tenantsOnDefaultPolicyMeetMaxDelay() {
    PropertyRunner.checkProperty(
        20,
        random -> {
          List<Burst> traffic = generateTraffic(random);
          int maxNamedTenants = random.nextInt(0, 2);
          try (SimulationFixture fixture =
              createFixture(createPolicyYaml("[{rate: 1/s}]"), traffic)) {
            Policies suggestedPolicies = suggestPolicies(fixture, 2000, maxNamedTenants);

            assertThat(
                    suggestedPolicies.all().stream().flatMap(policy -> policy.tenants().stream()))
                .hasSizeLessThanOrEqualTo(maxNamedTenants);
            assertThat(replayPolicies(fixture, suggestedPolicies).tenants())
                .allMatch(tenantResult -> tenantResult.stats().delays().p99Ms() < 2000);
          }
        });
  }

  /** Returns the suggested policies, parsed back from the generated YAML. */
  private static Policies suggestPolicies(
      SimulationFixture fixture, long maxDelayMs, int maxNamedTenants) {
    LimitSuggester.SuggestionGoal goal =
        new LimitSuggester.SuggestionGoal(
            maxDelayMs,
            LimitSuggester.findTemplateLimit(fixture.scenario.policies()),
            false,
            maxNamedTenants,
            SimulationFixture.LARGEST_RECORD_BYTES);
    Configuration config =
        SimulationFixture.loadConfiguration(
            LimitSuggester.suggestLimits(
                    fixture.trace,
                    goal,
                    fixture.scenario,
                    fixture.config,
                    SimulationFixture.NO_PROGRESS)
                .yaml());
    return PolicyParser.parse(config.policies(), SimulationFixture.LARGEST_RECORD_BYTES);
  }

  private static SimulationResult replayPolicies(SimulationFixture fixture, Policies policies) {
    return ReplayEngine.replayScenario(
        fixture.trace,
        SimulationScenario.createUncapped("test", policies, List.of()),
        SimulationFixture.NO_PROGRESS);
  }
}
