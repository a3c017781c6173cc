package dev.sluice.internal.streams.store;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Divides the heap among the tasks of all limiters in this process: a fifth for idle tenants, a
 * quarter for backlogs that can be paged out, and a quarter for pinned backlogs. Thread-safe.
 */
public final class HeapBudget {
  /** The approximate heap size of the state of one idle tenant. */
  public static final int IDLE_TENANT_BYTES = 250;

  private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
  private static final long MAX_PAGEABLE_BYTES = HEAP_BYTES / 4;
  private static final long MAX_PINNED_BYTES = HEAP_BYTES / 4;

  /**
   * The count of idle tenants is also bounded, because a policy change visits all of them at once.
   */
  private static final int MAX_IDLE_TENANTS_PER_PROCESS =
      (int) Math.min(2_000_000, HEAP_BYTES / 5 / IDLE_TENANT_BYTES);

  private static final int MIN_IDLE_TENANTS_PER_TASK = 1000;
  private static final AtomicLong PINNED_BYTES = new AtomicLong();
  private static volatile int maxIdleTenantsPerTask = MAX_IDLE_TENANTS_PER_PROCESS;
  private static volatile long maxPageableBytesPerTask = MAX_PAGEABLE_BYTES;
  private static int taskCount;

  private HeapBudget() {}

  public static int getMaxIdleTenants() {
    return maxIdleTenantsPerTask;
  }

  public static long getMaxPageableBytes() {
    return maxPageableBytesPerTask;
  }

  /**
   * Returns the used fraction of the pinned budget. It is not divided, because one tenant in one
   * task may need all of it.
   *
   * @param unreportedBytes the caller's change since its last call to {@link #addPinnedBytes}
   */
  public static double getPinnedUtilization(long unreportedBytes) {
    return (double) (PINNED_BYTES.get() + unreportedBytes) / MAX_PINNED_BYTES;
  }

  public static void addPinnedBytes(long deltaBytes) {
    PINNED_BYTES.addAndGet(deltaBytes);
  }

  /**
   * Recomputes the budget per task. {@code delta} is 1 when a task opens, and -1 when it closes.
   */
  public static synchronized void adjustTaskCount(int delta) {
    taskCount += delta;
    maxIdleTenantsPerTask =
        Math.max(MIN_IDLE_TENANTS_PER_TASK, MAX_IDLE_TENANTS_PER_PROCESS / Math.max(1, taskCount));
    maxPageableBytesPerTask = MAX_PAGEABLE_BYTES / Math.max(1, taskCount);
  }
}
