package dev.sluice.app.metrics;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.metrics.KafkaMetric;
import org.apache.kafka.common.metrics.stats.CumulativeSum;

/**
 * Formats the metrics of Kafka clients and Streams as Prometheus text, with the names and labels of
 * Micrometer's Kafka binder. That binder is not used, because it compares each metric with every
 * other of the same name, which takes seconds with hundreds of tasks. This class takes linear time.
 */
final class KafkaMetricsFormatter {
  private static final String APP_INFO_GROUP = "app-info";

  private final StringBuilder text = new StringBuilder();
  private final Map<String, String> labelNameByTag = new HashMap<>();
  private final String commonLabels;

  private KafkaMetricsFormatter(String deploymentName, String kafkaVersion) {
    commonLabels =
        "deployment=\"%s\",kafka_version=\"%s\""
            .formatted(escapeLabelValue(deploymentName), escapeLabelValue(kafkaVersion));
  }

  static String formatMetrics(Map<MetricName, ? extends Metric> metrics, String deploymentName) {
    String kafkaVersion = "unknown";
    Map<String, List<Metric>> metricsByName = new TreeMap<>();
    for (Metric metric : metrics.values()) {
      MetricName name = metric.metricName();
      if (name.group().equals(APP_INFO_GROUP) && name.name().equals("version")) {
        kafkaVersion = String.valueOf(metric.metricValue());
      } else if (isExported(name)) {
        metricsByName
            .computeIfAbsent(name.group() + "-" + name.name(), _ -> new ArrayList<>())
            .add(metric);
      }
    }
    KafkaMetricsFormatter formatter = new KafkaMetricsFormatter(deploymentName, kafkaVersion);
    metricsByName.forEach(formatter::appendFamily);
    return formatter.text.toString();
  }

  /**
   * Excludes the task-level metrics of Streams: about 300 series for each task, nearly all of which
   * are empty unless the recording level is DEBUG.
   */
  private static boolean isExported(MetricName name) {
    return !name.tags().containsKey("task-id") && !name.group().equals("kafka-metrics-count");
  }

  /**
   * Appends the series of one metric name. Kafka reports some metrics for a client and again for
   * each topic or partition. Only those with the most tags are appended, so that a sum is correct.
   */
  private void appendFamily(String groupAndName, List<Metric> metrics) {
    int maxTagCount =
        metrics.stream().mapToInt(metric -> metric.metricName().tags().size()).max().orElseThrow();
    String familyName = null;
    for (Metric metric : metrics) {
      Map<String, String> tags = metric.metricName().tags();
      if (tags.size() == maxTagCount && metric.metricValue() instanceof Number value) {
        if (familyName == null) {
          familyName = appendFamilyHeader(groupAndName, metric);
        }
        appendSample(familyName, tags, value.doubleValue());
      }
    }
  }

  /** Appends the HELP and TYPE lines, and returns the family's name. */
  private String appendFamilyHeader(String groupAndName, Metric metric) {
    String name = sanitizeName("kafka-" + groupAndName.replace("-metrics", ""));
    boolean isCounter =
        (metric instanceof KafkaMetric kafkaMetric && kafkaMetric.isMeasurable())
            ? kafkaMetric.measurable() instanceof CumulativeSum
            : name.endsWith("total");
    // Prometheus reserves these suffixes, and a counter's name must end in _total.
    String familyName =
        name.replaceFirst("(_total|_created|_bucket|_info)+$", "") + (isCounter ? "_total" : "");
    String help = metric.metricName().description();
    if (!help.isEmpty()) {
      text.append("# HELP ").append(familyName).append(' ').append(escapeHelp(help)).append('\n');
    }
    text.append("# TYPE ").append(familyName).append(isCounter ? " counter\n" : " gauge\n");
    return familyName;
  }

  private void appendSample(String familyName, Map<String, String> tags, double value) {
    text.append(familyName).append('{').append(commonLabels);
    tags.forEach((tag, tagValue) ->
        text.append(',')
            .append(labelNameByTag.computeIfAbsent(tag, KafkaMetricsFormatter::sanitizeName))
            .append("=\"")
            .append(escapeLabelValue(tagValue))
            .append('"'));
    text.append("} ");
    if (Double.isInfinite(value)) {
      text.append(value > 0 ? "+Inf" : "-Inf");
    } else {
      text.append(value);
    }
    text.append('\n');
  }

  private static String sanitizeName(String name) {
    return name.replaceAll("\\W", "_");
  }

  private static String escapeHelp(String help) {
    return help.replace("\\", "\\\\").replace("\n", "\\n");
  }

  private static String escapeLabelValue(String value) {
    return escapeHelp(value).replace("\"", "\\\"");
  }
}
