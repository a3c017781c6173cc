package dev.sluice.app.simulate.stats;

import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.event.Reason;
import dev.sluice.internal.engine.spi.EventSink;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Records the outcomes of one replay worker's events, per tenant and as one {@link
 * MillisecondCounts} per millisecond. Confined to the worker's thread.
 */
public final class WorkerAccumulator {
  public final DelayHistogram delays = new DelayHistogram();
  private final TenantAccumulator[] tenantAccumulators;
  private final Consumer<MillisecondCounts> deltaSink;
  private @Nullable MillisecondCounts currentDelta;
  private long waitingCount;
  private long heapBytes;

  /**
   * Creates an accumulator. All workers share {@code tenantAccumulators}, and each writes only the
   * elements of its own tenants.
   */
  public WorkerAccumulator(
      TenantAccumulator[] tenantAccumulators, Consumer<MillisecondCounts> deltaSink) {
    this.tenantAccumulators = tenantAccumulators;
    this.deltaSink = deltaSink;
  }

  private TenantAccumulator getTenantAccumulator(long[] row) {
    return tenantAccumulators[TraceRowLayout.getTenantId(row)];
  }

  private MillisecondCounts advanceToMillisecond(long nowMs) {
    if (currentDelta == null || currentDelta.atMs != nowMs) {
      flushMillisecondCounts();
      currentDelta = new MillisecondCounts(nowMs);
    }
    return currentDelta;
  }

  /** Emits the current millisecond's arrivals, releases and backlog change, if there are any. */
  public void flushMillisecondCounts() {
    if (currentDelta != null) {
      deltaSink.accept(currentDelta);
    }
  }

  public void recordArrival(long[] row, @Nullable String plan) {
    getTenantAccumulator(row).recordArrival(TraceRowLayout.getSizeBytes(row), plan);
    adjustBacklog(1, row, row[TraceRowLayout.TIME_INDEX]).arrivedCount++;
  }

  /**
   * Updates the tenant's peak backlog. Call it after the limiter has processed the event, so that
   * an event that passes immediately is not counted as backlog.
   */
  public void updatePeaks(long[] row) {
    getTenantAccumulator(row).updatePeaks();
  }

  public void recordRelease(long[] row, long delayedMs, long nowMs) {
    heapBytes +=
        getTenantAccumulator(row).recordRelease(TraceRowLayout.getSizeBytes(row), delayedMs, nowMs);
    if (delayedMs != EventSink.NOT_DELAYED) {
      delays.recordDelay(delayedMs);
    }
    adjustBacklog(-1, row, nowMs).releasedCount++;
  }

  public void recordRetry(long[] row) {
    getTenantAccumulator(row).recordRetry();
  }

  public void recordDeadLetter(long[] row, Reason reason, long nowMs) {
    getTenantAccumulator(row).recordDeadLetter(TraceRowLayout.getSizeBytes(row), reason);
    adjustBacklog(-1, row, nowMs);
  }

  public void recordDrop(long[] row, long nowMs) {
    getTenantAccumulator(row).recordDrop(TraceRowLayout.getSizeBytes(row));
    adjustBacklog(-1, row, nowMs);
  }

  private MillisecondCounts adjustBacklog(long countDelta, long[] row, long nowMs) {
    MillisecondCounts delta = advanceToMillisecond(nowMs);
    waitingCount += countDelta;
    delta.waitingCountDelta += countDelta;
    delta.waitingBytesDelta += countDelta * TraceRowLayout.getSizeBytes(row);
    return delta;
  }

  public long getWaitingCount() {
    return waitingCount;
  }

  /** Returns the heap growth of this worker's tenant accumulators, in bytes. */
  public long getHeapBytes() {
    return heapBytes;
  }
}
