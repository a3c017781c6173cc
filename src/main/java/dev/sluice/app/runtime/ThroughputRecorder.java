package dev.sluice.app.runtime;

import dev.sluice.internal.meter.CounterHistory;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import dev.sluice.report.DownstreamReport;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an instance's counters for each second of the last hour, so that the console's charts have
 * history when they are opened. Thread-safe.
 */
public final class ThroughputRecorder {
  public static final int MAX_SECONDS = 3600;
  private static final int MAX_POINT_COUNT = 150;
  private static final long MIN_STEP_MS = 2000;

  /** The window of the current rates. It is long enough to smooth out the commit interval. */
  private static final long CURRENT_RATE_WINDOW_MS = 5000;

  private record CumulativeEventCounts(
      double offered,
      double released,
      double rejected,
      double waiting,
      @Nullable DownstreamReport downstream) {}

  /**
   * The counter samples. They cover 10% more than the longest series, so that the first step of
   * that series is complete.
   */
  private final CounterHistory<CumulativeEventCounts> history =
      new CounterHistory<>(1100L * MAX_SECONDS);

  /** Records the cumulative counters. {@code nowMs} is from a monotonic clock. */
  synchronized void addSample(
      long nowMs, Counts counts, long waitingEventCount, @Nullable DownstreamReport downstream) {
    history.addSample(
        nowMs,
        new CumulativeEventCounts(
            (double) counts.total(Count.OFFERED),
            (double) (counts.total(Count.PASSED) + counts.total(Count.DELAYED)),
            (double) (counts.total(Count.DROPPED) + counts.total(Count.DEAD_LETTERED)),
            (double) waitingEventCount,
            downstream));
  }

  synchronized ThroughputSeries.ThroughputSample getCurrentRates() {
    return history.getSampleCount() < 2
        ? ThroughputSeries.ThroughputSample.ZERO
        : computeSeriesPoint(
            Math.max(history.getFirstTimeMs(), history.getLastTimeMs() - CURRENT_RATE_WINDOW_MS),
            history.getLastTimeMs());
  }

  synchronized ThroughputSeries getSeries(int seconds) {
    long stepMs = Math.max(MIN_STEP_MS, 1000L * seconds / MAX_POINT_COUNT);
    Deque<ThroughputSeries.ThroughputSample> points = new ArrayDeque<>();
    if (history.getSampleCount() > 0) {
      // Align to a multiple of stepMs, so that earlier points keep their values between requests.
      long endMs = Math.floorDiv(history.getLastTimeMs(), stepMs) * stepMs;
      for (long toMs = endMs;
          toMs > history.getFirstTimeMs() && endMs - toMs < 1000L * seconds;
          toMs -= stepMs) {
        points.addFirst(
            computeSeriesPoint(Math.max(history.getFirstTimeMs(), toMs - stepMs), toMs));
      }
    }
    return new ThroughputSeries(stepMs, List.copyOf(points));
  }

  private ThroughputSeries.ThroughputSample computeSeriesPoint(long fromMs, long toMs) {
    return new ThroughputSeries.ThroughputSample(
        computeRatePerSecond(CumulativeEventCounts::offered, fromMs, toMs),
        computeRatePerSecond(CumulativeEventCounts::released, fromMs, toMs),
        computeRatePerSecond(CumulativeEventCounts::rejected, fromMs, toMs),
        Math.round(history.interpolateCounter(CumulativeEventCounts::waiting, toMs)),
        computeMean(DownstreamReport::cap, fromMs, toMs),
        computeMean(DownstreamReport::used, fromMs, toMs));
  }

  /**
   * Returns the mean of a cap value over the interval, or null if this instance did not coordinate
   * the cap during it.
   */
  private @Nullable Double computeMean(
      Function<DownstreamReport, @Nullable Double> metric, long fromMs, long toMs) {
    OptionalDouble mean =
        history.getSamplesBetween(fromMs, toMs).stream()
            .map(CumulativeEventCounts::downstream)
            .filter(Objects::nonNull)
            .map(metric)
            .filter(Objects::nonNull)
            .mapToDouble(value -> value)
            .average();
    return mean.isPresent() ? Math.round(100 * mean.getAsDouble()) / 100.0 : null;
  }

  private double computeRatePerSecond(
      ToDoubleFunction<CumulativeEventCounts> total, long fromMs, long toMs) {
    return Math.round(
            (history.interpolateCounter(total, toMs) - history.interpolateCounter(total, fromMs))
                * 100_000
                / (toMs - fromMs))
        / 100.0;
  }
}
