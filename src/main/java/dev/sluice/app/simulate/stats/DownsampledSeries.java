package dev.sluice.app.simulate.stats;

import java.util.Arrays;

/**
 * Records the maximum value per time bucket in constant memory. The bucket duration doubles
 * whenever the series outgrows {@link #BUCKET_COUNT} buckets. Not thread-safe.
 */
public final class DownsampledSeries {
  private static final int BUCKET_COUNT = 512;

  private final long startMs;
  private final boolean isGauge;
  private final long[] bucketMaxima = new long[BUCKET_COUNT];

  /** The base-2 logarithm of the bucket duration in milliseconds. */
  private int bucketMsLog2 = 4;

  private int bucketIndex;
  private long lastValue;

  private DownsampledSeries(long startMs, boolean isGauge) {
    this.startMs = startMs;
    this.isGauge = isGauge;
  }

  /** Creates a series in which a bucket with no recorded value repeats the previous value. */
  static DownsampledSeries forGauge(long startMs) {
    return new DownsampledSeries(startMs, true);
  }

  /** Creates a series in which a bucket with no recorded value is zero. */
  static DownsampledSeries forSamples(long startMs) {
    return new DownsampledSeries(startMs, false);
  }

  /** Records {@code value}. {@code atMs} must not decrease between calls. */
  void recordValue(long atMs, long value) {
    advanceTo(atMs);
    bucketMaxima[bucketIndex] = Math.max(bucketMaxima[bucketIndex], value);
    lastValue = value;
  }

  private void advanceTo(long atMs) {
    while ((atMs - startMs) >> bucketMsLog2 >= BUCKET_COUNT) {
      for (int i = 0; i < BUCKET_COUNT; i++) {
        bucketMaxima[i] =
            2 * i < BUCKET_COUNT ? Math.max(bucketMaxima[2 * i], bucketMaxima[2 * i + 1]) : 0;
      }
      bucketMsLog2++;
      bucketIndex /= 2;
    }
    while (bucketIndex < (atMs - startMs) >> bucketMsLog2) {
      bucketMaxima[++bucketIndex] = isGauge ? lastValue : 0;
    }
  }

  public TimeSeries toTimeSeries(long endMs) {
    advanceTo(endMs);
    return new TimeSeries(
        startMs,
        1L << bucketMsLog2,
        Arrays.stream(bucketMaxima, 0, bucketIndex + 1).boxed().toList());
  }
}
