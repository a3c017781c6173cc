package dev.sluice.app.schema.registry;

import dev.sluice.app.schema.SchemaId;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Measures how long the registry has returned errors for some schemas while it serves others. An
 * event may reference a schema that Sluice is never allowed to read, and must not block processing
 * indefinitely. The caller must synchronize.
 */
public final class RegistryErrorTracker {
  /**
   * How long a schema may fail before its events are dead-lettered. It is long enough for an alert
   * to fire, and for the permissions of a new schema to propagate.
   */
  public static final long ERROR_TIMEOUT_MS = TimeUnit.MINUTES.toMillis(5);

  private static final long EXPIRY_MS = TimeUnit.HOURS.toMillis(1);

  private record OngoingRegistryError(long firstErrorAtMs, long lastErrorAtMs, SchemaId lastId) {}

  /**
   * The current errors, keyed by error message plus schema id. An access denial is keyed without
   * the id, so that a series of denied ids waits for only one timeout. Any other error may be
   * transient, so each id has its own timeout.
   */
  private final Map<String, OngoingRegistryError> periodsByError = new HashMap<>();

  /**
   * Records an error response, and returns whether that error has lasted for {@link
   * #ERROR_TIMEOUT_MS}.
   */
  boolean recordErrorAndCheckTimeout(SchemaId id, RegistryOutageException failure, long nowMs) {
    String errorKey = failure + (failure.isAccessDenied() ? "" : " for " + id);
    periodsByError.values().removeIf(period -> nowMs - period.lastErrorAtMs() > EXPIRY_MS);
    OngoingRegistryError previousPeriod = periodsByError.get(errorKey);
    long firstErrorAtMs = previousPeriod == null ? nowMs : previousPeriod.firstErrorAtMs();
    periodsByError.put(errorKey, new OngoingRegistryError(firstErrorAtMs, nowMs, id));
    return nowMs - firstErrorAtMs >= ERROR_TIMEOUT_MS;
  }

  /**
   * Resets the timeouts of the errors that last occurred for {@code id}, since they proved
   * transient.
   */
  void recordDefinitiveResponse(SchemaId id) {
    periodsByError.values().removeIf(period -> period.lastId().equals(id));
  }

  /** Resets all timeouts, because the registry serves no schema at all. */
  void recordOutage() {
    periodsByError.clear();
  }
}
