package dev.sluice.app.simulate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.simulate.replay.ReplayEngine;
import dev.sluice.app.simulate.replay.SimulationScenario;
import dev.sluice.app.simulate.source.TraceFileSource;
import dev.sluice.app.simulate.stats.OutcomeStats;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.SimulationHeapBudget;
import dev.sluice.app.simulate.trace.TimeRange;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.event.Tenant;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A configuration and a trace to replay under it. Event times are relative to {@link #START_MS},
 * which is on an hour boundary.
 */
public final class SimulationFixture implements AutoCloseable {
  public static final long START_MS = 1_700_002_800_000L;
  public static final long LARGEST_RECORD_BYTES = 1000;
  public static final ProgressListener NO_PROGRESS = (_, _, _) -> {};

  public final Configuration config;
  public final SimulationScenario scenario;
  public final Trace trace;

  public SimulationFixture(String settings) {
    this(settings, 1, 64 << 20);
  }

  public SimulationFixture(String settings, int partitions, long heapBytes) {
    config = loadConfiguration("topics: {input: in}\n" + settings);
    scenario = SimulationScenario.of("test", config, LARGEST_RECORD_BYTES, partitions);
    trace =
        new Trace(
            SimulationScenario.createTraceRowLayout(List.of(scenario)),
            TimeRange.ALL,
            new SimulationHeapBudget(heapBytes, 1, 1));
  }

  public static Configuration loadConfiguration(String yaml) {
    try {
      return new ConfigurationLoader(Map.of(), Map.of(), Map.of())
          .load("test.yaml", new ByteArrayInputStream(yaml.getBytes(UTF_8)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Returns the YAML of a default policy. {@code limitsAndSettings} is the text after {@code
   * limits:}.
   */
  public static String createPolicyYaml(String limitsAndSettings) {
    return "policies: [{name: default, limits: " + limitsAndSettings + "}]\n";
  }

  /** Adds {@code count} events of 100 bytes each. */
  public SimulationFixture addEvents(int count, String tenant, long atMs) {
    for (int i = 0; i < count; i++) {
      trace.addEvent(
          START_MS + atMs, tenant.getBytes(UTF_8), 100, new long[trace.layout.getWidth()]);
    }
    return this;
  }

  public SimulationFixture readFile(Path file) {
    TraceFileSource.readFiles(
        List.of(file),
        new TraceFileSource.ParsingOptions(null, null, 0, null, null),
        config,
        trace,
        NO_PROGRESS);
    return this;
  }

  public SimulationResult replay() {
    return ReplayEngine.replayScenario(trace, scenario, NO_PROGRESS);
  }

  public SimulationResult replayAndClose() {
    try (SimulationFixture fixture = this) {
      return replay();
    }
  }

  public static OutcomeStats findTenantStats(SimulationResult result, String tenant) {
    return result.tenants().stream()
        .filter(tenantResult -> Tenant.of(tenant).equals(tenantResult.tenant()))
        .findFirst()
        .orElseThrow()
        .stats();
  }

  @Override
  public void close() {
    trace.close();
  }
}
