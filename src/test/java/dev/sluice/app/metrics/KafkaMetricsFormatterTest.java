package dev.sluice.app.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.binder.kafka.KafkaClientMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.producer.MockProducer;
import org.apache.kafka.common.metrics.Gauge;
import org.apache.kafka.common.metrics.Measurable;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.metrics.stats.CumulativeCount;
import org.apache.kafka.common.metrics.stats.CumulativeSum;
import org.junit.jupiter.api.Test;

class KafkaMetricsFormatterTest {
  private static final String FETCH_GROUP = "consumer-fetch-manager-metrics";

  private final Metrics metrics = new Metrics();

  @Test
  void exportsSameSeriesAsMicrometersBinder() {
    metrics.addMetric(
        metrics.metricName("version", "app-info", ""), (Gauge<String>) (_, _) -> "4.1");
    metrics.addMetric(
        metrics.metricName("start-time-ms", "app-info", ""), (Gauge<Long>) (_, _) -> 7L);
    metrics.addMetric(
        metrics.metricName("state", "stream-metrics", ""), (Gauge<String>) (_, _) -> "RUNNING");
    addMetric("records-lag-max", (_, _) -> 9, "client-id", "c");
    addMetric("records-lag-max", (_, _) -> 4.5, "client-id", "c", "partition", "0");
    addMetric("records-lag-max", (_, _) -> Double.NaN, "client-id", "c", "partition", "1");
    addMetric("latency-min", (_, _) -> Double.NEGATIVE_INFINITY, "client-id", "a\"b\\c\nd");
    addMetric("fetch-total", new CumulativeCount(), "client-id", "c");
    addMetric("task-created-total", new CumulativeCount(), "client-id", "c");
    addMetric("fetched-bytes", new CumulativeSum(), "client-id", "c");
    addMetric("assigned-total", (_, _) -> 3, "client-id", "c");
    MockProducer<String, String> client = new MockProducer<>();
    metrics.metrics().forEach(client::setMockMetrics);
    PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    registry.config().commonTags("deployment", "d");

    try (KafkaClientMetrics binder = new KafkaClientMetrics(client)) {
      binder.bindTo(registry);
      assertThat(normalizeLines(KafkaMetricsFormatter.formatMetrics(metrics.metrics(), "d")))
          .hasSizeGreaterThan(10)
          .containsExactlyInAnyOrderElementsOf(normalizeLines(registry.scrape()));
    }
  }

  @Test
  void readsNoTaskMetricAndEachOtherMetricOnce() {
    AtomicInteger readCount = new AtomicInteger();
    for (int partition = 0; partition < 256; partition++) {
      addMetric("process-rate", (_, _) -> readCount.incrementAndGet(), "task-id", "0_" + partition);
      addMetric("records-lag", (_, _) -> readCount.incrementAndGet(), "partition", "" + partition);
    }

    String text = KafkaMetricsFormatter.formatMetrics(metrics.metrics(), "d");

    assertThat(readCount).hasValue(256);
    assertThat(text.lines().filter(line -> !line.startsWith("#")))
        .hasSize(256)
        .allMatch(line -> line.startsWith("kafka_consumer_fetch_manager_records_lag{"));
  }

  private void addMetric(String name, Measurable measurable, String... tags) {
    metrics.addMetric(metrics.metricName(name, FETCH_GROUP, "The\\help\ntext", tags), measurable);
  }

  /** Sorts each line's labels, whose order has no meaning. */
  private static List<String> normalizeLines(String text) {
    return text.lines()
        .map(line -> Arrays.stream(line.strip().split("[{,}]")).sorted().toList().toString())
        .toList();
  }
}
