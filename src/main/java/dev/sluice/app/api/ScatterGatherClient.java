package dev.sluice.app.api;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.api.ApiReply.PartitionCoverage;
import dev.sluice.app.config.BearerToken;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.runtime.DeploymentContext;
import dev.sluice.app.runtime.InstanceReport;
import dev.sluice.app.runtime.InstanceStatus;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sends a query to every instance of a deployment in parallel, merges the reports, and records
 * which partitions are missing. Thread-safe.
 */
final class ScatterGatherClient {
  private static final int GROUP_TIMEOUT_MS = 3000;

  /**
   * The timeout of one instance's request to another. It exceeds the time for which the receiver
   * waits for its stream threads, which is under 1 s.
   */
  private static final Duration INSTANCE_REQUEST_TIMEOUT = Duration.ofMillis(1500);

  /** The timeout of a CLI command's request to an instance. It allows for a cold JVM. */
  private static final Duration CLI_REQUEST_TIMEOUT = Duration.ofSeconds(5);

  /**
   * One instance's report or failure.
   *
   * @param error why the request failed, or null if {@code report} is present
   */
  record InstanceResponse(
      InstanceIdAndAddress member, @Nullable InstanceReport report, @Nullable String error) {}

  /** The responses of all instances, with one report for each partition that responded. */
  record AggregatedResponse(
      List<InstanceResponse> responses,
      List<PartitionReport> partitions,
      PartitionCoverage coverage) {
    Stream<InstanceReport> streamInstanceReports() {
      return responses.stream().map(InstanceResponse::report).filter(Objects::nonNull);
    }

    Stream<TenantReport> streamTenantReports() {
      return partitions.stream().flatMap(partition -> partition.tenants().stream());
    }
  }

  private final DeploymentContext context;
  private final @Nullable InstanceStatus localInstance;
  private final Optional<BearerToken> token;
  private final RefreshingCache<List<InstanceIdAndAddress>> memberCache;
  private @Nullable ApiClient apiClient;

  ScatterGatherClient(
      DeploymentContext context,
      @Nullable InstanceStatus localInstance,
      Optional<BearerToken> token) {
    this.context = context;
    this.localInstance = localInstance;
    this.token = token;
    ConsumerGroupAdmin group = context.getAdmin().getGroup(context.getConfig().name());
    memberCache =
        new RefreshingCache<>(() ->
            group.fetchMembers(GROUP_TIMEOUT_MS).stream()
                .map(InstanceIdAndAddress::fromGroupMember)
                .flatMap(Optional::stream)
                .distinct()
                .toList());
  }

  AggregatedResponse queryAllInstances(Question query, int seriesSeconds) {
    Optional<List<InstanceIdAndAddress>> cachedMembers = memberCache.get();
    AggregatedResponse response = queryGroupMembers(cachedMembers, query, seriesSeconds);
    Optional<List<InstanceIdAndAddress>> refreshedMembers =
        response.coverage().complete() ? cachedMembers : memberCache.awaitRefresh();
    return refreshedMembers.map(Set::copyOf).equals(cachedMembers.map(Set::copyOf))
        ? response
        : queryGroupMembers(refreshedMembers, query, seriesSeconds);
  }

  private AggregatedResponse queryGroupMembers(
      Optional<List<InstanceIdAndAddress>> cachedMembers, Question query, int seriesSeconds) {
    List<CompletableFuture<InstanceResponse>> pendingResponses = new ArrayList<>();
    if (localInstance != null) {
      InstanceIdAndAddress self = localInstance.getIdentity();
      pendingResponses.add(
          InstanceReporter.createReport(localInstance, query, seriesSeconds)
              .thenApply(report -> new InstanceResponse(self, report, null)));
    }
    cachedMembers.orElse(List.of()).stream()
        .filter(member ->
            localInstance == null || !member.id().equals(localInstance.getIdentity().id()))
        .forEach(member -> pendingResponses.add(queryRemoteInstance(member, query, seriesSeconds)));
    int partitionCount = context.getPartitionCount();
    List<InstanceResponse> responses =
        pendingResponses.stream()
            .map(CompletableFuture::join)
            .sorted(Comparator.comparing(response -> response.member().address()))
            .toList();
    // During a rebalance, two instances may report one partition. A ready instance takes priority.
    Map<Integer, PartitionReport> partitions = new TreeMap<>();
    responses.stream()
        .map(InstanceResponse::report)
        .filter(Objects::nonNull)
        .sorted(Comparator.comparing(InstanceReport::ready))
        .forEach(report ->
            report
                .partitions()
                .forEach(partition -> partitions.put(partition.partition(), partition)));
    List<Integer> missingPartitions =
        IntStream.range(0, partitionCount)
            .boxed()
            .filter(partitionNumber -> !partitions.containsKey(partitionNumber))
            .toList();
    return new AggregatedResponse(
        responses,
        List.copyOf(partitions.values()),
        new PartitionCoverage(
            missingPartitions.isEmpty(),
            partitionCount,
            missingPartitions,
            missingPartitions.isEmpty()
                ? List.of()
                : describeFailureCauses(responses, cachedMembers.isPresent())));
  }

  private static List<String> describeFailureCauses(
      List<InstanceResponse> responses, boolean areMembersKnown) {
    List<String> errors =
        responses.stream().map(InstanceResponse::error).filter(Objects::nonNull).toList();
    if (!errors.isEmpty()) {
      return errors;
    }
    if (!areMembersKnown) {
      return List.of("the consumer group's members could not be fetched from Kafka");
    }
    Optional<String> problem =
        responses.stream()
            .map(InstanceResponse::report)
            .filter(report -> report != null && !report.ready())
            .flatMap(report -> requireNonNull(report).problems().stream())
            .findFirst();
    return List.of(
        responses.isEmpty()
            ? "no instance is running"
            : problem.orElse(
                "the partitions are being reassigned or restored, or their stream thread is blocked"));
  }

  private CompletableFuture<InstanceResponse> queryRemoteInstance(
      InstanceIdAndAddress member, Question query, int seriesSeconds) {
    if (member.address().isEmpty()) {
      return CompletableFuture.completedFuture(
          new InstanceResponse(
              member,
              null,
              "instance %s has no API: its `http` is off, or it lacks %s"
                  .formatted(member.id(), BearerToken.VARIABLE)));
    }
    ApiRequest.GetInstanceReport request =
        new ApiRequest.GetInstanceReport(
            member.id(),
            query.tenant() == null ? null : query.tenant().toEscapedName(),
            query.search(),
            (long) query.most(),
            (long) seriesSeconds);
    return getApiClient()
        .sendRequest(
            "http://" + member.address(),
            request,
            localInstance == null ? CLI_REQUEST_TIMEOUT : INSTANCE_REQUEST_TIMEOUT)
        .thenApply(body ->
            new InstanceResponse(
                member, ApiJson.MAPPER.convertValue(body, InstanceReport.class), null))
        .exceptionally(failure ->
            new InstanceResponse(
                member,
                null,
                "instance %s: %s"
                    .formatted(
                        member.id(),
                        Objects.requireNonNullElse(failure.getCause(), failure).getMessage())));
  }

  /** Creates the client lazily, because a single-instance deployment never needs it. */
  private synchronized ApiClient getApiClient() {
    if (apiClient == null) {
      apiClient = new ApiClient(token);
    }
    return apiClient;
  }
}
