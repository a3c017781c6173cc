package dev.sluice.report;

import dev.sluice.internal.text.EnumNames;
import org.jspecify.annotations.Nullable;

/**
 * The state of the cap and circuit breaker. Rates are in units of the cap's cost per second.
 *
 * @param state the reason for the current rate
 * @param cap the current rate for all tenants together, or null if there is no cap and the breaker
 *     is closed
 * @param maxCap the configured rate, or null if there is no cap
 * @param cost the cost sources that the cap counts
 * @param used the measured rate of releases
 * @param share the fair rate of a tenant with weight 1, or null while the cap meets all demand
 * @param lag the last lag reading, or null if it is not monitored or is missing
 * @param load the last load reading, or null if it is not monitored or is missing
 * @param signalMissing whether a required reading is missing or stale
 */
public record DownstreamReport(
    State state,
    @Nullable Double cap,
    @Nullable Double maxCap,
    String cost,
    double used,
    @Nullable Double share,
    @Nullable Double lag,
    @Nullable Double load,
    boolean signalMissing) {
  /** The reason for the cap's current rate. */
  public enum State {
    /** The cap is at its configured rate. */
    FULL,
    /** The warm-up limits the rate. */
    WARMING_UP,
    /** The lag or load has lowered the rate. */
    ADAPTED,
    /** The circuit breaker is open, and passes at most about one event per second. */
    BREAKER_OPEN;

    /** Returns the name in kebab case, such as {@code warming-up}. */
    @Override
    public String toString() {
      return EnumNames.toKebabCase(this);
    }
  }
}
