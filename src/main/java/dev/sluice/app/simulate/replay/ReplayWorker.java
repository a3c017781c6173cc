package dev.sluice.app.simulate.replay;

import dev.sluice.app.simulate.stats.WorkerAccumulator;
import dev.sluice.app.simulate.trace.SimulationHeapBudget;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.event.Tenant;
import dev.sluice.internal.streams.record.TenantPartitioner;
import dev.sluice.report.Counts;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One thread's part of a replay. It runs limiters on a virtual clock that jumps to the next
 * arrival, release or commit.
 */
public final class ReplayWorker implements AutoCloseable {
  /**
   * The replay starts this long before the first event, so that the cap has sent its first grants.
   */
  private static final long WARM_UP_MS = 5000;

  private static final int STEPS_PER_HEAP_CHECK = 1024;

  /**
   * The number of replay steps between flushes of all limiters. It bounds their total unwritten
   * changes.
   */
  private static final int STEPS_PER_FLUSH = 1 << 17;

  private final Trace trace;
  private final WorkerAccumulator accumulator;
  private final SimulationHeapBudget heapBudget;
  private final DiskSpillStore spillStore;
  private final List<SimulatedTask> tasks = new ArrayList<>();
  private long nowMs;
  private long stepCount;

  ReplayWorker(
      Trace trace,
      SimulationScenario scenario,
      WorkerAccumulator accumulator,
      SimulationHeapBudget heapBudget) {
    this.trace = trace;
    this.accumulator = accumulator;
    this.heapBudget = heapBudget;
    spillStore = new DiskSpillStore(heapBudget.getStoreBytes());
    nowMs = Math.max(0, trace.getFirstMs() - WARM_UP_MS);
    while (tasks.size() < scenario.partitions()) {
      tasks.add(
          new SimulatedTask(
              scenario, trace.layout, heapBudget, accumulator, spillStore, tasks, nowMs));
    }
  }

  public void offer(long[] row, @Nullable String plan) {
    advanceTo(row[TraceRowLayout.TIME_INDEX]);
    Tenant tenant = trace.getTenant(TraceRowLayout.getTenantId(row));
    accumulator.recordArrival(row, plan);
    findOwningTask(tenant).offer(tenant, new TraceEvent(trace.layout, row, plan), nowMs);
    accumulator.updatePeaks(row);
    countStepAndFlushIfDue();
  }

  private SimulatedTask findOwningTask(@Nullable Tenant tenant) {
    return tasks.get(
        tenant == null || tasks.size() == 1
            ? 0
            : TenantPartitioner.getPartition(tenant.bytes(), tasks.size()));
  }

  /** Runs the work that is due up to {@code timeMs}, before the events that arrive at that time. */
  private void advanceTo(long timeMs) {
    while (nowMs < timeMs && runNextDueWork(timeMs)) {
      countStepAndFlushIfDue();
    }
    nowMs = timeMs;
  }

  /** Runs until no waiting event can be released. */
  void drain() {
    while (accumulator.getWaitingCount() > 0 && runNextDueWork(SimulatedTask.NEVER - 1)) {
      countStepAndFlushIfDue();
    }
    accumulator.flushMillisecondCounts();
  }

  /** Runs the work with the earliest due time. Returns false if that is after {@code timeMs}. */
  private boolean runNextDueWork(long timeMs) {
    long dueMs = SimulatedTask.NEVER;
    for (SimulatedTask task : tasks) {
      dueMs = Math.min(dueMs, task.getDueMs());
    }
    if (dueMs > timeMs) {
      return false;
    }
    nowMs = dueMs;
    for (SimulatedTask task : tasks) {
      if (task.getDueMs() <= nowMs) {
        task.runDueWork(nowMs);
      }
    }
    return true;
  }

  private void countStepAndFlushIfDue() {
    if (++stepCount % STEPS_PER_HEAP_CHECK == 0) {
      heapBudget.checkReplayHeapUsage(
          accumulator.getHeapBytes() + tasks.stream().mapToLong(SimulatedTask::getHeapBytes).sum());
    }
    if (stepCount % STEPS_PER_FLUSH == 0 && tasks.size() > 1) {
      tasks.forEach(SimulatedTask::flush);
    }
  }

  void addCountsTo(Counts totals) {
    tasks.forEach(task -> totals.add(task.getCounts()));
  }

  @Override
  public void close() {
    spillStore.close();
  }
}
