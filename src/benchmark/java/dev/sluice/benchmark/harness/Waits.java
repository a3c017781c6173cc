package dev.sluice.benchmark.harness;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaFuture;

/** Polling, sleeping and elapsed-time helpers. A poll fails the run after a timeout. */
public final class Waits {
  private static final Duration TIMEOUT = Duration.ofMinutes(5);
  private static final long POLL_INTERVAL_MS = 20;

  private Waits() {}

  static void waitUntil(String description, BooleanSupplier condition) {
    long startNanos = System.nanoTime();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - startNanos > TIMEOUT.toNanos()) {
        throw new InvalidRunException(
            "timed out after %d minutes waiting for %s"
                .formatted(TIMEOUT.toMinutes(), description));
      }
      sleepMillis(POLL_INTERVAL_MS);
    }
  }

  /** Waits for {@code condition}, and fails immediately if one of {@code processes} exits. */
  static void waitUntil(String description, SubjectProcesses processes, BooleanSupplier condition) {
    waitUntil(description, () -> !processes.areAlive() || condition.getAsBoolean());
    if (!processes.areAlive()) {
      throw new InvalidRunException(
          "a process exited while waiting for " + description + ":\n" + processes.readLog());
    }
  }

  public static void sleepMillis(long millis) {
    Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(millis));
  }

  static <T> T awaitResult(KafkaFuture<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }

  /** Runs {@code task} on a new thread. */
  public static <T> CompletableFuture<T> startTask(Supplier<T> task) {
    return CompletableFuture.supplyAsync(task, Thread.ofPlatform().daemon()::start);
  }

  /** Runs each task on a thread of its own, waits for all, and rethrows a failure of any. */
  public static void runConcurrently(List<Runnable> tasks) {
    awaitResult(
        CompletableFuture.allOf(
            tasks.stream()
                .map(task -> CompletableFuture.runAsync(task, Thread.ofPlatform().daemon()::start))
                .toArray(CompletableFuture<?>[]::new)));
  }

  /** Returns the result of {@code task}, or rethrows its unchecked exception without a wrapper. */
  public static <T> T awaitResult(CompletableFuture<T> task) {
    try {
      return task.join();
    } catch (CompletionException e) {
      Throwables.throwIfUnchecked(e.getCause());
      throw e;
    }
  }

  public static double getElapsedSeconds(long startNanos) {
    return (System.nanoTime() - startNanos) / 1e9;
  }
}
