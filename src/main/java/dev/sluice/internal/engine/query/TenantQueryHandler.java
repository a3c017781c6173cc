package dev.sluice.internal.engine.query;

import dev.sluice.event.Stats;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.spi.PartitionOwnership;
import dev.sluice.internal.engine.state.DeadLetterPauseTracker;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.stats.HeavyHitterTracker;
import dev.sluice.internal.engine.stats.TenantRateWindow;
import dev.sluice.internal.engine.storage.PagedBacklogTotals;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.policy.Policies;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.Hold;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.Predicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers queries about a partition's tenants. It writes nothing, so it needs no transaction. */
public final class TenantQueryHandler {
  /**
   * The maximum number of idle tenants that one search examines, because a search blocks the stream
   * thread.
   */
  private static final int MAX_IDLE_SEARCHED = 100_000;

  private final TenantStateRepository states;
  private final DeadLetterPauseTracker pauseTracker;
  private final HeavyHitterTracker heavyHitters;
  private final PartitionMetadata metadata;
  private final PartitionClock clock;
  private final TenantReportBuilder reportBuilder;

  public TenantQueryHandler(
      TenantStateRepository states,
      DeadLetterPauseTracker pauseTracker,
      HeavyHitterTracker heavyHitters,
      PartitionMetadata metadata,
      PartitionClock clock,
      @Nullable StartTimeFairQueue fairQueue) {
    this.states = states;
    this.pauseTracker = pauseTracker;
    this.heavyHitters = heavyHitters;
    this.metadata = metadata;
    this.clock = clock;
    reportBuilder = new TenantReportBuilder(clock, fairQueue);
  }

  /** Reports the selected tenants as they would be under {@code latestPolicies}. */
  public PartitionReport answerQuery(
      Question query,
      PartitionOwnership ownership,
      Stats stats,
      @Nullable DownstreamReport downstream,
      Policies latestPolicies) {
    long oldestAgeMs = 0;
    Map<Hold, Long> tenantCountsByHold = new EnumMap<>(Hold.class);
    // A query for one tenant must not iterate over all queues.
    if (query.tenant() == null) {
      PagedBacklogTotals pagedTotals = metadata.getPagedTotals();
      oldestAgeMs = pagedTotals.estimateOldestAgeMs(clock.getMonotonicMs());
      for (Hold hold : Hold.values()) {
        if (pagedTotals.getTenantCount(hold) > 0) {
          tenantCountsByHold.merge(
              reportBuilder.applyBreaker(hold), pagedTotals.getTenantCount(hold), Long::sum);
        }
      }
      for (TenantBacklog backlog : states.getBacklogs().getBacklogs()) {
        tenantCountsByHold.merge(
            reportBuilder.findHold(backlog.getTenantState(), null), 1L, Long::sum);
        oldestAgeMs = Math.max(oldestAgeMs, reportBuilder.findOldestAgeMs(backlog));
      }
    }
    List<TenantReport> reports =
        selectTenants(query, ownership, latestPolicies)
            .map(tenant -> buildReport(tenant, ownership.partition(), latestPolicies))
            .toList();
    return new PartitionReport(
        ownership.partition(),
        stats,
        oldestAgeMs,
        metadata.getPausedTenantCount(),
        tenantCountsByHold,
        downstream,
        reports);
  }

  private Stream<Tenant> selectTenants(
      Question query, PartitionOwnership ownership, Policies latestPolicies) {
    if (query.tenant() != null) {
      if (!ownership.ownsTenant().test(query.tenant())) {
        return Stream.empty();
      }
      heavyHitters.watchTenant(query.tenant(), clock.getMonotonicSecond());
      return Stream.of(query.tenant());
    }
    byte[] searchBytes = Tenant.parseEscapedName(query.search()).bytes();
    Predicate<Tenant> matchesSearch = tenant -> containsIgnoreCase(tenant.bytes(), searchBytes);
    Stream<Tenant> idleTenants =
        states.getIdleStates().stream()
            .limit(searchBytes.length == 0 ? 0 : MAX_IDLE_SEARCHED)
            .filter(TenantState.class::isInstance)
            .map(RateLimitState::getTenant);
    return Stream.of(
            Stream.concat(streamBusiestTenants(), idleTenants),
            findLargestBacklogs(matchesSearch, query.most()),
            latestPolicies.controls().tenants().filter(ownership.ownsTenant()),
            pauseTracker.getPausedTenants().stream())
        .flatMap(candidates -> candidates.filter(matchesSearch).distinct().limit(query.most()))
        .distinct();
  }

  private Stream<Tenant> streamBusiestTenants() {
    long nowSecond = clock.getMonotonicSecond();
    ToDoubleFunction<TenantRateWindow> offeredRate =
        window -> window.getRatePerSecond(TenantRateWindow.OFFERED, nowSecond);
    return heavyHitters.getAllTenantCounts().stream()
        .filter(window -> window.getWeight() > 0 || offeredRate.applyAsDouble(window) > 0)
        .sorted(Comparator.comparingDouble(offeredRate).reversed())
        .map(TenantRateWindow::getTenant);
  }

  private Stream<Tenant> findLargestBacklogs(Predicate<Tenant> matchesSearch, int maxCount) {
    PriorityQueue<TenantBacklog> largest =
        new PriorityQueue<>(Comparator.comparingLong(TenantBacklog::getEventCount));
    states
        .getBacklogs()
        .getBacklogs()
        .forEach(backlog -> {
          boolean isLarger =
              largest.size() < maxCount
                  || (maxCount > 0 && backlog.getEventCount() > largest.element().getEventCount());
          if (isLarger && matchesSearch.test(backlog.getTenantState().getTenant())) {
            largest.add(backlog);
            if (largest.size() > maxCount) {
              largest.remove();
            }
          }
        });
    return largest.stream().map(backlog -> backlog.getTenantState().getTenant());
  }

  /** Ignores the case of ASCII letters only, because a tenant name need not be text. */
  private static boolean containsIgnoreCase(byte[] name, byte[] searchBytes) {
    for (int start = 0; start + searchBytes.length <= name.length; start++) {
      int matchedLength = 0;
      while (matchedLength < searchBytes.length
          && toLowerCase(name[start + matchedLength]) == toLowerCase(searchBytes[matchedLength])) {
        matchedLength++;
      }
      if (matchedLength == searchBytes.length) {
        return true;
      }
    }
    return false;
  }

  private static int toLowerCase(byte b) {
    return b >= 'A' && b <= 'Z' ? b - 'A' + 'a' : b;
  }

  private TenantReport buildReport(Tenant tenant, int partition, Policies latestPolicies) {
    TenantRateWindow window = heavyHitters.findTenantCounts(tenant);
    TenantState snapshot =
        states.createSnapshot(tenant, window == null ? null : window.getPlan(), latestPolicies);
    return reportBuilder.buildReport(
        snapshot, partition, window == null ? null : window.getRates(clock.getMonotonicSecond()));
  }
}
