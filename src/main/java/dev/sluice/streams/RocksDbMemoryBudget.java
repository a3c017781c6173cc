package dev.sluice.streams;

import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** Sizes RocksDB's shared cache so that it fits beside the heap in the process's memory limit. */
final class RocksDbMemoryBudget {
  static final long MAX_CACHE_BYTES = 256L << 20;
  private static final long MIN_CACHE_BYTES = 16L << 20;

  /** Off-heap memory for classes, compiled code, thread stacks and garbage collector tables. */
  private static final long JVM_OVERHEAD_BYTES = 250L << 20;

  private RocksDbMemoryBudget() {}

  static long getCacheBytes() {
    return calculateCacheBytes(getMemoryLimitBytes(), Runtime.getRuntime().maxMemory());
  }

  /** Returns half of the free memory. Compactions, open files and fragmentation use the rest. */
  static long calculateCacheBytes(long memoryLimitBytes, long heapBytes) {
    return Math.clamp(
        (memoryLimitBytes - heapBytes - JVM_OVERHEAD_BYTES) / 2, MIN_CACHE_BYTES, MAX_CACHE_BYTES);
  }

  /** Returns the minimum of physical memory, the container limit and {@code -XX:MaxRAM}. */
  private static long getMemoryLimitBytes() {
    long totalBytes =
        ManagementFactory.getOperatingSystemMXBean() instanceof OperatingSystemMXBean system
            ? system.getTotalMemorySize()
            : Long.MAX_VALUE;
    try {
      HotSpotDiagnosticMXBean jvm =
          ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
      long maxRamBytes = jvm == null ? 0 : Long.parseLong(jvm.getVMOption("MaxRAM").getValue());
      return maxRamBytes > 0 ? Math.min(totalBytes, maxRamBytes) : totalBytes;
    } catch (IllegalArgumentException _) {
      // This JVM has no MaxRAM option.
      return totalBytes;
    }
  }
}
