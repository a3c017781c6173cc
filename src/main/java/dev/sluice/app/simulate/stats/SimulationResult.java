package dev.sluice.app.simulate.stats;

import dev.sluice.event.Tenant;
import dev.sluice.policy.Policy;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of replaying a trace under one scenario.
 *
 * @param tenants the per-tenant results, in the same order for every scenario of a trace
 * @param endMs the time of the last arrival, release or refusal
 * @param arrivals the peak arrivals per second in each time step
 * @param releases the peak releases per second in each time step
 * @param backlog the peak number of waiting events in each time step
 * @param notes caveats, such as settings that were not simulated
 */
public record SimulationResult(
    String scenarioName,
    OutcomeStats total,
    List<TenantResult> tenants,
    long endMs,
    TimeSeries arrivals,
    TimeSeries releases,
    TimeSeries backlog,
    List<String> notes) {

  /**
   * The result of one tenant. {@code tenant} and {@code policy} are null for events without a
   * tenant.
   */
  public record TenantResult(
      @Nullable Tenant tenant, @Nullable Policy policy, OutcomeStats stats) {}
}
