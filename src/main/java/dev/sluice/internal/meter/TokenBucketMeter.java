package dev.sluice.internal.meter;

import java.math.BigInteger;

/** Admits at most {@code burst + rate × (d + slack)} in any interval {@code d}. It starts full. */
public class TokenBucketMeter extends Meter {
  /**
   * A release that is this late is caused by a stall, not by normal scheduling latency. It may not
   * use tokens beyond the burst.
   */
  private static final long STALL_MS = 500;

  /**
   * The maximum debt of a leaky bucket, so that charging many future events to a virtual schedule
   * cannot overflow.
   */
  private static final long MAX_DEBT = 1000 * MAX_AMOUNT;

  /**
   * The constants that all buckets of one limit share.
   *
   * @param capacity the maximum tokens while no event waits
   * @param slackTokens the maximum tokens while an event waits
   * @param slackRemainder the fractional part of {@code slackTokens}
   * @param stallTokens the unclamped token count after the bucket has been full for {@code
   *     STALL_MS}
   */
  public record BucketParameters(
      RationalRate rate, long capacity, long slackTokens, long slackRemainder, long stallTokens) {
    public static BucketParameters of(RationalRate rate, long burst) {
      long slackUnits = rate.computeAccruedUnits(SLACK_MS, 0);
      // The clock has millisecond resolution, so the bucket must hold one millisecond of tokens.
      long capacity = Math.max(burst, rate.computeAccruedUnits(1, 0));
      return new BucketParameters(
          rate,
          capacity,
          burst + slackUnits,
          rate.computeRemainder(SLACK_MS, 0, slackUnits),
          capacity + 1 + rate.computeAccruedUnits(STALL_MS, 0));
    }
  }

  private final BucketParameters parameters;
  private long tokens;
  private long remainder;

  public TokenBucketMeter(BucketParameters parameters, long nowMs) {
    super(nowMs);
    this.parameters = parameters;
    this.tokens = parameters.capacity();
  }

  @Override
  public final void advanceTo(long toMs, boolean hasWaitingEvent) {
    long elapsedMs = toMs - timeMs;
    if (elapsedMs <= 0) {
      return;
    }
    timeMs = toMs;
    // Fast path for a tenant that is below its limit.
    if (!hasWaitingEvent
        && parameters.rate().isCertainToAccrueUnits(parameters.capacity() - tokens, elapsedMs)) {
      tokens = parameters.capacity();
      remainder = 0;
      return;
    }
    long accruedTokens = parameters.rate().computeAccruedUnits(elapsedMs, remainder);
    remainder = parameters.rate().computeRemainder(elapsedMs, remainder, accruedTokens);
    tokens += accruedTokens;
    if (hasWaitingEvent && tokens < parameters.stallTokens()) {
      clampTokens(parameters.slackTokens(), parameters.slackRemainder());
    } else {
      clampTokens(parameters.capacity(), 0);
    }
  }

  private void clampTokens(long maxTokens, long maxRemainder) {
    if (tokens > maxTokens || (tokens == maxTokens && remainder > maxRemainder)) {
      tokens = maxTokens;
      remainder = maxRemainder;
    }
  }

  @Override
  public long getWaitMs(long amount) {
    return tokens >= amount ? 0 : parameters.rate().computeAccrualMs(amount - tokens, remainder);
  }

  @Override
  public final void chargeCost(long amount) {
    tokens = Math.max(tokens - amount, -MAX_DEBT);
  }

  @Override
  public final long getBalance() {
    return tokens;
  }

  @Override
  public final long getFullyReplenishedAtMs() {
    long missingTokens = parameters.capacity() - tokens;
    return missingTokens <= 0
        ? timeMs
        : timeMs + parameters.rate().computeAccrualMs(missingTokens, remainder);
  }

  @Override
  public final long[] saveState() {
    return new long[] {tokens, remainder};
  }

  @Override
  public final void restoreState(long[] state) {
    tokens = state[0];
    remainder = state[1];
  }

  @Override
  public final void inheritUsage(Meter previousMeter) {
    tokens = allowsDebt() ? previousMeter.getBalance() : Math.max(0, previousMeter.getBalance());
    if (previousMeter instanceof TokenBucketMeter bucket) {
      remainder =
          BigInteger.valueOf(bucket.remainder)
              .multiply(BigInteger.valueOf(parameters.rate().millis()))
              .divide(BigInteger.valueOf(bucket.parameters.rate().millis()))
              .longValueExact();
    }
    clampTokens(parameters.capacity(), 0);
  }

  /** Returns whether the balance may be negative. */
  boolean allowsDebt() {
    return false;
  }

  @Override
  final void forEachCharge(CumulativeTimeLog.Visitor visitor) {
    visitor.visit(timeMs, Math.max(0, parameters.capacity() - tokens));
  }
}
