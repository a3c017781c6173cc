package dev.sluice.it.support;

import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/**
 * Awaitility with this project's defaults. A timeout only keeps a failing test from hanging, and is
 * never an assertion on speed.
 */
public final class Waits {
  private Waits() {}

  /**
   * Conditions run on the calling thread, because they use Kafka consumers and other state that is
   * not thread-safe. Uncaught exceptions are not intercepted, because they may come from a test
   * that runs concurrently.
   */
  public static ConditionFactory createWait(String description) {
    return Awaitility.await(description)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .atMost(Duration.ofMinutes(2));
  }

  public static void waitUntil(String description, BooleanSupplier condition) {
    createWait(description).until(condition::getAsBoolean);
  }

  public static void waitUntil(String description, Duration timeout, BooleanSupplier condition) {
    createWait(description).atMost(timeout).until(condition::getAsBoolean);
  }

  public static void sleepMs(long durationMs) {
    try {
      Thread.sleep(durationMs);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted during a sleep of " + durationMs + " ms", e);
    }
  }
}
