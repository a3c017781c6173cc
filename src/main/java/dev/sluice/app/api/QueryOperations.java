package dev.sluice.app.api;

import static dev.sluice.app.api.ArgumentValidator.parseChoice;
import static dev.sluice.app.api.ArgumentValidator.validateRange;
import static dev.sluice.app.api.ArgumentValidator.validateSearch;

import dev.sluice.app.api.ApiReply.DeploymentOverview;
import dev.sluice.app.api.ApiReply.InstanceView;
import dev.sluice.app.api.ApiReply.TenantList;
import dev.sluice.app.controlplane.ActivePolicySupplier;
import dev.sluice.app.controlplane.ControlsVersion;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.runtime.DeploymentContext;
import dev.sluice.app.runtime.InstanceReport;
import dev.sluice.app.runtime.ThroughputRecorder;
import dev.sluice.app.runtime.ThroughputSeries;
import dev.sluice.event.Stats;
import dev.sluice.event.Tenant;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * The read-only API operations on traffic and tenants, which aggregate the reports of all
 * instances.
 */
record QueryOperations(
    DeploymentContext context,
    ScatterGatherClient scatterGatherClient,
    InputLagReader inputLagReader) {
  static final int MAX_TENANT_LIMIT = 1000;
  private static final int DEFAULT_TENANT_LIMIT = 50;
  private static final int OVERVIEW_TENANT_COUNT = 8;
  private static final int DEFAULT_SERIES_SECONDS = 300;

  DeploymentOverview getOverview(ApiRequest.GetOverview request) {
    int seconds =
        validateRange(
            "seconds",
            request.seconds(),
            0,
            ThroughputRecorder.MAX_SECONDS,
            DEFAULT_SERIES_SECONDS);
    CompletableFuture<Optional<Map<String, Long>>> lagFuture =
        CompletableFuture.supplyAsync(inputLagReader::getLagByTopic, Thread::startVirtualThread);
    ScatterGatherClient.AggregatedResponse response =
        scatterGatherClient.queryAllInstances(Question.heaviest(OVERVIEW_TENANT_COUNT), seconds);
    List<TenantView> tenants = streamTenantViews(response).toList();
    return new DeploymentOverview(
        context.getConfig().name(),
        context.getConfig().topics().getOutputsByInput(),
        System.currentTimeMillis(),
        getActivePolicies().getPolicyVersion().version(),
        response
            .streamInstanceReports()
            .map(InstanceReport::current)
            .reduce(
                ThroughputSeries.ThroughputSample.ZERO, ThroughputSeries.ThroughputSample::plus),
        response.partitions().stream().map(PartitionReport::stats).reduce(Stats.NONE, Stats::plus),
        response.partitions().stream().mapToLong(PartitionReport::oldestAgeMs).max().orElse(0),
        getActivePolicies().getControlsVersion().pauses().size()
            + response.partitions().stream().mapToLong(PartitionReport::pausedTenants).sum(),
        lagFuture
            .join()
            .map(byTopic -> byTopic.values().stream().mapToLong(Long::longValue).sum())
            .orElse(null),
        response.partitions().stream()
            .map(PartitionReport::downstream)
            .filter(Objects::nonNull)
            .findAny()
            .orElse(null),
        response
            .streamInstanceReports()
            .map(InstanceReport::series)
            .reduce(ThroughputSeries::plus)
            .orElse(new ThroughputSeries(1000, List.of())),
        selectHeaviestTenants(tenants),
        response.responses().stream().map(QueryOperations::toInstanceView).toList(),
        response
            .streamInstanceReports()
            .flatMap(report -> report.problems().stream())
            .distinct()
            .toList(),
        response.coverage());
  }

  /**
   * Selects the tenants for the overview. Up to half are those with the largest backlogs, and the
   * rest are those with the highest offered rates.
   */
  private static List<TenantView> selectHeaviestTenants(List<TenantView> tenants) {
    return Stream.concat(
            tenants.stream()
                .filter(view -> view.report().waitingEvents() > 0)
                .sorted(TenantView.BY_BACKLOG_SIZE)
                .limit(OVERVIEW_TENANT_COUNT / 2),
            tenants.stream().sorted(TenantView.BY_OFFERED_RATE))
        .distinct()
        .limit(OVERVIEW_TENANT_COUNT)
        .sorted(TenantView.BY_OFFERED_RATE)
        .toList();
  }

  private static InstanceView toInstanceView(ScatterGatherClient.InstanceResponse response) {
    InstanceReport report = response.report();
    InstanceIdAndAddress member = response.member();
    return report == null
        ? new InstanceView(member.id(), member.address(), null, null, List.of(), response.error())
        : new InstanceView(
            member.id(),
            member.address(),
            report.ready(),
            report.policyVersion(),
            report.partitions().stream().map(PartitionReport::partition).sorted().toList(),
            null);
  }

  TenantList listTenants(ApiRequest.ListTenants request) {
    int limit = validateRange("limit", request.limit(), 1, MAX_TENANT_LIMIT, DEFAULT_TENANT_LIMIT);
    boolean sortsByBacklog =
        request.sort() != null
            && parseChoice("sort", request.sort(), List.of("offered", "waiting")).equals("waiting");
    ScatterGatherClient.AggregatedResponse response =
        scatterGatherClient.queryAllInstances(
            new Question(null, validateSearch(request.search()), limit + 1), 0);
    List<TenantView> matches =
        streamTenantViews(response)
            .filter(view -> !request.paused() || view.isPaused())
            .sorted(sortsByBacklog ? TenantView.BY_BACKLOG_SIZE : TenantView.BY_OFFERED_RATE)
            .toList();
    return new TenantList(
        matches.subList(0, Math.min(limit, matches.size())),
        matches.size() > limit,
        response.coverage());
  }

  TenantView getTenant(Tenant tenant) {
    ScatterGatherClient.AggregatedResponse response =
        scatterGatherClient.queryAllInstances(Question.about(tenant), 0);
    return streamTenantViews(response)
        .findFirst()
        .orElseThrow(
            () -> RequestRejectedException.unavailable(response.coverage().describeFailure()));
  }

  /**
   * Returns the tenant's report, or empty if its partition does not respond. A pause or override
   * does not need the report, and can still be applied.
   */
  Optional<TenantReport> findTenantReport(Tenant tenant) {
    return scatterGatherClient
        .queryAllInstances(Question.about(tenant), 0)
        .streamTenantReports()
        .findFirst();
  }

  private Stream<TenantView> streamTenantViews(ScatterGatherClient.AggregatedResponse response) {
    ControlsVersion controls = getActivePolicies().getControlsVersion();
    return response.streamTenantReports().map(report -> TenantView.of(report, controls));
  }

  private ActivePolicySupplier getActivePolicies() {
    return context.getPolicyStore().getActivePolicies();
  }
}
