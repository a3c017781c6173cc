package dev.sluice.app.api;

import static java.util.stream.Collectors.toSet;

import dev.sluice.app.controlplane.ControlsVersion;
import dev.sluice.app.runtime.InstanceReport;
import dev.sluice.app.runtime.InstanceStatus;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Creates an instance's report with a bounded number of tenants. Every partition answers a {@link
 * Question} separately, so an unbounded report would grow with the limit times the partition count.
 */
final class InstanceReporter {
  /** The maximum number of tenants, per sort order or filter, across all partitions. */
  private static final int MAX_TENANTS = 16_384;

  private InstanceReporter() {}

  static CompletableFuture<InstanceReport> createReport(
      InstanceStatus instance, Question query, int seriesSeconds) {
    if (query.tenant() != null) {
      return instance.createReport(query, seriesSeconds);
    }
    Question firstQuery =
        divideTenantLimitAmongPartitions(query, instance.getContext().getPartitionCount());
    return instance
        .createReport(firstQuery, seriesSeconds)
        .thenCompose(report -> {
          // A partition that returned fewer tenants than requested has reported all its matches.
          // MAX_TENANTS is therefore divided only among the partitions whose lists were truncated.
          long truncatedCount =
              report.partitions().stream()
                  .filter(partition -> partition.tenants().size() >= firstQuery.most())
                  .count();
          Question secondQuery =
              truncatedCount == 0
                  ? firstQuery
                  : divideTenantLimitAmongPartitions(query, truncatedCount);
          return secondQuery.most() > firstQuery.most()
              ? instance.createReport(secondQuery, seriesSeconds)
              : CompletableFuture.completedFuture(report);
        })
        .thenApply(report ->
            retainTopTenants(
                report,
                query.most(),
                instance.getContext().getPolicyStore().getActivePolicies().getControlsVersion()));
  }

  private static Question divideTenantLimitAmongPartitions(Question query, long partitionCount) {
    return new Question(
        null, query.search(), Math.clamp(MAX_TENANTS / partitionCount, 0, query.most()));
  }

  /** Retains the top {@code limit} tenants for each sort order and filter of the tenant list. */
  static InstanceReport retainTopTenants(
      InstanceReport report, int limit, ControlsVersion controls) {
    List<TenantView> allTenants =
        report.partitions().stream()
            .flatMap(partition -> partition.tenants().stream())
            .map(tenant -> TenantView.of(tenant, controls))
            .toList();
    Set<String> retainedNames =
        Stream.of(allTenants, allTenants.stream().filter(TenantView::isPaused).toList())
            .flatMap(views ->
                Stream.of(TenantView.BY_OFFERED_RATE, TenantView.BY_BACKLOG_SIZE)
                    .flatMap(order -> views.stream().sorted(order).limit(limit)))
            .map(view -> view.report().name())
            .collect(toSet());
    return new InstanceReport(
        report.id(),
        report.ready(),
        report.policyVersion(),
        report.problems(),
        report.partitions().stream()
            .map(partition -> retainTenants(partition, retainedNames))
            .toList(),
        report.current(),
        report.series());
  }

  private static PartitionReport retainTenants(PartitionReport partition, Set<String> names) {
    return new PartitionReport(
        partition.partition(),
        partition.stats(),
        partition.oldestAgeMs(),
        partition.pausedTenants(),
        partition.heldTenants(),
        partition.downstream(),
        partition.tenants().stream().filter(tenant -> names.contains(tenant.name())).toList());
  }
}
