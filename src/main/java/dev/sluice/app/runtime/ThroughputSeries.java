package dev.sluice.app.runtime;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Event rates and backlog sizes at intervals of {@code stepMs}, oldest first. The component names
 * are JSON fields of the HTTP API.
 */
public record ThroughputSeries(long stepMs, List<ThroughputSample> points) {
  /**
   * The values of one interval. Rates are in events per second.
   *
   * @param refused the rate of dropped and dead-lettered events
   * @param waiting the backlog size at the end of the interval
   * @param cap the downstream cap, in its cost unit per second
   * @param capUsed the consumed part of {@code cap}
   */
  public record ThroughputSample(
      double offered,
      double released,
      double refused,
      long waiting,
      @Nullable Double cap,
      @Nullable Double capUsed) {
    public static final ThroughputSample ZERO = new ThroughputSample(0, 0, 0, 0, null, null);

    /** Sums two instances' points. The cap is taken from the instance that coordinates it. */
    public ThroughputSample plus(ThroughputSample other) {
      ThroughputSample coordinator = capUsed != null ? this : other;
      return new ThroughputSample(
          offered + other.offered,
          released + other.released,
          refused + other.refused,
          waiting + other.waiting,
          coordinator.cap,
          coordinator.capUsed);
    }
  }

  /**
   * Sums two series, aligned at their newest points so that the instances' clocks need not agree.
   */
  public ThroughputSeries plus(ThroughputSeries other) {
    if (other.points.size() > points.size()) {
      return other.plus(this);
    }
    List<ThroughputSample> sums = new ArrayList<>(points);
    int offset = points.size() - other.points.size();
    for (int i = 0; i < other.points.size(); i++) {
      sums.set(offset + i, sums.get(offset + i).plus(other.points.get(i)));
    }
    return new ThroughputSeries(stepMs, sums);
  }
}
