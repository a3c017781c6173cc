package dev.sluice.benchmark.result;

import java.math.BigDecimal;
import java.util.Optional;

/**
 * A metric, or its ratio to a baseline's, with an optional bound on the median.
 *
 * @param label the subject that is measured
 * @param baselineLabel the subject to divide by, or empty for an absolute value
 * @param bound NaN if the value is reported without a target
 */
public record PerformanceTarget(
    String label, Metric metric, String baselineLabel, boolean isLowerBound, double bound) {
  public static PerformanceTarget of(String label, Metric metric) {
    return new PerformanceTarget(label, metric, "", true, Double.NaN);
  }

  public PerformanceTarget relativeTo(String newBaselineLabel) {
    return new PerformanceTarget(label, metric, newBaselineLabel, isLowerBound, bound);
  }

  public PerformanceTarget atLeast(double min) {
    return new PerformanceTarget(label, metric, baselineLabel, true, min);
  }

  public PerformanceTarget atMost(double max) {
    return new PerformanceTarget(label, metric, baselineLabel, false, max);
  }

  /** Returns the values or per-round ratios, or empty if a required subject was not measured. */
  public Optional<Samples> findSamples(WorkloadResults results) {
    Optional<Samples> subjectSamples = results.findSamples(label, metric);
    return baselineLabel.isEmpty()
        ? subjectSamples
        : subjectSamples.flatMap(
            samples -> results.findSamples(baselineLabel, metric).map(samples::divideBy));
  }

  /** Formats the subject, the metric and the measured value, without the bound. */
  public String formatMeasurement(Samples samples) {
    boolean isRatio = !baselineLabel.isEmpty();
    return "%s, %s: %s"
        .formatted(
            isRatio ? label + " ÷ " + baselineLabel : label,
            metric.title,
            samples.formatMedianAndRange(isRatio ? "%.2f" : metric.format));
  }

  /** Returns a suffix that states the bound and whether it is met, or "" if there is no bound. */
  public String formatVerdict(Samples samples) {
    if (Double.isNaN(bound)) {
      return "";
    }
    boolean isMet = isLowerBound ? samples.getMedian() >= bound : samples.getMedian() <= bound;
    String boundText = BigDecimal.valueOf(bound).stripTrailingZeros().toPlainString();
    return ". Target %s %s: %s"
        .formatted(isLowerBound ? "≥" : "≤", boundText, isMet ? "met" : "**missed**");
  }
}
