package dev.sluice.app.simulate.suggest;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.simulate.replay.ReplayEngine;
import dev.sluice.app.simulate.replay.SimulationScenario;
import dev.sluice.app.simulate.replay.TraceEvent;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.metering.CostCalculator;
import dev.sluice.internal.meter.Meter;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.util.ArrayList;
import java.util.List;

/** Finds the lowest limits that keep every tenant's p99 delay below a target. */
public final class LimitSuggester {
  /**
   * The parameters of the search.
   *
   * @param template the limit whose rate is varied
   * @param keepsBurst whether the template's burst is fixed, instead of derived from the rate
   * @param maxNamedTenants how many tenants may get their own limit. The others use the default
   *     policy
   */
  public record SuggestionGoal(
      long maxDelayMs,
      Limit template,
      boolean keepsBurst,
      int maxNamedTenants,
      long largestRecordBytes) {}

  /** A complete configuration as YAML, and the result of replaying the trace under its policies. */
  public record Suggestion(String yaml, SimulationResult result) {}

  private final Trace trace;
  private final SuggestionGoal goal;
  private final long[] eventCountsByTenant;
  private long maxEventCost = 1;

  private LimitSuggester(Trace trace, SuggestionGoal goal) {
    this.trace = trace;
    this.goal = goal;
    eventCountsByTenant = new long[trace.getTenantIdCount()];
  }

  /**
   * Returns the default policy's first limit, or a token bucket that counts events if it has none.
   */
  public static Limit findTemplateLimit(Policies policies) {
    return policies.all().stream()
        .filter(Policy::isDefault)
        .flatMap(Policy::streamAllLimits)
        .findFirst()
        .orElseGet(() -> Limit.tokenBucket("1/s", 1));
  }

  /** Returns whether {@code limit} is a token bucket whose burst differs from the default. */
  public static boolean hasExplicitBurst(Limit limit, long largestRecordBytes) {
    return limit.algorithm() == Algorithm.TOKEN_BUCKET
        && limit.burst() != Limit.getDefaultBurst(limit.rate(), limit.cost(), largestRecordBytes);
  }

  public static Suggestion suggestLimits(
      Trace trace,
      SuggestionGoal goal,
      SimulationScenario baseline,
      Configuration config,
      ProgressListener progress) {
    return new LimitSuggester(trace, goal)
        .searchLimits(describeOmittedSettings(baseline, config), config, progress);
  }

  private static List<String> describeOmittedSettings(
      SimulationScenario baseline, Configuration config) {
    List<String> notes = new ArrayList<>();
    List<Policy> policies = baseline.policies().all();
    Policy first = policies.getFirst();
    if (policies.size() > 1
        || first.streamAllLimits().count() > 1
        || first.excess() != Excess.RETRY
        || !first.maxBacklog().equals(MaxBacklog.NONE)
        || first.maxAgeMs() != Long.MAX_VALUE) {
      notes.add(
          "The suggestion replaces the policies. It keeps only the algorithm, period, cost and `per` of the default policy's first limit, and queues all excess events.");
    }
    if (config.downstream().protection().isPresent()) {
      notes.add("The suggestion omits `downstream`. A cap or a breaker adds to these delays.");
    }
    return notes;
  }

  private Suggestion searchLimits(
      List<String> notes, Configuration config, ProgressListener progress) {
    trace.forEachRow(this::scanRow);
    RateGrid grid =
        new RateGrid(
            goal.template(),
            goal.keepsBurst() ? goal.template().burst() : 0,
            maxEventCost,
            goal.largestRecordBytes());
    int[] gridIndexes =
        new RateBinarySearch(trace, grid, goal.maxDelayMs(), eventCountsByTenant)
            .findLowestRateIndexes(progress);
    while (true) {
      PolicyTierAssignment tiers =
          PolicyTierAssignment.of(trace, gridIndexes, goal.maxNamedTenants());
      CanonicalPolicyYaml policyYaml = SuggestionYamlWriter.writePolicies(tiers, grid);
      SimulationResult result =
          ReplayEngine.replayScenario(
              trace,
              SimulationScenario.createUncapped(
                  "the suggestion",
                  PolicyParser.parse(policyYaml, goal.largestRecordBytes()),
                  notes),
              progress);
      if (!raiseRatesOfTenantsMissingTarget(result, tiers, gridIndexes, grid)) {
        return new Suggestion(
            SuggestionYamlWriter.writeConfiguration(policyYaml, config, goal.maxDelayMs()), result);
      }
    }
  }

  private void scanRow(long[] row) {
    eventCountsByTenant[TraceRowLayout.getTenantId(row)]++;
    TraceEvent event = new TraceEvent(trace.layout, row, null);
    maxEventCost =
        Math.max(
            maxEventCost,
            Math.min(Meter.MAX_AMOUNT, CostCalculator.computeCost(event, goal.template().cost())));
  }

  /**
   * Raises the rate of each tenant that misses the delay target by one grid step, and returns
   * whether any did. This is needed because delay is not strictly monotonic in the rate, for
   * example when a window boundary moves.
   */
  private boolean raiseRatesOfTenantsMissingTarget(
      SimulationResult result, PolicyTierAssignment tiers, int[] gridIndexes, RateGrid grid) {
    boolean hasRaised = false;
    for (SimulationResult.TenantResult tenantResult : result.tenants()) {
      Tenant tenant = tenantResult.tenant();
      if (tenant == null
          || RateBinarySearch.meetsDelayTarget(tenantResult.stats(), goal.maxDelayMs())) {
        continue;
      }
      int tenantId = trace.resolveTenantId(tenant.bytes());
      gridIndexes[tenantId] = Math.max(gridIndexes[tenantId], tiers.defaultGridIndex()) + 1;
      if (gridIndexes[tenantId] > grid.getMaxIndex()) {
        throw new ConfigurationException(
            "no rate keeps tenant \"%s\" under %s. Its events need a larger burst, or another algorithm"
                .formatted(tenant.toEscapedName(), UnitParser.formatMillis(goal.maxDelayMs())));
      }
      hasRaised = true;
    }
    return hasRaised;
  }
}
