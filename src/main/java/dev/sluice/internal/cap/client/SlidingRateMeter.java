package dev.sluice.internal.cap.client;

import dev.sluice.internal.cap.coordinator.CapCoordinator;
import java.util.ArrayDeque;
import java.util.Deque;

/** Measures a rate over about the last second, from amounts recorded several times per second. */
public final class SlidingRateMeter {
  private static final long WINDOW_MS = 1000;

  private record Interval(long fromMs, long toMs, long amount) {}

  private final Deque<Interval> intervals = new ArrayDeque<>();
  private long total;

  /**
   * Records the amount since the last call. After an idle period, the amount counts as having
   * accrued in one round of the cap's coordinator.
   */
  public void recordAmount(long amount, long nowMs) {
    while (!intervals.isEmpty() && intervals.getFirst().toMs() <= nowMs - WINDOW_MS) {
      total -= intervals.removeFirst().amount();
    }
    if (total == 0) {
      intervals.clear();
    }
    intervals.add(
        new Interval(
            intervals.isEmpty() ? nowMs - CapCoordinator.ROUND_MS : intervals.getLast().toMs(),
            nowMs,
            amount));
    total += amount;
  }

  public double getRatePerSecond() {
    return total == 0
        ? 0
        : 1000.0
            * (double) total
            / (double) (intervals.getLast().toMs() - intervals.getFirst().fromMs());
  }
}
