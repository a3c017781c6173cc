package dev.sluice.app.schema.registry;

import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.SchemaId;
import dev.sluice.app.schema.WriterSchema;
import dev.sluice.app.schema.registry.SchemaCache.CacheKey;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Resolves schema ids to parsed schemas. Thread-safe. A cached schema is returned without a lock or
 * a request. Other schemas are fetched one at a time, on the calling thread.
 */
public final class CachingSchemaResolver {
  /**
   * How long the failure of a registry request is cached, so that threads that waited for the lock
   * do not repeat the request.
   */
  private static final long OUTAGE_TTL_MS = 500;

  /**
   * The delay before a retry, because a new schema may not have reached every registry replica yet.
   */
  private static final long REPLICA_LAG_MS = 500;

  private static final String MISSING_REGISTRY_MESSAGE =
      "The active policies use avro: or protobuf:, but `schema-registry` is not set. Set it and restart, or change the policies";

  private record CachedRegistryFailure(CacheKey key, RegistryOutageException failure, long atMs) {}

  private final @Nullable RegistryClient client;
  private final MonotonicClock clock;
  private final SchemaCache schemaCache = new SchemaCache();
  private final NegativeSchemaCache negativeCache;
  private final RegistryErrorTracker errorTracker = new RegistryErrorTracker();
  private @Nullable CachedRegistryFailure lastOutage;

  /**
   * Creates a resolver. If {@code endpoint} is empty, every lookup throws {@link
   * RegistryOutageException}.
   */
  public CachingSchemaResolver(Optional<HttpEndpoint> endpoint) {
    this(endpoint, MonotonicClock.SYSTEM);
  }

  CachingSchemaResolver(Optional<HttpEndpoint> endpoint, MonotonicClock clock) {
    client = endpoint.map(RegistryClient::new).orElse(null);
    this.clock = clock;
    negativeCache = new NegativeSchemaCache(clock);
  }

  /**
   * Returns the schema with {@code id}, and fetches it if it is not cached.
   *
   * @throws PayloadDecodeException if the schema does not exist or is invalid
   * @throws RegistryOutageException if the schema is temporarily unavailable
   */
  public WriterSchema resolveSchema(SchemaFormat format, SchemaId id) {
    CacheKey key = new CacheKey(format, id);
    WriterSchema schema = schemaCache.get(key);
    if (schema != null) {
      return schema;
    }
    // Check before taking the lock, which another thread may hold for seconds.
    negativeCache.throwIfKnownMissing(id);
    return fetchIfAbsent(key);
  }

  /**
   * Repeats the last fetch that failed with an outage. Returns the new exception if the outage
   * continues.
   */
  public synchronized Optional<RegistryOutageException> retryFailedFetch() {
    CachedRegistryFailure previousOutage = lastOutage;
    lastOutage = null;
    try {
      if (previousOutage != null) {
        fetchIfAbsent(previousOutage.key());
      }
    } catch (RegistryOutageException e) {
      return Optional.of(e);
    } catch (PayloadDecodeException _) {
      // A definitive error response also means that the outage has ended.
    }
    return Optional.empty();
  }

  private synchronized WriterSchema fetchIfAbsent(CacheKey key) {
    WriterSchema cachedSchema = schemaCache.get(key);
    if (cachedSchema != null) {
      return cachedSchema;
    }
    negativeCache.throwIfKnownMissing(key.id());
    if (client == null) {
      throw new RegistryOutageException(MISSING_REGISTRY_MESSAGE, 0);
    }
    if (lastOutage != null && clock.nowMs() - lastOutage.atMs() < OUTAGE_TTL_MS) {
      throw lastOutage.failure();
    }
    clock.sleepMs(negativeCache.getLookupDelayMs());
    try {
      return fetchWithRetry(client, key);
    } catch (PayloadDecodeException e) {
      errorTracker.recordDefinitiveResponse(key.id());
      throw recordMissingSchema(key.id(), e);
    } catch (RegistryOutageException e) {
      if (isPermanentFailure(client, key.id(), e)) {
        throw recordMissingSchema(key.id(), e);
      }
      lastOutage = new CachedRegistryFailure(key, e, clock.nowMs());
      throw e;
    }
  }

  private WriterSchema fetchWithRetry(RegistryClient client, CacheKey key) {
    try {
      return fetchAndCache(client, key);
    } catch (PayloadDecodeException e) {
      if (!negativeCache.tryAcquireRetry(key.id())) {
        throw e;
      }
      clock.sleepMs(REPLICA_LAG_MS);
      return fetchAndCache(client, key);
    }
  }

  private WriterSchema fetchAndCache(RegistryClient client, CacheKey key) {
    SchemaFetcher fetcher = new SchemaFetcher(client, key.format());
    WriterSchema schema = fetcher.fetchSchema(key.id());
    negativeCache.recordSuccessfulLookup(key.id());
    errorTracker.recordDefinitiveResponse(key.id());
    schemaCache.put(key, schema, fetcher.getTotalChars());
    return schema;
  }

  private boolean isPermanentFailure(
      RegistryClient client, SchemaId id, RegistryOutageException failure) {
    if (failure.hasErrorResponse() && client.canReadAnySchema()) {
      return errorTracker.recordErrorAndCheckTimeout(id, failure, clock.nowMs());
    }
    errorTracker.recordOutage();
    return false;
  }

  private PayloadDecodeException recordMissingSchema(SchemaId id, RuntimeException cause) {
    PayloadDecodeException error = new PayloadDecodeException(id + ": " + cause.getMessage());
    negativeCache.recordFailedLookup(id, error);
    return error;
  }
}
