package dev.sluice.app.simulate.suggest;

import dev.sluice.app.simulate.replay.ReplayEngine;
import dev.sluice.app.simulate.replay.SimulationScenario;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.TenantAccumulator;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.event.Reason;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds, for each tenant, the lowest {@link RateGrid} index at which its p99 delay is below the
 * target. Tenants do not affect each other, so one replay halves every tenant's search interval:
 * each tenant is assigned the plan of its own candidate index.
 */
final class RateBinarySearch {
  private final Trace trace;
  private final RateGrid grid;
  private final long maxDelayMs;
  private final long[] eventCountsByTenant;

  RateBinarySearch(Trace trace, RateGrid grid, long maxDelayMs, long[] eventCountsByTenant) {
    this.trace = trace;
    this.grid = grid;
    this.maxDelayMs = maxDelayMs;
    this.eventCountsByTenant = eventCountsByTenant;
  }

  /**
   * Returns the grid indexes by tenant ID. A tenant that misses the target at every index gets the
   * maximum index.
   */
  int[] findLowestRateIndexes(ProgressListener progress) {
    int[] low = new int[eventCountsByTenant.length];
    int[] high = new int[eventCountsByTenant.length];
    Arrays.fill(high, Trace.NO_TENANT_ID + 1, high.length, grid.getMaxIndex());
    int roundCount = Integer.SIZE - Integer.numberOfLeadingZeros(grid.getMaxIndex());
    for (int round = 1; round <= roundCount; round++) {
      @Nullable String[] plansByTenant = new String[eventCountsByTenant.length];
      Map<Integer, String> plansByGridIndex = new HashMap<>();
      for (int tenantId = 0; tenantId < plansByTenant.length; tenantId++) {
        if (low[tenantId] < high[tenantId]) {
          plansByTenant[tenantId] =
              plansByGridIndex.computeIfAbsent(
                  (low[tenantId] + high[tenantId]) / 2, String::valueOf);
        }
      }
      IntPredicate meetsTarget =
          evaluateCandidates(
              plansByTenant,
              plansByGridIndex,
              "Searching, round " + round + " of " + roundCount,
              progress);
      for (int tenantId = 0; tenantId < plansByTenant.length; tenantId++) {
        int gridIndex = (low[tenantId] + high[tenantId]) / 2;
        if (meetsTarget.test(tenantId)) {
          high[tenantId] = gridIndex;
        } else {
          low[tenantId] = Math.min(high[tenantId], gridIndex + 1);
        }
      }
    }
    return high;
  }

  /**
   * Returns whether the p99 delay is below the target and no event exceeded the burst. Events with
   * an invalid cost are ignored, because every rate refuses them.
   */
  static boolean meetsDelayTarget(OutcomeStats stats, long maxDelayMs) {
    return stats.delays().p99Ms() < Math.max(1, maxDelayMs)
        && !stats.deadLettersByReason().containsKey(Reason.TOO_LARGE);
  }

  /**
   * Replays each tenant under its candidate rate, and returns a predicate that tests by tenant ID
   * whether the delay target was met.
   */
  private IntPredicate evaluateCandidates(
      @Nullable String[] plansByTenant,
      Map<Integer, String> plansByGridIndex,
      String stepName,
      ProgressListener progress) {
    List<Policy> policies = new ArrayList<>(List.of(Policy.named("default").unlimited()));
    plansByGridIndex.forEach((gridIndex, plan) ->
        policies.add(Policy.named(plan).plans(plan).limits(grid.createLimit(gridIndex))));
    ReplayEngine engine =
        new ReplayEngine(
            trace, SimulationScenario.createUncapped(stepName, Policies.of(policies), List.of()));
    replayWithEarlyExit(engine, plansByTenant, stepName, progress);
    return tenantId ->
        plansByTenant[tenantId] != null
            && meetsDelayTarget(engine.getTenantAccumulator(tenantId).toStats(), maxDelayMs);
  }

  /**
   * Runs the replay. Once more than 1% of a tenant's events are overdue it cannot meet the target,
   * so its plan is cleared and its remaining events are skipped, which bounds its backlog.
   */
  private void replayWithEarlyExit(
      ReplayEngine engine,
      @Nullable String[] plansByTenant,
      String stepName,
      ProgressListener progress) {
    long[] checkpointMs = new long[plansByTenant.length];
    long[] eventCountsAtCheckpoint = new long[plansByTenant.length];
    engine.runWorkers(
        stepName,
        progress,
        (worker, row) -> {
          int tenantId = TraceRowLayout.getTenantId(row);
          if (plansByTenant[tenantId] == null) {
            return;
          }
          worker.offer(row, plansByTenant[tenantId]);
          if (row[TraceRowLayout.TIME_INDEX] - checkpointMs[tenantId] > maxDelayMs) {
            TenantAccumulator accumulator = engine.getTenantAccumulator(tenantId);
            long overdueCount =
                accumulator.getWaitingCount()
                    - (accumulator.getEventCount() - eventCountsAtCheckpoint[tenantId]);
            plansByTenant[tenantId] =
                overdueCount > eventCountsByTenant[tenantId] / 100 ? null : plansByTenant[tenantId];
            checkpointMs[tenantId] = row[TraceRowLayout.TIME_INDEX];
            eventCountsAtCheckpoint[tenantId] = accumulator.getEventCount();
          }
        });
  }
}
