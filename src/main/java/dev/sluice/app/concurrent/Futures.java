package dev.sluice.app.concurrent;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.common.errors.InterruptException;

/** Bounded waits on futures whose result the caller inspects separately. */
public final class Futures {
  private Futures() {}

  /** Blocks until {@code future} completes, normally or not, or until {@code timeoutMs} elapses. */
  public static void awaitCompletion(Future<?> future, long timeoutMs) {
    try {
      future.get(timeoutMs, TimeUnit.MILLISECONDS);
    } catch (TimeoutException | ExecutionException _) {
      // Ignored, because the caller inspects the future's result itself.
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
  }
}
