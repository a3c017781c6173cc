package dev.sluice.app.metrics;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Limit;
import dev.sluice.report.Hold;
import dev.sluice.report.TenantReport;
import io.micrometer.core.instrument.Tags;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Exports gauges for the heaviest tenants. Prometheus retains every label value that it has seen,
 * so new tenant labels are rate-limited, and a tenant is evicted only for one of more than twice
 * its weight. Not thread-safe.
 */
final class TenantMetrics {
  static final int MAX_TENANTS = 20;
  private static final Limit NEW_LABEL_LIMIT = Limit.tokenBucket("1/min", 2L * MAX_TENANTS);

  /** A tenant below this share of the instance's traffic is exported only if it is throttled. */
  private static final double MIN_TRAFFIC_SHARE = 0.01;

  /**
   * Converts a backlog to a rate when tenants are ranked: the backlog's size is divided by this
   * many seconds.
   */
  private static final double BACKLOG_WEIGHT_SECONDS = 60;

  private final MultiGaugeRegistry gauges;
  private final Map<String, Double> weightsByTenant = new HashMap<>();
  private @Nullable Meter newLabelMeter;

  TenantMetrics(MultiGaugeRegistry gauges) {
    this.gauges = gauges;
  }

  void updateGauges(List<TenantReport> reports, double offeredPerSecond, long nowMs) {
    Meter labelMeter = newLabelMeter == null ? NEW_LABEL_LIMIT.createMeter(nowMs) : newLabelMeter;
    newLabelMeter = labelMeter;
    labelMeter.advanceTo(nowMs, false);
    Map<String, TenantReport> reportsByName =
        reports.stream().collect(toMap(TenantReport::name, report -> report, (first, _) -> first));
    weightsByTenant.replaceAll((name, _) ->
        reportsByName.containsKey(name)
            ? computeTrafficScore(requireNonNull(reportsByName.get(name)))
            : 0);
    reportsByName.values().stream()
        .filter(report ->
            !weightsByTenant.containsKey(report.name())
                && qualifiesForExport(report, offeredPerSecond))
        .sorted(Comparator.comparingDouble(TenantMetrics::computeTrafficScore).reversed())
        .forEach(report -> tryAddTenant(report, labelMeter));
    List<TenantReport> exportedTenants =
        weightsByTenant.keySet().stream().map(reportsByName::get).filter(Objects::nonNull).toList();
    setTenantGauge(
        "offered.per.second",
        "A heavy tenant's offered events per second over the last 10 s",
        exportedTenants,
        TenantReport::offeredPerSecond);
    setTenantGauge(
        "released.per.second",
        "A heavy tenant's released events per second over the last 10 s",
        exportedTenants,
        report -> report.rates() == null ? 0 : report.rates().released());
    setTenantGauge(
        "refused.per.second",
        "A heavy tenant's dropped and dead-lettered events per second over the last 10 s",
        exportedTenants,
        report -> report.rates() == null ? 0 : report.rates().refused());
    setTenantGauge(
        "would.hold.per.second",
        "A heavy tenant's events per second that the shadow limits would have held, over the last 10 s",
        exportedTenants,
        report -> report.rates() == null ? 0 : report.rates().wouldHold());
    setTenantGauge(
        "backlog.events",
        "A heavy tenant's waiting events",
        exportedTenants,
        report -> (double) report.waitingEvents());
    setTenantGauge(
        "backlog.age.seconds",
        "The age of a heavy tenant's oldest waiting event",
        exportedTenants,
        report -> report.oldestAgeMs() / 1000.0);
    gauges.setIndicatorSeries(
        "tenant.held",
        "1 for the cause that holds a heavy tenant's events",
        exportedTenants.stream()
            .filter(report -> report.heldBy() != Hold.NOTHING)
            .map(report -> Tags.of("tenant", report.name(), "cause", report.heldBy().toString()))
            .toList());
  }

  private static boolean qualifiesForExport(TenantReport report, double offeredPerSecond) {
    return report.waitingEvents() > 0
        || (report.rates() != null && report.rates().refused() + report.rates().wouldHold() > 0)
        || report.offeredPerSecond() > MIN_TRAFFIC_SHARE * offeredPerSecond;
  }

  private static double computeTrafficScore(TenantReport report) {
    return report.offeredPerSecond() + report.waitingEvents() / BACKLOG_WEIGHT_SECONDS;
  }

  private void tryAddTenant(TenantReport report, Meter labelMeter) {
    Optional<Map.Entry<String, Double>> evictionCandidate =
        weightsByTenant.entrySet().stream()
            .min(Map.Entry.comparingByValue())
            .filter(_ -> weightsByTenant.size() >= MAX_TENANTS);
    if (labelMeter.getWaitMs(1) == 0
        && evictionCandidate
            .filter(candidate -> 2 * candidate.getValue() >= computeTrafficScore(report))
            .isEmpty()) {
      labelMeter.chargeCost(1);
      evictionCandidate.ifPresent(candidate -> weightsByTenant.remove(candidate.getKey()));
      weightsByTenant.put(report.name(), computeTrafficScore(report));
    }
  }

  private void setTenantGauge(
      String name,
      String help,
      List<TenantReport> exportedTenants,
      ToDoubleFunction<TenantReport> valueFunction) {
    gauges.setValuesByLabel(
        "tenant." + name,
        help,
        "tenant",
        exportedTenants.stream().collect(toMap(TenantReport::name, valueFunction::applyAsDouble)));
  }
}
