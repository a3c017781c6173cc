package dev.sluice.internal.engine.cap;

import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.cap.protocol.TokenLease;
import dev.sluice.internal.meter.Meter;
import org.jspecify.annotations.Nullable;

/**
 * Parses and validates the untrusted values of the shares topic. The bounds are far above any real
 * message, and prevent overflow in the cap's arithmetic. They do not depend on the configured cap,
 * which differs between instances during a rolling restart.
 */
public final class CapMessageParser {
  /** The latest valid time in a cap message: the end of the year 9999. */
  private static final long MAX_TIME_MS = 253_402_300_799_999L;

  /**
   * The maximum token amount in a cap message. The sum of a thousand such amounts still fits a
   * {@code long}.
   */
  private static final long MAX_AMOUNT = Long.MAX_VALUE / 1024;

  /**
   * The maximum event count in a cap message. The coordinator sums the counts in a {@code double},
   * which must stay exact.
   */
  private static final long MAX_EVENT_COUNT = 1_000_000_000;

  private static final long MAX_HOLDBACK_MS = 10_000;
  private static final double MIN_WEIGHT = 1e-9;
  private static final double MAX_DOUBLE = 1e30;

  private CapMessageParser() {}

  /**
   * Parses a cap message. Returns null if the bytes are malformed, are in a newer format, or hold a
   * value out of range.
   */
  public static @Nullable CapMessage parse(byte[] bytes, int partitionCount) {
    CapMessage message;
    try {
      message = CapCodec.decode(bytes);
    } catch (IllegalStateException _) {
      return null;
    }
    boolean isValid =
        switch (message) {
          case CapMessage.Demand demand -> isValid(demand, partitionCount);
          case CapMessage.Grant grant -> isValid(grant);
        };
    return isValid && isInRange(message.sentMs(), MAX_TIME_MS) ? message : null;
  }

  private static boolean isValid(CapMessage.Demand demand, int partitionCount) {
    return isInRange(demand.partition(), partitionCount - 1L)
        && demand.lastGrantRound() >= 0
        && demand.eventCost() >= 1
        && demand.eventCost() <= MAX_AMOUNT
        && isInRange(demand.shortfall(), MAX_AMOUNT)
        && isInRange(demand.releasedEvents(), MAX_EVENT_COUNT)
        && isInRange(demand.releasedCost(), MAX_AMOUNT)
        && demand.buckets().stream()
            .allMatch(bucket ->
                bucket.weight() >= MIN_WEIGHT
                    && bucket.weight() <= MAX_DOUBLE
                    && bucket.rate() <= MAX_DOUBLE);
  }

  private static boolean isValid(CapMessage.Grant grant) {
    return grant.round() >= 0
        && isInRange(grant.reserve(), MAX_AMOUNT)
        && grant.fairShare() <= MAX_DOUBLE
        && isInRange(grant.holdbackMs(), MAX_HOLDBACK_MS)
        && grant.leases().stream().allMatch(CapMessageParser::isValid)
        && grant.leases().stream().mapToDouble(lease -> (double) lease.amount()).sum()
            <= (double) MAX_AMOUNT;
  }

  /**
   * Returns whether every field of the message is within its bounds. The time bounds are wide: with
   * a low rate and a large burst, a lease can start or end a century from now.
   */
  private static boolean isValid(TokenLease lease) {
    return lease.amount() >= 0
        && lease.fromMs() >= -2 * Meter.MAX_WAIT_MS
        && lease.fromMs() <= MAX_TIME_MS
        && lease.untilMs() >= -2 * Meter.MAX_WAIT_MS
        && lease.untilMs() <= MAX_TIME_MS;
  }

  private static boolean isInRange(long value, long max) {
    return value >= 0 && value <= max;
  }
}
