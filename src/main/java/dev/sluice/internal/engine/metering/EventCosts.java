package dev.sluice.internal.engine.metering;

import dev.sluice.policy.Policy;

/**
 * A reusable buffer for the costs of one event under each limit of its tenant, its subkey and the
 * cap. Each array is parallel to the corresponding list of limits.
 */
public record EventCosts(long[] tenant, long[] subkey, long[] cap) {
  public EventCosts() {
    this(
        new long[Policy.MAX_LIMITS_WITH_OVERRIDE],
        new long[Policy.MAX_LIMITS_WITH_OVERRIDE],
        new long[1]);
  }

  public long getCapCost() {
    return cap[0];
  }
}
