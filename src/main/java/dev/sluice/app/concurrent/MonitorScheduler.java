package dev.sluice.app.concurrent;

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Runs periodic tasks, each wrapped in a {@link GuardedTask}. */
public final class MonitorScheduler {
  private final ScheduledThreadPoolExecutor executor;
  private final Function<Throwable, String> describeFailure;
  private int monitorCount;

  /** Creates a scheduler. {@code name} labels its threads. */
  public MonitorScheduler(String name, Function<Throwable, String> describeFailure) {
    executor =
        new ScheduledThreadPoolExecutor(
            1, Thread.ofPlatform().daemon().name("sluice-" + name + "-", 1).factory());
    this.describeFailure = describeFailure;
  }

  /** Runs {@code task} now, and again {@code delayMs} after each run ends. */
  public synchronized void scheduleMonitor(String taskName, long delayMs, Runnable task) {
    // Each monitor gets a thread, so a monitor that blocks on Kafka does not delay the others.
    executor.setCorePoolSize(++monitorCount);
    var _ =
        executor.scheduleWithFixedDelay(
            new GuardedTask(taskName, describeFailure, task), 0, delayMs, TimeUnit.MILLISECONDS);
  }

  /** Cancels the monitors, and interrupts those that are running. */
  public void shutdownNow() {
    executor.shutdownNow();
  }
}
