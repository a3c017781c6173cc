package dev.sluice.app.api;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Caches one value that is loaded from Kafka, and reloads it on access at most every two seconds. A
 * caller waits briefly for the reload, and otherwise gets the previous value. Thread-safe.
 */
final class RefreshingCache<T> {
  private static final long REFRESH_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long REFRESH_TIMEOUT_MS = 100;
  private static final long EXTENDED_REFRESH_TIMEOUT_MS = 500;

  /**
   * If no reload has started for this long, the cached value is stale, and a caller waits longer
   * than usual for the new value.
   */
  private static final long STALE_AFTER_NANOS = TimeUnit.MINUTES.toNanos(1);

  private static final long STALE_REFRESH_TIMEOUT_MS = 2000;

  private final Supplier<T> loader;
  private CompletableFuture<@Nullable Void> refresh = CompletableFuture.completedFuture(null);
  private CompletableFuture<@Nullable Void> refreshOrTimeout = refresh;
  private long refreshStartNanos = System.nanoTime() - STALE_AFTER_NANOS;
  private volatile Optional<T> cachedValue = Optional.empty();

  RefreshingCache(Supplier<T> loader) {
    this.loader = loader;
  }

  /** Returns the cached value, or empty if no load has succeeded yet. */
  Optional<T> get() {
    refreshIfDue().join();
    return cachedValue;
  }

  /**
   * Waits for the reload that is in progress, with a longer timeout than {@link #get}. Call it when
   * the cached value appears to be outdated.
   */
  Optional<T> awaitRefresh() {
    getRefreshInProgress()
        .completeOnTimeout(null, EXTENDED_REFRESH_TIMEOUT_MS, TimeUnit.MILLISECONDS)
        .join();
    return cachedValue;
  }

  private synchronized CompletableFuture<@Nullable Void> getRefreshInProgress() {
    return refresh.copy();
  }

  private synchronized CompletableFuture<?> refreshIfDue() {
    if (refresh.isDone() && System.nanoTime() - refreshStartNanos >= REFRESH_INTERVAL_NANOS) {
      long timeoutMs =
          System.nanoTime() - refreshStartNanos < STALE_AFTER_NANOS
              ? REFRESH_TIMEOUT_MS
              : STALE_REFRESH_TIMEOUT_MS;
      refreshStartNanos = System.nanoTime();
      refresh =
          CompletableFuture.runAsync(
                  () -> cachedValue = Optional.of(loader.get()), Thread::startVirtualThread)
              .exceptionally(_ -> null);
      refreshOrTimeout = refresh.copy().completeOnTimeout(null, timeoutMs, TimeUnit.MILLISECONDS);
    }
    return refreshOrTimeout;
  }
}
