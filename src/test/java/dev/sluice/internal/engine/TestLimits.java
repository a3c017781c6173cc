package dev.sluice.internal.engine;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;

/** Creates limits for tests that are parameterized by {@link Algorithm}. */
public final class TestLimits {
  private TestLimits() {}

  /** Creates a limit on the event count whose burst is one period's amount, and at least 1. */
  public static Limit createLimit(Algorithm algorithm, String rate) {
    Rate parsedRate = Rate.parse(rate);
    return new Limit(
        algorithm, parsedRate, Math.max(1, parsedRate.amount().longValue()), Cost.EVENTS);
  }
}
