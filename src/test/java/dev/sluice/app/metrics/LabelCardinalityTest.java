package dev.sluice.app.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import dev.sluice.report.Hold;
import dev.sluice.report.TenantReport;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LabelCardinalityTest {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  private final EventMetrics eventMetrics = new EventMetrics(registry, "d");

  private static TenantReport createTenantReport(String name, long waitingEvents) {
    return new TenantReport(
        name,
        0,
        "p",
        null,
        List.of(),
        Hold.LIMIT,
        null,
        null,
        null,
        waitingEvents,
        0,
        0,
        null,
        null,
        null,
        null);
  }

  private List<String> getLabelValues(String meterName, String label) {
    return registry.find(meterName).meters().stream()
        .map(meter -> meter.getId().getTag(label))
        .toList();
  }

  @Test
  void boundsTenantLabelsUnderChurnAndExportsTheHeaviestTenant() {
    TenantMetrics tenantMetrics = new TenantMetrics(new MultiGaugeRegistry(registry));
    Set<String> seenLabels = new HashSet<>();
    for (int scrape = 0; scrape < 720; scrape++) {
      String prefix = scrape + "-";
      List<TenantReport> reports =
          new ArrayList<>(
              IntStream.range(0, 80).mapToObj(i -> createTenantReport(prefix + i, 5)).toList());
      if (scrape >= 700) {
        reports.add(createTenantReport("flood", 100_000));
      }
      tenantMetrics.updateGauges(reports, 1000, scrape * 5000L);
      assertThat(getLabelValues("sluice.tenant.backlog.events", "tenant"))
          .hasSizeLessThanOrEqualTo(TenantMetrics.MAX_TENANTS);
      seenLabels.addAll(getLabelValues("sluice.tenant.backlog.events", "tenant"));
    }
    assertThat(seenLabels).hasSizeLessThanOrEqualTo(40 + 60).contains("flood");
  }

  @Test
  void aggregatesPoliciesBeyondTheLimitUnderOneLabel() {
    Counts counts = new Counts();
    IntStream.range(0, 5000).forEach(i -> counts.of("p" + i).add(Count.OFFERED));
    eventMetrics.updateCounts(counts, Policies.of(Policy.named("p0").unlimited()));
    assertThat(getLabelValues("sluice.offered", "policy"))
        .hasSize(EventMetrics.MAX_POLICIES + 2)
        .contains("p0", EventMetrics.OTHER_POLICIES_LABEL);
    assertThat(
            registry.find("sluice.offered").functionCounters().stream()
                .mapToDouble(FunctionCounter::count)
                .sum())
        .isEqualTo(5000);
  }
}
