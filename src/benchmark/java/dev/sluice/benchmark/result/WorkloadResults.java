package dev.sluice.benchmark.result;

import dev.sluice.benchmark.harness.BenchmarkSubject;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The samples of one workload, by subject label and metric. */
public final class WorkloadResults {
  private final Map<String, Map<Metric, List<Double>>> samplesByLabel = new LinkedHashMap<>();

  public void addSample(String label, Metric metric, double value) {
    samplesByLabel
        .computeIfAbsent(label, _ -> new EnumMap<>(Metric.class))
        .computeIfAbsent(metric, _ -> new ArrayList<>())
        .add(value);
  }

  public void addTiming(
      BenchmarkSubject subject,
      BenchmarkSubject.Timing timing,
      Metric throughputMetric,
      Metric cpuMetric) {
    addSample(subject.getLabel(), throughputMetric, timing.getEventsPerSecond());
    addSample(subject.getLabel(), cpuMetric, timing.cpuNanos() / 1000.0 / timing.eventCount());
  }

  public void addPeakMemory(BenchmarkSubject subject) {
    addSample(
        subject.getLabel(),
        Metric.PEAK_RSS,
        (double) subject.getProcesses().readPeakRssMegabytes());
  }

  public Set<String> getLabels() {
    return samplesByLabel.keySet();
  }

  public List<Metric> getMetrics() {
    return samplesByLabel.values().stream()
        .flatMap(samplesByMetric -> samplesByMetric.keySet().stream())
        .distinct()
        .sorted()
        .toList();
  }

  public Optional<Samples> findSamples(String label, Metric metric) {
    return Optional.ofNullable(samplesByLabel.getOrDefault(label, Map.of()).get(metric))
        .map(Samples::new);
  }
}
