package dev.sluice.limit;

import dev.sluice.internal.meter.FixedWindowMeter;
import dev.sluice.internal.meter.LeakyBucketMeter;
import dev.sluice.internal.meter.Meter;
import dev.sluice.internal.meter.RationalRate;
import dev.sluice.internal.meter.SlidingLogMeter;
import dev.sluice.internal.meter.SlidingWindowMeter;
import dev.sluice.internal.meter.TokenBucketMeter;
import dev.sluice.internal.validation.ArgumentConstraint;
import dev.sluice.internal.validation.ConstraintViolationException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One immutable rate limit: an algorithm, a rate, a burst and a cost. Each tenant has its own
 * balance under the limit.
 *
 * <p>The factories take a rate in the syntax of {@link Rate#parse}, and throw {@link
 * IllegalArgumentException} if it is invalid. They count bytes if the rate has a byte unit, and
 * otherwise events.
 */
public final class Limit {
  /**
   * A waiting event may use the tokens that accrue while its release is late, for up to this time,
   * even beyond the burst.
   */
  public static final long SLACK_MS = Meter.SLACK_MS;

  /** The maximum entries of a sliding log, which has one per millisecond with a release. */
  public static final long MAX_LOG_ENTRIES = 60_000;

  private static final long MAX_DEBT_MS = 86_400_000;
  private static final int MAX_SUBKEY_SOURCE_LENGTH = 200;

  private final Algorithm algorithm;
  private final Rate rate;
  private final long burst;
  private final Cost cost;
  private final @Nullable String subkeySource;
  private final boolean countsEvents;
  private final TokenBucketMeter.BucketParameters bucketParameters;
  private final long maxCost;
  private final String headerValue;

  /**
   * Creates a limit on an entire tenant. The static factories are shorter for most uses.
   *
   * @param burst the capacity of a token bucket. The other algorithms ignore it
   */
  public Limit(Algorithm algorithm, Rate rate, long burst, Cost cost) {
    this(algorithm, rate, burst, cost, null);
  }

  private Limit(
      Algorithm algorithm, Rate rate, long burst, Cost cost, @Nullable String subkeySource) {
    this.subkeySource = subkeySource;
    this.algorithm = algorithm;
    this.rate = rate;
    this.cost = cost;
    this.burst =
        switch (algorithm) {
          case TOKEN_BUCKET -> validateBurst(burst);
          case LEAKY_BUCKET -> 1;
          case FIXED_WINDOW, SLIDING_WINDOW, SLIDING_LOG -> validateWindowAmount(algorithm, rate);
        };
    this.countsEvents = cost.sources().equals(Cost.EVENTS.sources());
    this.bucketParameters =
        TokenBucketMeter.BucketParameters.of(
            RationalRate.of(rate.amount(), rate.periodMs()), this.burst);
    this.maxCost =
        algorithm == Algorithm.LEAKY_BUCKET
            ? Math.max(
                1,
                bucketParameters
                    .rate()
                    .computeAccruedUnits(Math.max(MAX_DEBT_MS, rate.periodMs()), 0))
            : this.burst;
    this.headerValue =
        algorithm
            + " "
            + rate
            + (cost.equals(getDefaultCost(rate)) ? "" : " of " + cost)
            + (subkeySource == null ? "" : " per " + subkeySource);
  }

  /** Returns a token bucket that starts full and holds {@code burst} tokens. */
  public static Limit tokenBucket(String rate, long burst) {
    Rate parsedRate = Rate.parse(rate);
    return new Limit(Algorithm.TOKEN_BUCKET, parsedRate, burst, getDefaultCost(parsedRate));
  }

  /** Returns a limit that releases events at even intervals, with no burst. */
  public static Limit leakyBucket(String rate) {
    return createWithoutBurst(Algorithm.LEAKY_BUCKET, rate);
  }

  /**
   * Returns a limit that admits the amount of {@code rate}, such as {@code "1000/h"}, in each
   * window. Windows are aligned to the Unix epoch.
   */
  public static Limit fixedWindow(String rate) {
    return createWithoutBurst(Algorithm.FIXED_WINDOW, rate);
  }

  /**
   * Returns a limit on the amount in every interval of one period. Its state is bounded, and it may
   * hold an event for up to 1/200 of the period longer than necessary.
   */
  public static Limit slidingWindow(String rate) {
    return createWithoutBurst(Algorithm.SLIDING_WINDOW, rate);
  }

  /** Returns an exact limit on the amount in every interval of one period. */
  public static Limit slidingLog(String rate) {
    return createWithoutBurst(Algorithm.SLIDING_LOG, rate);
  }

  private static Limit createWithoutBurst(Algorithm algorithm, String rate) {
    Rate parsedRate = Rate.parse(rate);
    return new Limit(algorithm, parsedRate, 1, getDefaultCost(parsedRate));
  }

  /**
   * Returns {@link Cost#BYTES} if {@code rate} has a byte unit, and otherwise {@link Cost#EVENTS}.
   */
  public static Cost getDefaultCost(Rate rate) {
    return rate.inBytes() ? Cost.BYTES : Cost.EVENTS;
  }

  /**
   * Returns the amount of one period, raised to {@code largestRecordBytes} if {@code cost} counts
   * bytes.
   */
  public static long getDefaultBurst(Rate rate, Cost cost, long largestRecordBytes) {
    return Math.max(
        rate.amount().longValue(),
        cost.sources().contains(Cost.BYTES_SOURCE) ? largestRecordBytes : 1);
  }

  /**
   * Returns {@code burst} if it is valid.
   *
   * @throws IllegalArgumentException unless it is between 1 and 10^15
   */
  public static long validateBurst(long burst) {
    if (burst < 1 || burst > Meter.MAX_AMOUNT) {
      throw new ConstraintViolationException(
          ArgumentConstraint.BURST_IN_RANGE, "burst must be between 1 and 10^15, but is " + burst);
    }
    return burst;
  }

  private static long validateWindowAmount(Algorithm algorithm, Rate rate) {
    if (rate.amount().scale() > 0) {
      throw new IllegalArgumentException(
          "%s requires an integer amount, but rate is %s. Use a longer period, such as 1/2s for 0.5/s"
              .formatted(algorithm, rate));
    }
    // A window must last at least a second. Releases are about 10 ms late, which would lower the
    // rate of a window under a second by over 2%.
    if (rate.periodMs() < 1000) {
      throw new ConstraintViolationException(
          ArgumentConstraint.WINDOW_PERIOD_IN_RANGE,
          "%s requires a period of at least 1s, but rate is %s".formatted(algorithm, rate));
    }
    long amount = rate.amount().longValueExact();
    if (algorithm == Algorithm.SLIDING_LOG && Math.min(amount, rate.periodMs()) > MAX_LOG_ENTRIES) {
      throw new ConstraintViolationException(
          ArgumentConstraint.SLIDING_LOG_SIZE_IN_RANGE,
          "sliding-log with a period over 1min allows an amount of at most %d, but rate is %s"
              .formatted(MAX_LOG_ENTRIES, rate));
    }
    return amount;
  }

  /** Returns a copy that counts {@code newCost}. */
  public Limit withCost(Cost newCost) {
    return new Limit(algorithm, rate, burst, newCost, subkeySource);
  }

  /** Returns a copy with another capacity. Only a token bucket uses {@code newBurst}. */
  public Limit withBurst(long newBurst) {
    return new Limit(algorithm, rate, newBurst, cost, subkeySource);
  }

  /**
   * Returns a copy that applies separately to each subkey of a tenant, such as each endpoint.
   *
   * @param source {@code header:NAME}, or the name of a subkey function of the limiter
   */
  public Limit per(String source) {
    if (source.isBlank() || source.length() > MAX_SUBKEY_SOURCE_LENGTH) {
      throw new IllegalArgumentException(
          "a subkey source must not be blank or longer than %d characters, but its length is %d"
              .formatted(MAX_SUBKEY_SOURCE_LENGTH, source.length()));
    }
    return new Limit(algorithm, rate, burst, cost, source);
  }

  /** Returns the subkey source, or null if the limit applies to the entire tenant. */
  public @Nullable String per() {
    return subkeySource;
  }

  /** Returns the algorithm. */
  public Algorithm algorithm() {
    return algorithm;
  }

  /** Returns the amount per period. */
  public Rate rate() {
    return rate;
  }

  /** Returns the maximum amount that passes at once: a bucket's capacity or a window's amount. */
  public long burst() {
    return burst;
  }

  /** Returns the quantity that the limit counts. */
  public Cost cost() {
    return cost;
  }

  /** Returns whether every event costs 1. */
  public boolean countsEvents() {
    return countsEvents;
  }

  /** Returns whether {@code amount} is at most {@link #maxCost}. */
  public boolean canEverFit(long amount) {
    return amount <= maxCost;
  }

  /**
   * Returns the maximum cost of one event. This is the burst, except for a leaky bucket, where the
   * next event waits until the cost is repaid: there it is the amount of one day, or of one period
   * if that is longer.
   */
  public long maxCost() {
    return maxCost;
  }

  /** Returns the time in which {@code amount} accrues at the limit's mean rate. */
  public long computeRefillMs(long amount) {
    return amount <= 0 ? 0 : bucketParameters.rate().computeAccrualMs(amount, 0);
  }

  /**
   * Creates the state of a tenant that has consumed nothing. For Sluice's engine only, and not part
   * of the public API.
   *
   * @hidden
   */
  @SuppressWarnings("InvalidBlockTag") // Javadoc allows @hidden on methods.
  public Meter createMeter(long nowMs) {
    return switch (algorithm) {
      case TOKEN_BUCKET -> new TokenBucketMeter(bucketParameters, nowMs);
      case LEAKY_BUCKET -> new LeakyBucketMeter(bucketParameters, nowMs);
      case FIXED_WINDOW -> new FixedWindowMeter(burst, rate.periodMs(), nowMs);
      case SLIDING_WINDOW -> new SlidingWindowMeter(burst, rate.periodMs(), nowMs);
      case SLIDING_LOG -> new SlidingLogMeter(burst, rate.periodMs(), nowMs);
    };
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Limit limit
        && algorithm == limit.algorithm
        && burst == limit.burst
        && rate.equals(limit.rate)
        && cost.equals(limit.cost)
        && Objects.equals(subkeySource, limit.subkeySource);
  }

  @Override
  public int hashCode() {
    return Objects.hash(algorithm, rate, burst, cost, subkeySource);
  }

  /**
   * Returns the description in the {@code sluice-limit} header, such as {@code token-bucket 100/s}.
   */
  @Override
  public String toString() {
    return headerValue;
  }
}
