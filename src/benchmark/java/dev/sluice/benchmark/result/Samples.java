package dev.sluice.benchmark.result;

import com.google.common.math.Quantiles;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** The values of one metric, one per round. */
public record Samples(List<Double> values) {
  public double getMedian() {
    List<Double> sortedValues = values.stream().sorted().toList();
    return (sortedValues.get(sortedValues.size() / 2)
            + sortedValues.get((sortedValues.size() - 1) / 2))
        / 2;
  }

  public double getMin() {
    return Collections.min(values);
  }

  public double getMax() {
    return Collections.max(values);
  }

  /** Returns the ratio of this metric to {@code divisor} within each round. */
  Samples divideBy(Samples divisor) {
    return new Samples(
        IntStream.range(0, Math.min(values.size(), divisor.values.size()))
            .mapToObj(round -> values.get(round) / divisor.values.get(round))
            .toList());
  }

  /** Formats the samples as "median (min–max)", or as one number if there is one sample. */
  public String formatMedianAndRange(String numberFormat) {
    String pattern = values.size() == 1 ? numberFormat : "%1$s (%1$s–%1$s)".formatted(numberFormat);
    return String.format(Locale.ROOT, pattern, getMedian(), getMin(), getMax());
  }

  public static double computePercentile(double[] values, int percent) {
    return Quantiles.percentiles().index(percent).compute(values);
  }
}
