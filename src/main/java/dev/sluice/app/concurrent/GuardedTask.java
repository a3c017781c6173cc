package dev.sluice.app.concurrent;

import dev.sluice.internal.text.ControlCharacterFilter;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Wraps a periodic background task so that it never throws. An executor would cancel the task at
 * its first exception, and log nothing. A repeated failure is logged once, until its message
 * changes or the task succeeds. Executions of one {@code GuardedTask} must not overlap.
 */
public final class GuardedTask implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(GuardedTask.class);

  private final String name;
  private final Function<Throwable, String> describeFailure;
  private final Runnable task;
  private volatile @Nullable String lastFailure;

  /** Wraps a task. {@code describeFailure} must redact secrets, because its result is logged. */
  public GuardedTask(String name, Function<Throwable, String> describeFailure, Runnable task) {
    this.name = name;
    this.describeFailure = describeFailure;
    this.task = task;
  }

  @Override
  public void run() {
    try {
      task.run();
      if (lastFailure != null) {
        LOG.info("Background task \"{}\" has recovered", name);
        lastFailure = null;
      }
    } catch (RuntimeException | Error e) {
      // An interrupt means that the executor is shutting down.
      if (!Thread.currentThread().isInterrupted()) {
        logFailure(ControlCharacterFilter.sanitizeLine(describeFailure.apply(e)));
      }
    }
  }

  private void logFailure(String failure) {
    if (!failure.equals(lastFailure)) {
      LOG.warn("Background task \"{}\" failed: {}", name, failure);
    }
    lastFailure = failure;
  }
}
