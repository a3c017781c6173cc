package dev.sluice.benchmark.report;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.Samples;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.benchmark.workload.Workload;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * An SVG bar chart of the median and range of throughput, for each workload that includes the
 * Streams RocksDB limiter baseline.
 */
final class ThroughputChart {
  private static final List<Metric> THROUGHPUT_METRICS =
      List.of(Metric.THROUGHPUT, Metric.INGEST_THROUGHPUT, Metric.DRAIN_THROUGHPUT);
  private static final int ROW_HEIGHT = 20;
  private static final int BAR_START_X = 180;
  private static final int MAX_BAR_WIDTH = 520;

  private record Bar(String label, Samples samples) {}

  private final Map<String, List<Bar>> barsByTitle = new LinkedHashMap<>();

  /** Adds the workload's throughput bars, and returns whether there were any. */
  boolean addWorkload(Workload workload, WorkloadResults results) {
    int groupCountBefore = barsByTitle.size();
    for (Metric metric : THROUGHPUT_METRICS) {
      if (results.findSamples(Implementation.ROCKSDB_LIMITER.label, metric).isPresent()) {
        barsByTitle.put(
            workload.title() + ": " + metric.title,
            results.getLabels().stream()
                .map(label -> new Bar(label, results.findSamples(label, metric).orElseThrow()))
                .toList());
      }
    }
    return barsByTitle.size() > groupCountBefore;
  }

  String toSvg() {
    double maxValue =
        barsByTitle.values().stream()
            .flatMap(List::stream)
            .mapToDouble(bar -> bar.samples().getMax())
            .max()
            .orElseThrow();
    StringBuilder body = new StringBuilder();
    int y = 0;
    for (Map.Entry<String, List<Bar>> group : barsByTitle.entrySet()) {
      y += ROW_HEIGHT + 8;
      body.append(
          "<text x='10' y='%d' font-weight='bold'>%s</text>\n".formatted(y, group.getKey()));
      for (Bar bar : group.getValue()) {
        y += ROW_HEIGHT;
        body.append(renderBar(bar, y, MAX_BAR_WIDTH / maxValue));
      }
    }
    return """
    <svg xmlns='http://www.w3.org/2000/svg' width='800' height='%d' font-family='sans-serif' font-size='13'>
    <rect width='100%%' height='100%%' fill='white'/>
    %s</svg>
    """
        .formatted(y + ROW_HEIGHT, body);
  }

  private static String renderBar(Bar bar, int y, double scale) {
    Samples samples = bar.samples();
    return String.format(
        Locale.ROOT,
        """
        <g transform='translate(%d %d)'><text x='-8' text-anchor='end'>%s</text>
        <rect y='-12' width='%.0f' height='15' fill='%s'/><path d='M%.0f -4.5H%.0f' stroke='black'/>
        <text x='%.0f'>%,.0f</text></g>
        """,
        BAR_START_X,
        y,
        bar.label(),
        samples.getMedian() * scale,
        bar.label().equals(Implementation.SLUICE.label) ? "#2b8cbe" : "#c4c9ce",
        samples.getMin() * scale,
        samples.getMax() * scale,
        samples.getMax() * scale + 6,
        samples.getMedian());
  }
}
