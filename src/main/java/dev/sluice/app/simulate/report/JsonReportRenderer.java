package dev.sluice.app.simulate.report;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.sluice.app.simulate.stats.DelayPercentiles;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.event.Reason;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes the output of {@code sluice simulate --json}. The components of the nested records are its
 * field names, so they must not be renamed.
 */
public final class JsonReportRenderer {
  private static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .enable(
              SerializationFeature.INDENT_OUTPUT, SerializationFeature.WRITE_ENUMS_USING_TO_STRING)
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .build();

  record ReportJson(
      long events,
      int tenants,
      long firstMs,
      long lastMs,
      List<String> notes,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String suggestion,
      List<ScenarioJson> scenarios) {}

  /**
   * One scenario. {@code tenants} is lazy, so that a large report is never held in memory twice.
   */
  record ScenarioJson(
      String name,
      long peakInPerSecond,
      long endMs,
      OutcomeStatsJson total,
      Iterator<TenantJson> tenants) {}

  record TenantJson(
      @Nullable String tenant, @Nullable String policy, @JsonUnwrapped OutcomeStatsJson stats) {}

  /**
   * The statistics of one tenant, or of all. {@code diskBytes} is null if the trace has no sizes.
   */
  record OutcomeStatsJson(
      long events,
      long passed,
      long waited,
      long refused,
      long held,
      long retried,
      long dropped,
      Map<Reason, Long> deadLetters,
      DelayPercentilesJson delayMs,
      long peakDownstreamPerSecond,
      long peakBacklog,
      @Nullable Long diskBytes) {}

  record DelayPercentilesJson(long p50, long p90, long p99, long max) {}

  private JsonReportRenderer() {}

  public static void writeReport(SimulationReport report, PrintWriter out) {
    List<Integer> ranking = report.rankTenants(Integer.MAX_VALUE);
    try {
      MAPPER.writeValue(
          out,
          new ReportJson(
              report.eventCount(),
              report.tenantCount(),
              report.firstMs(),
              report.lastMs(),
              report.notes(),
              report.suggestion(),
              report.results().stream()
                  .map(result -> toScenarioJson(result, ranking, report.hasSizes()))
                  .toList()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    out.println();
  }

  private static ScenarioJson toScenarioJson(
      SimulationResult result, List<Integer> ranking, boolean hasSizes) {
    return new ScenarioJson(
        result.scenarioName(),
        result.arrivals().getPeak(),
        result.endMs(),
        toStatsJson(result.total(), hasSizes),
        ranking.stream()
            .map(index -> toTenantJson(result.tenants().get(index), hasSizes))
            .iterator());
  }

  private static TenantJson toTenantJson(SimulationResult.TenantResult result, boolean hasSizes) {
    return new TenantJson(
        result.tenant() == null ? null : result.tenant().toEscapedName(),
        result.policy() == null ? null : result.policy().name(),
        toStatsJson(result.stats(), hasSizes));
  }

  private static OutcomeStatsJson toStatsJson(OutcomeStats stats, boolean hasSizes) {
    DelayPercentiles delays = stats.delays();
    return new OutcomeStatsJson(
        stats.eventCount(),
        stats.passedCount(),
        stats.waitedCount(),
        stats.getRefusedCount(),
        stats.getHeldCount(),
        stats.retriedCount(),
        stats.droppedCount(),
        stats.deadLettersByReason(),
        new DelayPercentilesJson(delays.p50Ms(), delays.p90Ms(), delays.p99Ms(), delays.maxMs()),
        stats.peakReleasesPerSecond(),
        stats.peakBacklog(),
        hasSizes ? stats.peakDiskBytes() : null);
  }
}
