package dev.sluice.app.simulate.stats;

/**
 * The delay percentiles of released events. An event that passed immediately has a delay of zero.
 */
public record DelayPercentiles(long p50Ms, long p90Ms, long p99Ms, long maxMs) {
  public static final DelayPercentiles ZERO = new DelayPercentiles(0, 0, 0, 0);
}
