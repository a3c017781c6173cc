package dev.sluice.app.metrics;

import static java.util.stream.Collectors.toMap;

import dev.sluice.app.api.InputLagReader;
import dev.sluice.app.controlplane.ActivePolicySupplier;
import dev.sluice.app.loss.TopicLosses;
import dev.sluice.app.runtime.InstanceReport;
import dev.sluice.app.runtime.InstanceStatus;
import dev.sluice.event.Stats;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.Hold;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Exports an instance's metrics. Values are collected during a scrape, so Micrometer adds no cost
 * per event. Thread-safe.
 */
public final class PrometheusExporter implements AutoCloseable {
  public static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final String deploymentName;
  private final JvmGcMetrics gcMetrics = new JvmGcMetrics();
  private final InstanceStatus instance;
  private final InputLagReader inputLagReader;
  private final EventMetrics eventMetrics;
  private final TenantMetrics tenantMetrics;
  private final MultiGaugeRegistry gauges = new MultiGaugeRegistry(registry);

  public PrometheusExporter(InstanceStatus instance, InputLagReader inputLagReader) {
    this.instance = instance;
    this.inputLagReader = inputLagReader;
    deploymentName = instance.getContext().getConfig().name();
    registry.config().commonTags("deployment", deploymentName);
    eventMetrics = new EventMetrics(registry, deploymentName);
    tenantMetrics = new TenantMetrics(gauges);
    List.of(new JvmMemoryMetrics(), new ProcessorMetrics(), new UptimeMetrics(), gcMetrics)
        .forEach(binder -> binder.bindTo(registry));
  }

  public synchronized String scrapeMetrics() {
    CompletableFuture<InstanceReport> reportFuture =
        instance.createReport(Question.heaviest(TenantMetrics.MAX_TENANTS), 0);
    String kafkaMetricsText =
        KafkaMetricsFormatter.formatMetrics(instance.getStreams().metrics(), deploymentName);
    ActivePolicySupplier activePolicies =
        instance.getContext().getPolicyStore().getActivePolicies();
    eventMetrics.updateCounts(instance.getCounts(), activePolicies.get());
    gauges.setValuesByLabel(
        "input.lag.events",
        "Consumer lag on an input topic, in offsets",
        "topic",
        inputLagReader.getLagByTopic().orElse(Map.of()));
    gauges.setValue(
        "intake.stopped",
        "1 if a drain has stopped input consumption",
        instance.isIntakeStopped() ? 1 : 0);
    Stats stats = instance.getStats();
    gauges.setValue(
        "backlog.events",
        "Waiting events, including those on the retry topic",
        stats.waitingEvents());
    gauges.setValue(
        "backlog.bytes", "Bytes of the keys and values of waiting events", stats.waitingBytes());
    gauges.setValue("backlog.tenants", "Tenants with a backlog", stats.waitingTenants());
    gauges.setValue(
        "policy.version",
        "The active version of the policies",
        activePolicies.getPolicyVersion().version());
    gauges.setValuesByLabel(
        "policy.problem",
        "1 while the active policies may be outdated",
        "cause",
        instance.getPolicyProblems().entrySet().stream()
            .collect(toMap(Map.Entry::getKey, problem -> problem.getValue().isPresent() ? 1 : 0)));
    gauges.setValue(
        "overrides",
        "Active overrides in the deployment",
        activePolicies.get().controls().overrides().size());
    gauges.setValue(
        "paused.tenants",
        "Tenants that an operator has paused in the deployment",
        activePolicies.getControlsVersion().pauses().size());
    updateLossGauges(instance.getLossesByTopic());
    updateDownstreamGauges(instance.getDownstreamReport());
    updatePartitionGauges(reportFuture.join());
    return registry.scrape() + kafkaMetricsText;
  }

  private void updateLossGauges(Map<String, TopicLosses> lossesByTopic) {
    gauges.setValuesByLabel(
        "deleted.unread.records",
        "Records that were deleted before the deployment read or released them",
        "topic",
        lossesByTopic.entrySet().stream()
            .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().recordCount())));
    gauges.setValuesByLabel(
        "deleted.unread.timestamp.seconds",
        "The Unix time at which the last such deletion was detected, or 0",
        "topic",
        lossesByTopic.entrySet().stream()
            .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().lastLossTimeMs() / 1000)));
  }

  private void updateDownstreamGauges(Optional<DownstreamReport> report) {
    gauges.setValue(
        "downstream.cap.per.second",
        "The current cap on the total rate of all tenants",
        report.map(DownstreamReport::cap).orElse(null));
    gauges.setValue(
        "downstream.used.per.second",
        "The total rate that counts against the cap",
        report.map(DownstreamReport::used).orElse(null));
    gauges.setValue(
        "downstream.breaker.open",
        "1 while the circuit breaker is open",
        report
            .map(downstream -> downstream.state() == DownstreamReport.State.BREAKER_OPEN ? 1 : 0)
            .orElse(null));
    gauges.setValue(
        "downstream.signal.missing",
        "1 while the lag or the query has no usable value",
        report.map(downstream -> downstream.signalMissing() ? 1 : 0).orElse(null));
    gauges.setValue(
        "downstream.lag.events",
        "The lag of the monitored consumer group",
        report.map(DownstreamReport::lag).orElse(null));
    gauges.setValue(
        "downstream.load",
        "The value of the configured Prometheus query",
        report.map(DownstreamReport::load).orElse(null));
  }

  private void updatePartitionGauges(InstanceReport report) {
    List<PartitionReport> partitions = report.partitions();
    gauges.setValue("ready", "1 while the readiness check passes", report.ready() ? 1 : 0);
    gauges.setValue(
        "partitions",
        "Partitions assigned to this instance whose stream thread responded",
        partitions.size());
    gauges.setValue(
        "backlog.age.seconds",
        "The age of the oldest waiting event",
        partitions.stream().mapToLong(PartitionReport::oldestAgeMs).max().orElse(0) / 1000.0);
    gauges.setValue(
        "dead.letter.paused.tenants",
        "Tenants that a dead letter has paused",
        partitions.stream().mapToLong(PartitionReport::pausedTenants).sum());
    gauges.setValuesByLabel(
        "lost.events",
        "Events lost from the retry topic since the first start",
        "partition",
        partitions.stream()
            .collect(
                toMap(
                    partition -> Integer.toString(partition.partition()),
                    partition -> partition.stats().lost(),
                    Math::max)));
    gauges.setValuesByLabel(
        "held.tenants",
        "Tenants with a backlog, by the cause of the hold",
        "cause",
        Stream.of(Hold.values())
            .filter(hold -> hold != Hold.NOTHING)
            .collect(
                toMap(
                    Hold::toString,
                    hold ->
                        partitions.stream()
                            .mapToLong(partition -> partition.heldTenants().getOrDefault(hold, 0L))
                            .sum())));
    tenantMetrics.updateGauges(
        partitions.stream().flatMap(partition -> partition.tenants().stream()).toList(),
        report.current().offered(),
        System.nanoTime() / 1_000_000);
  }

  @Override
  public void close() {
    gcMetrics.close();
    registry.close();
  }
}
