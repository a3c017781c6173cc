package dev.sluice.internal.engine.spi;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.LongToDoubleFunction;

/**
 * The host's disk and heap limits for backlogs. The functions are called for each event and must be
 * cheap.
 *
 * @param diskNearlyFull while true, the largest backlogs accept no more events
 * @param maxPageableHeapBytes the heap size above which the limiter pages backlogs out to the store
 * @param pinnedHeapUtilization maps this limiter's pinned bytes to the used fraction of the budget
 *     that all limiters share for pinned backlogs
 */
public record ResourceLimits(
    BooleanSupplier diskNearlyFull,
    LongSupplier maxPageableHeapBytes,
    LongToDoubleFunction pinnedHeapUtilization) {
  public static final ResourceLimits NONE =
      new ResourceLimits(() -> false, () -> Long.MAX_VALUE, _ -> 0);

  /** A backlog with more subkey queues is pinned to the heap, because it is paged as a whole. */
  public static final int MAX_PAGEABLE_SUBKEY_QUEUES = 64;

  /** Pinned backlogs stop growing at 1, so only a takeover reaches this utilization. */
  private static final double MAX_PINNED_UTILIZATION = 1.5;

  /** Returns whether a tenant that has {@code subkeyQueueCount} subkey queues may add another. */
  public boolean canAddSubkeyQueue(int subkeyQueueCount, long pinnedBytes) {
    return subkeyQueueCount < MAX_PAGEABLE_SUBKEY_QUEUES
        || pinnedHeapUtilization.applyAsDouble(pinnedBytes) < 1;
  }

  /** Returns whether even pinned backlogs must be paged out, although that is slow. */
  public boolean mustPageOutPinned(long pinnedBytes) {
    return pinnedBytes > 0
        && pinnedHeapUtilization.applyAsDouble(pinnedBytes) > MAX_PINNED_UTILIZATION;
  }
}
