package dev.sluice.app.simulate.report;

import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The results of a simulation, and the table cells that the text and HTML renderers share.
 *
 * @param suggestion the suggested configuration as YAML, or null without {@code --suggest}
 */
public record SimulationReport(
    long eventCount,
    int tenantCount,
    long firstMs,
    long lastMs,
    boolean hasSizes,
    List<SimulationResult> results,
    List<String> notes,
    @Nullable String suggestion) {

  static final List<String> TENANT_COLUMNS =
      List.of(
          "Policy",
          "Events",
          "Passed",
          "Waited",
          "Refused",
          "p50",
          "p99",
          "Max",
          "Backlog",
          "Disk",
          "Peak out");

  public static SimulationReport of(
      Trace trace,
      Configuration config,
      List<SimulationResult> results,
      @Nullable String suggestion) {
    Set<String> notes = new LinkedHashSet<>(trace.getNotes());
    if (!config.appliedVariables().isEmpty()) {
      notes.add(
          "These variables override the configuration: "
              + String.join(", ", config.appliedVariables()));
    }
    for (SimulationResult result : results) {
      for (String note : result.notes()) {
        boolean appliesToAll = results.stream().allMatch(other -> other.notes().contains(note));
        notes.add(appliesToAll ? note : result.scenarioName() + ": " + note);
      }
    }
    return new SimulationReport(
        trace.getEventCount(),
        trace.getTenantCount(),
        trace.getFirstMs(),
        trace.getLastMs(),
        trace.hasSizes(),
        results,
        List.copyOf(notes),
        suggestion);
  }

  String formatHeadline() {
    return "%s of %s over %s, from %s"
        .formatted(
            DisplayFormat.formatCount(eventCount, "event"),
            DisplayFormat.formatCount(tenantCount, "tenant"),
            DisplayFormat.formatDuration(lastMs - firstMs),
            Instant.ofEpochSecond(firstMs / 1000));
  }

  /** Returns one row per statistic: its label, followed by one cell per scenario. */
  List<List<String>> buildSummaryRows() {
    List<List<String>> rows = new ArrayList<>();
    rows.add(buildPercentageRow("Passed immediately", OutcomeStats::passedCount));
    rows.add(buildPercentageRow("Waited", OutcomeStats::waitedCount));
    rows.add(buildPercentageRow("Refused", OutcomeStats::getRefusedCount));
    Map<String, ToLongFunction<OutcomeStats>> optionalRows = new LinkedHashMap<>();
    optionalRows.put("  dropped", OutcomeStats::droppedCount);
    for (Reason reason : Reason.values()) {
      optionalRows.put(
          "  " + reason, stats -> stats.deadLettersByReason().getOrDefault(reason, 0L));
    }
    optionalRows.put("Held by a pause", OutcomeStats::getHeldCount);
    optionalRows.put("Through the retry topic", OutcomeStats::retriedCount);
    optionalRows.forEach((label, counter) -> {
      if (results.stream().anyMatch(result -> counter.applyAsLong(result.total()) > 0)) {
        rows.add(buildPercentageRow(label, counter));
      }
    });
    rows.add(buildRow("Delay p50", result -> formatDelay(result.total().delays().p50Ms())));
    rows.add(buildRow("Delay p90", result -> formatDelay(result.total().delays().p90Ms())));
    rows.add(buildRow("Delay p99", result -> formatDelay(result.total().delays().p99Ms())));
    rows.add(buildRow("Delay max", result -> formatDelay(result.total().delays().maxMs())));
    rows.add(
        buildRow(
            "Tenants held or refused",
            result ->
                DisplayFormat.formatCount(
                    result.tenants().stream()
                        .filter(tenantResult ->
                            tenantResult.tenant() != null && countAffectedEvents(tenantResult) > 0)
                        .count())));
    rows.add(
        buildRow(
            "Peak backlog", result -> DisplayFormat.formatCount(result.total().peakBacklog())));
    rows.add(buildRow("Peak disk usage", result -> formatDiskUsage(result.total())));
    rows.add(
        buildRow(
            "Peak rate in",
            result -> DisplayFormat.formatCount(result.arrivals().getPeak()) + "/s"));
    rows.add(
        buildRow(
            "Peak rate downstream",
            result -> DisplayFormat.formatCount(result.total().peakReleasesPerSecond()) + "/s"));
    rows.add(buildRow("Final drain time", result -> formatDelay(result.endMs() - lastMs)));
    return rows;
  }

  private List<String> buildPercentageRow(String label, ToLongFunction<OutcomeStats> counter) {
    return buildRow(
        label,
        result -> {
          long matchingCount = counter.applyAsLong(result.total());
          return String.format(
              Locale.ROOT,
              "%,d (%.1f%%)",
              matchingCount,
              100.0 * (double) matchingCount / (double) eventCount);
        });
  }

  private List<String> buildRow(String label, Function<SimulationResult, String> cellFormatter) {
    return Stream.concat(Stream.of(label), results.stream().map(cellFormatter)).toList();
  }

  /**
   * Returns up to {@code maxCount} indexes into each result's tenant list, ordered by the tenant's
   * highest affected event count in any scenario, then by event count, then by name.
   */
  List<Integer> rankTenants(int maxCount) {
    List<SimulationResult.TenantResult> tenantResults = results.getFirst().tenants();
    long[] affectedCounts = new long[tenantResults.size()];
    for (SimulationResult result : results) {
      Arrays.setAll(
          affectedCounts,
          index ->
              Math.max(affectedCounts[index], countAffectedEvents(result.tenants().get(index))));
    }
    return IntStream.range(0, tenantResults.size())
        .boxed()
        .sorted(
            Comparator.comparingLong((Integer index) -> -affectedCounts[index])
                .thenComparingLong(index -> -tenantResults.get(index).stats().eventCount())
                .thenComparing(
                    index -> tenantResults.get(index).tenant(),
                    Comparator.nullsFirst(Comparator.naturalOrder())))
        .limit(maxCount)
        .toList();
  }

  private static long countAffectedEvents(SimulationResult.TenantResult tenant) {
    return tenant.stats().eventCount() - tenant.stats().passedCount();
  }

  static String formatTenantName(SimulationResult.TenantResult tenantResult) {
    Tenant tenant = tenantResult.tenant();
    return tenant == null
        ? "(no tenant)"
        : tenant.bytes().length == 0 ? "(shared)" : tenant.toEscapedName();
  }

  /** Returns the tenant's cells in the order of {@link #TENANT_COLUMNS}. */
  List<String> buildTenantCells(SimulationResult.TenantResult tenant) {
    OutcomeStats stats = tenant.stats();
    return List.of(
        tenant.policy() == null ? "-" : tenant.policy().name(),
        DisplayFormat.formatCount(stats.eventCount()),
        DisplayFormat.formatCount(stats.passedCount()),
        DisplayFormat.formatCount(stats.waitedCount()),
        DisplayFormat.formatCount(stats.getRefusedCount()),
        formatDelay(stats.delays().p50Ms()),
        formatDelay(stats.delays().p99Ms()),
        formatDelay(stats.delays().maxMs()),
        DisplayFormat.formatCount(stats.peakBacklog()),
        formatDiskUsage(stats),
        DisplayFormat.formatCount(stats.peakReleasesPerSecond()) + "/s");
  }

  private String formatDiskUsage(OutcomeStats stats) {
    return hasSizes ? DisplayFormat.formatBytes(stats.peakDiskBytes()) : "-";
  }

  static String formatDelay(long millis) {
    return millis == 0 ? "0" : millis < 1000 ? millis + "ms" : DisplayFormat.formatDuration(millis);
  }
}
