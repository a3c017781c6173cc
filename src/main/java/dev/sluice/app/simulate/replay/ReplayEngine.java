package dev.sluice.app.simulate.replay;

import dev.sluice.app.simulate.stats.AggregateTimeSeries;
import dev.sluice.app.simulate.stats.DelayHistogram;
import dev.sluice.app.simulate.stats.MillisecondCounts;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.app.simulate.stats.TenantAccumulator;
import dev.sluice.app.simulate.stats.TimeSeries;
import dev.sluice.app.simulate.stats.WorkerAccumulator;
import dev.sluice.app.simulate.trace.BatchingPrefetcher;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.event.Tenant;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Replays a trace through the production limiter in virtual time. Each event arrives at its
 * timestamp, and processing takes no time. Tenants interact only through a cap, so without a cap
 * they are partitioned among parallel {@link ReplayWorker}s. An instance runs once.
 */
public final class ReplayEngine {
  /**
   * The maximum number of worker threads. Each worker scans the entire trace, so more workers give
   * no further speed-up.
   */
  private static final int MAX_WORKERS = 4;

  private static final int DELTAS_PER_PROGRESS_REPORT = 256;

  private final Trace trace;
  private final SimulationScenario scenario;
  private final int workerCount;
  private final TenantAccumulator[] tenantAccumulators;
  private final AggregateTimeSeries aggregate;

  /**
   * The delays of all workers' events. Each worker merges its own into them under this object's
   * lock when it finishes.
   */
  private final DelayHistogram delays = new DelayHistogram();

  private final Counts counts = new Counts();

  public ReplayEngine(Trace trace, SimulationScenario scenario) {
    this(trace, scenario, Math.min(MAX_WORKERS, Runtime.getRuntime().availableProcessors()));
  }

  ReplayEngine(Trace trace, SimulationScenario scenario, int maxThreads) {
    this.trace = trace;
    this.scenario = scenario;
    workerCount =
        scenario.cap() == null ? Math.max(1, Math.min(maxThreads, trace.getTenantCount())) : 1;
    tenantAccumulators = new TenantAccumulator[trace.getTenantIdCount()];
    // Allocate each worker's accumulators contiguously, to avoid false sharing between threads.
    for (int workerIndex = 0; workerIndex < workerCount; workerIndex++) {
      for (int tenant = workerIndex; tenant < tenantAccumulators.length; tenant += workerCount) {
        tenantAccumulators[tenant] = new TenantAccumulator();
      }
    }
    aggregate = new AggregateTimeSeries(trace.getFirstMs());
  }

  /** Replays every event, and continues until no waiting event can be released. */
  public static SimulationResult replayScenario(
      Trace trace, SimulationScenario scenario, ProgressListener progress) {
    return new ReplayEngine(trace, scenario).replayAllEvents(progress);
  }

  SimulationResult replayAllEvents(ProgressListener progress) {
    runWorkers(
        "Replaying " + scenario.name(),
        progress,
        (worker, row) -> worker.offer(row, trace.layout.getPlan(row)));
    return buildResult();
  }

  /**
   * Calls {@code rowHandler} with each row on the thread of the worker that owns the row's tenant.
   * The handler decides whether to offer the row to that worker.
   */
  public void runWorkers(
      String stepName, ProgressListener progress, BiConsumer<ReplayWorker, long[]> rowHandler) {
    List<BatchingPrefetcher<MillisecondCounts>> prefetchers =
        IntStream.range(0, workerCount)
            .mapToObj(workerIndex ->
                new BatchingPrefetcher<MillisecondCounts>(
                    "replay-" + workerIndex,
                    deltaSink -> runWorker(workerIndex, rowHandler, deltaSink)))
            .toList();
    try {
      mergeWorkerTimeSeries(prefetchers, stepName, progress);
    } finally {
      prefetchers.forEach(BatchingPrefetcher::close);
    }
  }

  private void runWorker(
      int workerIndex,
      BiConsumer<ReplayWorker, long[]> rowHandler,
      Consumer<MillisecondCounts> deltaSink) {
    WorkerAccumulator accumulator = new WorkerAccumulator(tenantAccumulators, deltaSink);
    try (ReplayWorker worker =
        new ReplayWorker(
            trace, scenario, accumulator, trace.heapBudget.divideAmongWorkers(workerCount))) {
      trace.forEachRow(row -> {
        if (TraceRowLayout.getTenantId(row) % workerCount == workerIndex) {
          rowHandler.accept(worker, row);
        }
      });
      worker.drain();
      synchronized (this) {
        delays.mergeFrom(accumulator.delays);
        worker.addCountsTo(counts);
      }
    }
  }

  /**
   * Merges the workers' per-millisecond changes into the aggregate time series, in timestamp order.
   */
  private void mergeWorkerTimeSeries(
      List<BatchingPrefetcher<MillisecondCounts>> prefetchers,
      String stepName,
      ProgressListener progress) {
    @Nullable MillisecondCounts[] nextDeltas =
        prefetchers.stream().map(BatchingPrefetcher::next).toArray(MillisecondCounts[]::new);
    for (long mergedCount = 1; ; mergedCount++) {
      long atMs = SimulatedTask.NEVER;
      for (MillisecondCounts delta : nextDeltas) {
        atMs = delta == null ? atMs : Math.min(atMs, delta.atMs);
      }
      if (atMs == SimulatedTask.NEVER) {
        return;
      }
      MillisecondCounts mergedDelta = new MillisecondCounts(atMs);
      for (int i = 0; i < nextDeltas.length; i++) {
        MillisecondCounts delta = nextDeltas[i];
        if (delta != null && delta.atMs == atMs) {
          mergedDelta.mergeFrom(delta);
          nextDeltas[i] = prefetchers.get(i).next();
        }
      }
      aggregate.addMillisecondCounts(mergedDelta);
      if (mergedCount % DELTAS_PER_PROGRESS_REPORT == 0) {
        long completedCount = aggregate.arrivedCount - aggregate.waitingCount;
        progress.onProgress(
            stepName, completedCount, (double) completedCount / (double) trace.getEventCount());
      }
    }
  }

  public TenantAccumulator getTenantAccumulator(int tenantId) {
    return tenantAccumulators[tenantId];
  }

  private SimulationResult buildResult() {
    List<SimulationResult.TenantResult> tenantResults = new ArrayList<>();
    TenantAccumulator total = new TenantAccumulator();
    for (int tenantId = 0; tenantId < tenantAccumulators.length; tenantId++) {
      Tenant tenant = trace.getTenant(tenantId);
      TenantAccumulator accumulator = tenantAccumulators[tenantId];
      Policy policy =
          tenant == null
              ? null
              : scenario.policies().findMatch(tenant, accumulator.getPlan()).policy();
      if (accumulator.getEventCount() > 0) {
        tenantResults.add(new SimulationResult.TenantResult(tenant, policy, accumulator.toStats()));
        total.addCounts(accumulator);
      }
    }
    TimeSeries releases = aggregate.releases.toTimeSeries(aggregate.endMs);
    TimeSeries backlog = aggregate.backlog.toTimeSeries(aggregate.endMs);
    return new SimulationResult(
        scenario.name(),
        total.toStats(delays, backlog.getPeak(), aggregate.peakDiskBytes, releases.getPeak()),
        tenantResults,
        aggregate.endMs,
        aggregate.arrivals.toTimeSeries(aggregate.endMs),
        releases,
        backlog,
        collectNotes());
  }

  private List<String> collectNotes() {
    List<String> notes = new ArrayList<>(scenario.notes());
    if (scenario.policies().all().stream().anyMatch(SimulationScenario::hasShadowLimits)) {
      notes.add(
          String.format(
              Locale.ROOT,
              "Limits in shadow mode are not enforced. They would have delayed %,d events and refused %,d. For the details, remove `mode: shadow`.",
              counts.total(Count.WOULD_WAIT) + counts.total(Count.WOULD_RETRY),
              counts.total(Count.WOULD_DROP) + counts.total(Count.WOULD_DEAD_LETTER)));
    }
    if (aggregate.waitingCount > 0) {
      notes.add(
          String.format(
              Locale.ROOT,
              "Events never released because a dead letter paused their tenant: %,d. They are excluded from the delays.",
              aggregate.waitingCount));
    }
    return notes;
  }
}
