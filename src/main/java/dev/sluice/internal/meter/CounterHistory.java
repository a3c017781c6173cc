package dev.sluice.internal.meter;

import static java.util.Objects.requireNonNull;

import java.util.Collection;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;

/**
 * Timestamped samples of cumulative counters, from which rates over a sliding window are computed.
 * Not thread-safe.
 *
 * @param <S> a sample, which holds the value of each counter at one time
 */
public final class CounterHistory<S> {
  private final long retentionMs;
  private final NavigableMap<Long, S> samplesByTime = new TreeMap<>();

  public CounterHistory(long retentionMs) {
    this.retentionMs = retentionMs;
  }

  /** Adds a sample, and discards the samples that are more than {@code retentionMs} older. */
  public void addSample(long timeMs, S sample) {
    samplesByTime.put(timeMs, sample);
    samplesByTime.headMap(timeMs - retentionMs).clear();
  }

  public int getSampleCount() {
    return samplesByTime.size();
  }

  /** Returns the time of the oldest sample. The history must not be empty. */
  public long getFirstTimeMs() {
    return samplesByTime.firstKey();
  }

  /** Returns the time of the newest sample. The history must not be empty. */
  public long getLastTimeMs() {
    return samplesByTime.lastKey();
  }

  /** Returns the samples after {@code fromMs}, up to and including {@code toMs}. */
  public Collection<S> getSamplesBetween(long fromMs, long toMs) {
    return samplesByTime.subMap(fromMs, false, toMs, true).values();
  }

  /**
   * Interpolates a counter linearly. A time outside the sampled range gives the value of the
   * nearest sample. The history must not be empty.
   */
  public double interpolateCounter(ToDoubleFunction<S> counter, long timeMs) {
    long clampedMs = Math.clamp(timeMs, getFirstTimeMs(), getLastTimeMs());
    Map.Entry<Long, S> before = requireNonNull(samplesByTime.floorEntry(clampedMs));
    Map.Entry<Long, S> after = requireNonNull(samplesByTime.ceilingEntry(clampedMs));
    double fraction =
        (double) (clampedMs - before.getKey())
            / (double) Math.max(1, after.getKey() - before.getKey());
    double valueBefore = counter.applyAsDouble(before.getValue());
    return valueBefore + fraction * (counter.applyAsDouble(after.getValue()) - valueBefore);
  }

  /**
   * Returns a counter's increase per second over the samples that are at most {@code windowMs}
   * older than the newest. The result is 0 if there are fewer than two, or if the counter
   * decreased.
   */
  public double getRatePerSecond(ToDoubleFunction<S> counter, long windowMs) {
    if (samplesByTime.isEmpty()) {
      return 0;
    }
    Map.Entry<Long, S> last = samplesByTime.lastEntry();
    Map.Entry<Long, S> first = samplesByTime.ceilingEntry(last.getKey() - windowMs);
    double increase =
        counter.applyAsDouble(last.getValue()) - counter.applyAsDouble(first.getValue());
    return 1000 * Math.max(0, increase) / (double) Math.max(1, last.getKey() - first.getKey());
  }
}
