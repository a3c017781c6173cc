package dev.sluice.internal.engine.metering;

import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.event.Event;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import java.util.List;

/** Computes the cost of an event under a limit. */
public final class CostCalculator {
  public static final int ALL_FIT = -1;

  private CostCalculator() {}

  /**
   * Writes the event's cost under each limit to {@code costs}, and stops at the first cost that is
   * invalid or can never fit.
   *
   * @param isWaiting whether the event is already in a queue. A leaky bucket whose rate was lowered
   *     since then still releases it
   * @return the index of that cost, or {@link #ALL_FIT}
   */
  public static int computeCosts(long[] costs, Event event, List<Limit> limits, boolean isWaiting) {
    for (int i = 0; i < limits.size(); i++) {
      Limit limit = limits.get(i);
      costs[i] = limit.countsEvents() ? 1 : computeCost(event, limit.cost());
      boolean isExempt = isWaiting && limit.algorithm() == Algorithm.LEAKY_BUCKET;
      if (costs[i] < 0 || !(isExempt || limit.canEverFit(costs[i]))) {
        return i;
      }
    }
    return ALL_FIT;
  }

  /** Returns the sum of the cost's sources, or a negative value if one is missing or invalid. */
  public static long computeCost(Event event, Cost cost) {
    long sum = 0;
    for (String source : cost.sources()) {
      long amount =
          switch (source) {
            case Cost.EVENTS_SOURCE -> 1;
            case Cost.BYTES_SOURCE -> event.getSizeBytes();
            default -> event.readCost(source);
          };
      if (amount == CostValues.MISSING) {
        amount = cost.whenMissing().orElse(CostValues.MISSING);
      }
      if (amount < 0) {
        return amount;
      }
      sum += amount;
    }
    return sum;
  }
}
