package dev.sluice.internal.streams.store;

import java.io.File;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Reports whether the disk of a task's state directory is nearly full. It queries the file system
 * at most every 100 ms. Only the stream thread may use it.
 */
public final class DiskSpaceMonitor implements BooleanSupplier {
  /**
   * The free disk space to keep for RocksDB's write buffers, and for compactions, which write
   * before they delete.
   */
  private static final long RESERVE_BYTES = 1L << 30;

  private final File directory;
  private final LongSupplier waitingBytesSupplier;
  private long nextCheckNanos = System.nanoTime();
  private boolean nearlyFull;

  /** The largest backlog size since the disk last had enough free space. */
  private long peakWaitingBytes;

  /**
   * Creates a monitor. {@code waitingBytesSupplier} supplies the total of all the limiter's tasks
   * in this process.
   */
  public DiskSpaceMonitor(File directory, LongSupplier waitingBytesSupplier) {
    this.directory = directory;
    this.waitingBytesSupplier = waitingBytesSupplier;
  }

  @Override
  public boolean getAsBoolean() {
    long nowNanos = System.nanoTime();
    if (nowNanos - nextCheckNanos >= 0) {
      nextCheckNanos = nowNanos + TimeUnit.MILLISECONDS.toNanos(100);
      nearlyFull =
          isNearlyFull(
              directory.getUsableSpace(),
              directory.getTotalSpace(),
              waitingBytesSupplier.getAsLong());
    }
    return nearlyFull;
  }

  boolean isNearlyFull(long freeBytes, long totalBytes, long waitingBytes) {
    long reserveBytes = Math.min(RESERVE_BYTES, totalBytes / 2);
    long headroomBytes = freeBytes - reserveBytes;
    peakWaitingBytes = headroomBytes >= 0 ? 0 : Math.max(peakWaitingBytes, waitingBytes);
    // RocksDB reclaims the space of released events only after further writes, so released bytes
    // count as free, up to half of the reserve.
    return headroomBytes < 0
        && -headroomBytes > Math.min(reserveBytes / 2, peakWaitingBytes - waitingBytes);
  }
}
