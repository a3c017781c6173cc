package dev.sluice.app.simulate.replay;

import dev.sluice.app.simulate.stats.WorkerAccumulator;
import dev.sluice.app.simulate.trace.SimulationHeapBudget;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.engine.spi.CapConfig;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.engine.spi.MaintenanceMode;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policy;
import dev.sluice.report.Counts;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One partition's limiter in a model of a Kafka Streams task. Cap messages are delivered at the
 * task's next commit.
 */
final class SimulatedTask implements EventSink<TraceEvent> {
  static final long NEVER = PartitionLimiter.NO_TICK;

  /** The commit interval of a production task. */
  private static final long COMMIT_INTERVAL_MS = 100;

  private final PartitionLimiter<TraceEvent> limiter;
  private final WorkerAccumulator accumulator;
  private final List<SimulatedTask> allTasks;

  private List<Runnable> uncommittedDeliveries = new ArrayList<>();
  private long nowMs;
  private long nextCommitMs = NEVER;
  private long nextTickMs;
  private boolean hasNewWork = true;

  /**
   * Creates the task of partition {@code allTasks.size()}. The caller then appends it to the list.
   */
  SimulatedTask(
      SimulationScenario scenario,
      TraceRowLayout layout,
      SimulationHeapBudget heapBudget,
      WorkerAccumulator accumulator,
      DiskSpillStore spillStore,
      List<SimulatedTask> allTasks,
      long startMs) {
    this.accumulator = accumulator;
    this.allTasks = allTasks;
    nowMs = startMs;
    int maxIdleStates = Math.max(1000, heapBudget.getMaxIdleStates() / scenario.partitions());
    Downstream cap = scenario.cap();
    limiter =
        new PartitionLimiter<>(
            new PartitionLimiter.Settings(
                scenario.partitions(),
                () -> maxIdleStates,
                MaintenanceMode.DISABLED,
                0,
                Policy.DEFAULT_MAX_ATTEMPTS,
                cap == null ? null : new CapConfig(cap, () -> Health.UNKNOWN, allTasks.size())),
            new LimiterStores(
                new ReplayStore(spillStore), new ReplayStore(spillStore), ResourceLimits.NONE),
            this,
            raw -> TraceEvent.deserialize(layout, raw),
            scenario::policies,
            startMs,
            startMs);
  }

  private void setTime(long timeMs) {
    nowMs = timeMs;
    limiter.setTime(timeMs, timeMs);
    hasNewWork = true;
  }

  void offer(@Nullable Tenant tenant, TraceEvent event, long timeMs) {
    setTime(timeMs);

    if (tenant == null) {
      limiter.reject(null, event, Reason.NO_TENANT);
    } else {
      limiter.offer(tenant, event);
    }
  }

  /**
   * Returns the time of the next tick or commit, or {@link #NEVER}. As in production, ticks are at
   * least 1 ms apart.
   */
  long getDueMs() {
    if (hasNewWork) {
      long delayMs = limiter.getTickDelayMs();
      nextTickMs = delayMs == NEVER ? NEVER : nowMs + Math.max(1, delayMs);
      hasNewWork = false;
    }
    return Math.min(nextTickMs, nextCommitMs);
  }

  void runDueWork(long timeMs) {
    setTime(timeMs);
    if (nextCommitMs <= timeMs) {
      commit();
    }
    limiter.tick();
  }

  private void commit() {
    List<Runnable> deliveries = uncommittedDeliveries;
    uncommittedDeliveries = new ArrayList<>();
    nextCommitMs = NEVER;
    deliveries.forEach(Runnable::run);
  }

  /** Writes the limiter's buffered changes to its stores, which can spill to disk. */
  void flush() {
    limiter.flush();
  }

  /**
   * Queues a record for delivery at the next commit. Regular commits are aligned to the clock, so
   * that a tenant's delays do not depend on other tenants.
   */
  private void deliverAfterCommit(boolean urgent, Runnable delivery) {
    uncommittedDeliveries.add(delivery);
    long regularMs = (nowMs / COMMIT_INTERVAL_MS + 1) * COMMIT_INTERVAL_MS;
    nextCommitMs =
        Math.min(nextCommitMs, urgent ? Math.min(regularMs, nowMs + URGENT_COMMIT_MS) : regularMs);
  }

  @Override
  public @Nullable Reason release(TraceEvent event, long delayedMs) {

    accumulator.recordRelease(event.row(), delayedMs, nowMs);
    return null;
  }

  @Override
  public void writeRetryRecord(Tenant tenant, TraceEvent event, ExcessDetails details) {
    accumulator.recordRetry(event.row());
  }

  @Override
  public void deadLetter(TraceEvent event, Reason reason, ThrottleDetails details) {

    accumulator.recordDeadLetter(event.row(), reason, nowMs);
  }

  @Override
  public void onDrop(TraceEvent event) {
    accumulator.recordDrop(event.row(), nowMs);
  }

  @Override
  public void sendProbe(long probeId) {
    deliverAfterCommit(false, () -> limiter.onProbeReturned(probeId));
  }

  @Override
  public void sendCapMessage(int partition, byte[] message, boolean urgent) {
    deliverAfterCommit(
        urgent,
        () -> {
          SimulatedTask receiver = allTasks.get(partition);
          receiver.setTime(nowMs);
          receiver.limiter.onCapMessage(message);
        });
  }

  @Override
  public void onEventsLost(Tenant tenant, long eventCount) {
    throw new IllegalStateException(
        "the simulation lost %d events of tenant \"%s\", although its retry topic is lossless"
            .formatted(eventCount, tenant.toEscapedName()));
  }

  Counts getCounts() {
    return limiter.getCounts();
  }

  long getHeapBytes() {
    return limiter.getBacklogHeapBytes();
  }
}
