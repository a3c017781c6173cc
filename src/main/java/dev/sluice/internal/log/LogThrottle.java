package dev.sluice.internal.log;

import java.util.concurrent.TimeUnit;

/** Limits the log lines per minute about a condition that every record may trigger. Thread-safe. */
public final class LogThrottle {
  private static final long WINDOW_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final int linesPerMinute;
  private long windowEndNanos = System.nanoTime();
  private int lineCount;

  public LogThrottle(int linesPerMinute) {
    this.linesPerMinute = linesPerMinute;
  }

  /** Returns whether another line may be logged now. */
  public synchronized boolean tryAcquire() {
    long nowNanos = System.nanoTime();
    if (nowNanos - windowEndNanos >= 0) {
      windowEndNanos = nowNanos + WINDOW_NANOS;
      lineCount = 0;
    }
    if (lineCount == linesPerMinute) {
      return false;
    }
    lineCount++;
    return true;
  }
}
