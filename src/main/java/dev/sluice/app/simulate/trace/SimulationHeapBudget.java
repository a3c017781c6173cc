package dev.sluice.app.simulate.trace;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.internal.streams.store.HeapBudget;
import java.util.Locale;

/**
 * Divides the heap among the parts of a simulation. Events and large backlogs are stored on disk,
 * so only per-tenant data grows with the trace. Exceeding a budget fails the simulation with a
 * message.
 *
 * @param scenarioCount the number of results held in memory at the same time
 * @param workerCount the number of replay workers that share the budget
 */
public record SimulationHeapBudget(long heapBytes, int scenarioCount, int workerCount) {
  /** The estimated heap per tenant: its entry in the ID table and its accumulator. */
  private static final int TENANT_BYTES = 380;

  private static final int RESULT_BYTES = 140;

  private static final int MAX_SORT_BUFFER_BYTES = 32 << 20;

  public static SimulationHeapBudget fromMaxHeap(int scenarioCount) {
    return new SimulationHeapBudget(Runtime.getRuntime().maxMemory(), scenarioCount, 1);
  }

  public SimulationHeapBudget divideAmongWorkers(int count) {
    return new SimulationHeapBudget(heapBytes, scenarioCount, count);
  }

  /** Throws if the tenants need more than a quarter of the heap. */
  void checkTenantCount(int tenantCount, long nameBytes) {
    if (tenantCount * (TENANT_BYTES + (long) scenarioCount * RESULT_BYTES) + nameBytes
        > heapBytes / 4) {
      throw createLimitException(
          String.format(
              Locale.ROOT,
              "the trace has more than %,d tenants, the maximum for this heap size. Check that the tenant source is not a per-event ID",
              tenantCount - 1));
    }
  }

  /**
   * Throws if a worker's waiting tenants, waiting subkeys and delay histograms exceed its share of
   * a third of the heap.
   */
  public void checkReplayHeapUsage(long usedBytes) {
    if (usedBytes > heapBytes / 3 / workerCount) {
      throw createLimitException(
          "the state of waiting tenants and subkeys exceeds the heap budget. Try a higher rate");
    }
  }

  /**
   * Returns a worker's share of a sixth of the heap, for backlogs and stored balances. The excess
   * spills to disk.
   */
  public long getStoreBytes() {
    return heapBytes / 6 / workerCount;
  }

  /**
   * Returns how many idle tenant states fit in a worker's share of a twentieth of the heap. The
   * excess is evicted to the store.
   */
  public int getMaxIdleStates() {
    return (int)
        Math.min(Integer.MAX_VALUE, heapBytes / 20 / workerCount / HeapBudget.IDLE_TENANT_BYTES);
  }

  int getSortBufferBytes() {
    return (int) Math.min(MAX_SORT_BUFFER_BYTES, heapBytes / 32);
  }

  private ConfigurationException createLimitException(String cause) {
    return new ConfigurationException(
        "%s, replay a shorter time range, or raise the heap above %s MB, as in JAVA_OPTS=-Xmx%sg"
            .formatted(cause, heapBytes >> 20, 1 + ((2 * heapBytes) >> 30)));
  }
}
