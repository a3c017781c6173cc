package dev.sluice.policy;

import dev.sluice.limit.Rate;

/** The rule by which a cap adjusts its rate to the downstream's {@link Health}. */
public sealed interface Adaptation {
  /** Returns the lowest rate of the cap while the circuit breaker is closed. */
  Rate min();

  /**
   * Adjusts the cap to keep the consumer lag at a target.
   *
   * @param min the lowest rate of the cap
   * @param target the target lag, in events
   */
  record ToLag(Rate min, long target) implements Adaptation {
    /** Requires a target of at least 1. */
    public ToLag {
      if (target < 1) {
        throw new IllegalArgumentException(
            "the target lag must be at least 1 event, but is %d. A good target is the number of events in half a second"
                .formatted(target));
      }
    }
  }

  /**
   * Adjusts the cap to keep the load within a band.
   *
   * @param min the lowest rate of the cap
   * @param low the load below which the cap rises
   * @param high the load above which the cap falls
   */
  record ToLoad(Rate min, double low, double high) implements Adaptation {
    /** Requires finite thresholds, with {@code low} below {@code high}. */
    public ToLoad {
      if (!(low < high) || !Double.isFinite(high - low)) {
        throw new IllegalArgumentException(
            "low must be below high and both must be finite, but low is %s and high is %s"
                .formatted(low, high));
      }
    }
  }
}
