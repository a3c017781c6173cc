package dev.sluice.app.schema.registry;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaId;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Caches failed schema lookups and rate-limits further lookups, so that events with invalid ids can
 * neither overload the registry nor exhaust the heap. Thread-safe.
 */
final class NegativeSchemaCache {
  /**
   * The minimum mean interval between failed schema lookups. With {@link #BURST_MS}, it allows 50
   * per second after a burst of 50.
   */
  private static final long MISS_INTERVAL_MS = 20;

  private static final long BURST_MS = 1000;

  /**
   * How long a failed lookup is cached. It is short, because a new schema may not have reached
   * every registry replica yet.
   */
  private static final long DEFAULT_TTL_MS = 2000;

  /**
   * How long a failed lookup is cached under overload. It is longer than 2,000 rate-limited lookups
   * take, so that reprocessing one poll's records hits the cache.
   */
  private static final long OVERLOAD_TTL_MS = 300_000;

  /**
   * The maximum number of cached failures: the number that the rate limit allows in {@link
   * #OVERLOAD_TTL_MS}.
   */
  private static final int MAX_ENTRY_COUNT = (int) (OVERLOAD_TTL_MS / MISS_INTERVAL_MS);

  /**
   * Under overload, a schema id this far above the highest known id is rejected without a lookup.
   * Ids are assigned in ascending order, and only 1 in 4,000 random ids is closer than this.
   */
  private static final int MAX_ID_GAP = 1_000_000;

  /**
   * The minimum interval between retries of a lookup. Each retry blocks a thread for 500 ms, so
   * retries take at most 10% of its time.
   */
  private static final long RETRY_INTERVAL_MS = 5000;

  private record FailedLookup(PayloadDecodeException cause, long expiresAtMs) {}

  private final MonotonicClock clock;

  /**
   * The failed lookups by schema id. An entry is kept after its {@code expiresAtMs}, so that a
   * second failure of the same id is not retried.
   */
  private final Cache<SchemaId, FailedLookup> misses;

  private long nextLookupAtMs = Long.MIN_VALUE / 2;
  private long nextRetryAtMs = Long.MIN_VALUE;
  private int highestId;

  NegativeSchemaCache(MonotonicClock clock) {
    this.clock = clock;
    misses =
        Caffeine.newBuilder()
            .maximumSize(MAX_ENTRY_COUNT)
            .expireAfterWrite(Duration.ofMillis(OVERLOAD_TTL_MS))
            .ticker(() -> TimeUnit.MILLISECONDS.toNanos(clock.nowMs()))
            .executor(Runnable::run)
            .build();
  }

  /**
   * Throws {@link PayloadDecodeException} if {@code id} has an unexpired miss or is out of range.
   */
  synchronized void throwIfKnownMissing(SchemaId id) {
    long nowMs = clock.nowMs();
    FailedLookup miss = misses.getIfPresent(id);
    if (miss != null && nowMs < miss.expiresAtMs()) {
      throw miss.cause();
    }
    if (id instanceof SchemaId.Numeric numericId
        && (numericId.number() < 0
            || (isOverloaded(nowMs) && numericId.number() - highestId > MAX_ID_GAP))) {
      throw new PayloadDecodeException(
          id + " is outside the range of ids that the registry has assigned");
    }
  }

  /**
   * Whether a failed lookup of {@code id} may be retried after a delay. Only a first miss is
   * retried.
   */
  synchronized boolean tryAcquireRetry(SchemaId id) {
    long nowMs = clock.nowMs();
    if (misses.getIfPresent(id) != null || nowMs < nextRetryAtMs) {
      return false;
    }
    nextRetryAtMs = nowMs + RETRY_INTERVAL_MS;
    return true;
  }

  /** Returns the delay that the rate limit requires before the next lookup. */
  synchronized long getLookupDelayMs() {
    return Math.max(0, nextLookupAtMs - BURST_MS - clock.nowMs());
  }

  synchronized void recordFailedLookup(SchemaId id, PayloadDecodeException cause) {
    long nowMs = clock.nowMs();
    nextLookupAtMs = Math.max(nextLookupAtMs, nowMs) + MISS_INTERVAL_MS;
    misses.put(
        id,
        new FailedLookup(cause, nowMs + (isOverloaded(nowMs) ? OVERLOAD_TTL_MS : DEFAULT_TTL_MS)));
  }

  synchronized void recordSuccessfulLookup(SchemaId id) {
    if (id instanceof SchemaId.Numeric numericId) {
      highestId = Math.max(highestId, numericId.number());
    }
  }

  private boolean isOverloaded(long nowMs) {
    return nextLookupAtMs - nowMs > BURST_MS / 2;
  }
}
