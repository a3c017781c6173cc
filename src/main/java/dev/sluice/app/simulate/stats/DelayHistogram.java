package dev.sluice.app.simulate.stats;

import java.util.Arrays;
import java.util.function.LongUnaryOperator;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * The distribution of the delays of events that waited. Up to {@link #MAX_EXACT_SAMPLES} samples
 * are stored exactly, which covers most tenants. Beyond that they move to an HdrHistogram of
 * similar size, which rounds each up by less than 1%. Not thread-safe.
 */
public final class DelayHistogram {
  private static final int MAX_EXACT_SAMPLES = 1024;
  private static final int SIGNIFICANT_DIGITS = 2;
  private static final long[] NO_SAMPLES = {};

  private long[] exactSamples = NO_SAMPLES;
  private @Nullable Histogram histogram;
  private long sampleCount;
  private long maxMs;
  private long heapBytes;

  void recordDelay(long delayMs) {
    if (histogram == null && sampleCount < MAX_EXACT_SAMPLES) {
      if (sampleCount == exactSamples.length) {
        exactSamples = Arrays.copyOf(exactSamples, Math.max(2, 2 * exactSamples.length));
        heapBytes = (long) exactSamples.length * Long.BYTES;
      }
      exactSamples[(int) sampleCount] = delayMs;
    } else {
      Histogram target = convertToHistogram();
      target.recordValue(delayMs);
      heapBytes =
          delayMs > maxMs || sampleCount == MAX_EXACT_SAMPLES
              ? target.getEstimatedFootprintInBytes()
              : heapBytes;
    }
    sampleCount++;
    maxMs = Math.max(maxMs, delayMs);
  }

  public void mergeFrom(DelayHistogram other) {
    if (other.histogram == null) {
      Arrays.stream(other.exactSamples, 0, (int) other.sampleCount).forEach(this::recordDelay);
    } else {
      convertToHistogram().add(other.histogram);
      sampleCount += other.sampleCount;
      maxMs = Math.max(maxMs, other.maxMs);
    }
  }

  private Histogram convertToHistogram() {
    if (histogram == null) {
      histogram = new Histogram(SIGNIFICANT_DIGITS);
      Arrays.stream(exactSamples, 0, (int) sampleCount).forEach(histogram::recordValue);
      exactSamples = NO_SAMPLES;
    }
    return histogram;
  }

  long getCount() {
    return sampleCount;
  }

  long getHeapBytes() {
    return heapBytes;
  }

  /**
   * Returns nearest-rank percentiles over the recorded delays plus {@code passedCount} delays of
   * zero.
   */
  DelayPercentiles computePercentiles(long passedCount) {
    if (sampleCount == 0) {
      return DelayPercentiles.ZERO;
    }
    Arrays.sort(exactSamples, 0, (int) Math.min(sampleCount, exactSamples.length));
    LongUnaryOperator valueAtPercentile =
        percent -> getValueAtRank(((passedCount + sampleCount) * percent + 99) / 100 - passedCount);
    return new DelayPercentiles(
        valueAtPercentile.applyAsLong(50),
        valueAtPercentile.applyAsLong(90),
        valueAtPercentile.applyAsLong(99),
        maxMs);
  }

  private long getValueAtRank(long rank) {
    if (rank <= 0) {
      return 0;
    }
    return histogram == null
        ? exactSamples[(int) rank - 1]
        : Math.min(
            maxMs,
            histogram.getValueAtPercentile(100 * ((double) rank - 0.5) / (double) sampleCount));
  }
}
