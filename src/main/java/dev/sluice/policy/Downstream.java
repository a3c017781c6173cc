package dev.sluice.policy;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A cap and a circuit breaker that protect the downstream system from all tenants together. Start
 * with {@link #cappedAt} or {@link #uncapped}. Each fluent method returns a copy.
 *
 * @param cap the token bucket that all tenants share, or null for none
 * @param warmUpMs the duration of the warm-up, or 0 for none
 * @param adaptation the rule that adjusts the cap, or null for a constant rate
 * @param maxLag the lag above which the circuit breaker opens, or null
 * @param trip the load above which the circuit breaker opens, or null
 */
public record Downstream(
    @Nullable Limit cap,
    long warmUpMs,
    @Nullable Adaptation adaptation,
    @Nullable Long maxLag,
    @Nullable Double trip) {
  /**
   * The token bucket that stands in for the cap when only a circuit breaker is configured. No real
   * traffic reaches its rate.
   */
  private static final Limit UNBOUNDED_BUCKET =
      Limit.tokenBucket("1000000000000/s", 1_000_000_000_000L);

  /** Validates the components against each other. */
  public Downstream {
    if (cap != null && (cap.algorithm() != Algorithm.TOKEN_BUCKET || cap.per() != null)) {
      throw new IllegalArgumentException(
          "cap must be a token bucket with no subkey, but is %s. For an even rate, use a burst of 1"
              .formatted(cap));
    }
    if (warmUpMs < 0) {
      throw new IllegalArgumentException("warmUpMs must not be negative, but is " + warmUpMs);
    }
    if (cap == null && (warmUpMs > 0 || adaptation != null)) {
      throw new IllegalArgumentException(
          "warmUpMs=%d and adaptation=%s require a non-null cap".formatted(warmUpMs, adaptation));
    }
    if (cap != null && adaptation != null) {
      validateMinRate(adaptation.min(), cap);
    }
    if (maxLag != null
        && maxLag <= (adaptation instanceof Adaptation.ToLag lag ? lag.target() : 0)) {
      throw new IllegalArgumentException(
          "the maximum lag must be above 0 and above any target lag, but is " + maxLag);
    }
    if (trip != null
        && (!Double.isFinite(trip)
            || (adaptation instanceof Adaptation.ToLoad load && trip < load.high()))) {
      throw new IllegalArgumentException("trip must be finite and not below high, but is " + trip);
    }
  }

  private static void validateMinRate(Rate min, Limit cap) {
    if (min.inBytes() && cap.countsEvents()) {
      throw new IllegalArgumentException(
          "the minimum %s is in bytes, but the cap counts events".formatted(min));
    }
    if (!min.inBytes() && cap.rate().inBytes()) {
      throw new IllegalArgumentException(
          "the minimum %s needs a byte unit, because the cap's rate %s is in bytes"
              .formatted(min, cap.rate()));
    }
    if (min.perSecond() > cap.rate().perSecond()) {
      throw new IllegalArgumentException(
          "the minimum %s is above the cap's rate, %s".formatted(min, cap.rate()));
    }
  }

  /** Returns a cap. {@code cap} must be a token bucket with no subkey, and may count any cost. */
  public static Downstream cappedAt(Limit cap) {
    return new Downstream(cap, 0, null, null, null);
  }

  /** Returns a {@code Downstream} with no cap, to which a circuit breaker can be added. */
  public static Downstream uncapped() {
    return new Downstream(null, 0, null, null, null);
  }

  /**
   * Raises the cap linearly from a third of its rate over {@code duration}. The warm-up runs after
   * a start, after an idle time of that duration (at least 5 seconds), and after the circuit
   * breaker closes.
   */
  public Downstream warmUp(Duration duration) {
    return new Downstream(cap, duration.toMillis(), adaptation, maxLag, trip);
  }

  /**
   * Adjusts the cap between {@code min} and its configured rate, to keep the lag at {@code target}
   * events.
   */
  public Downstream followLag(String min, long target) {
    return withAdaptation(new Adaptation.ToLag(Rate.parse(min), target));
  }

  /**
   * Adjusts the cap between {@code min} and its configured rate: down while the load is above
   * {@code high}, and up while it is below {@code low}.
   */
  public Downstream followLoad(String min, double low, double high) {
    return withAdaptation(new Adaptation.ToLoad(Rate.parse(min), low, high));
  }

  /** Returns a copy with another token bucket as its cap. */
  public Downstream withCap(Limit newCap) {
    return new Downstream(newCap, warmUpMs, adaptation, maxLag, trip);
  }

  /** Returns a copy that adjusts the cap by {@code newAdaptation}. */
  public Downstream withAdaptation(Adaptation newAdaptation) {
    return new Downstream(cap, warmUpMs, newAdaptation, maxLag, trip);
  }

  /** Opens the circuit breaker when the lag exceeds {@code events}. */
  public Downstream breakAboveLag(long events) {
    return new Downstream(cap, warmUpMs, adaptation, events, trip);
  }

  /** Opens the circuit breaker when the load exceeds {@code load}. */
  public Downstream breakAboveLoad(double load) {
    return new Downstream(cap, warmUpMs, adaptation, maxLag, load);
  }

  /** Returns the cap, or a practically unlimited bucket if there is no cap. */
  public Limit getSharedBucket() {
    return cap == null ? UNBOUNDED_BUCKET : cap;
  }

  /** Returns whether a circuit breaker threshold is set. */
  public boolean hasBreaker() {
    return maxLag != null || trip != null;
  }

  /** Returns whether the cap or the circuit breaker needs {@link Health#lag}. */
  public boolean needsLag() {
    return maxLag != null || adaptation instanceof Adaptation.ToLag;
  }

  /** Returns whether the cap or the circuit breaker needs {@link Health#load}. */
  public boolean needsLoad() {
    return trip != null || adaptation instanceof Adaptation.ToLoad;
  }
}
