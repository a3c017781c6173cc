package dev.sluice.internal.cap.protocol;

import java.util.List;

/** A message between a partition and the cap coordinator. Times are on the sender's wall clock. */
public sealed interface CapMessage {
  /** A send time further in the future than this is treated as clock skew. */
  long SKEW_THRESHOLD_MS = 250;

  long sentMs();

  /** Returns a lower bound on how far the sender's clock is ahead, or 0 if within the threshold. */
  default long getClockSkewMs(long wallMs) {
    return sentMs() - wallMs > SKEW_THRESHOLD_MS ? sentMs() - wallMs : 0;
  }

  /**
   * A group of tenants with a similar rate per weight.
   *
   * @param weight the sum of their weights
   * @param rate the sum of their demands, in cost per second
   */
  record DemandBucket(double weight, double rate) {}

  /**
   * A partition's request for tokens of the cap.
   *
   * @param lastGrantRound the round of the last grant that the partition applied, or 0
   * @param eventCost the cost of one event, which is the smallest useful lease
   * @param shortfall the tokens that the partition's pool lacks of its target level
   * @param isLowOnTokens whether events are waiting for tokens, or soon will be
   * @param releasedEvents the number of events released since the last demand
   * @param releasedCost the total cost of those events
   */
  record Demand(
      int partition,
      long sentMs,
      long lastGrantRound,
      List<DemandBucket> buckets,
      long eventCost,
      long shortfall,
      boolean isLowOnTokens,
      long releasedEvents,
      long releasedCost)
      implements CapMessage {
    public double getTotalRate() {
      return buckets.stream().mapToDouble(DemandBucket::rate).sum();
    }
  }

  /**
   * The coordinator's reply to one partition: its token leases, its reserve, and the breaker's
   * state.
   *
   * @param reserve the maximum number of expired tokens that the partition may keep
   * @param fairShare the fair rate of a tenant with weight 1
   * @param holdbackMs how long a new lease is reserved for tenants that are within their fair share
   * @param needsAck whether the partition must acknowledge the reduced reserve with a demand
   */
  record Grant(
      long round,
      long sentMs,
      long reserve,
      double fairShare,
      long holdbackMs,
      boolean breakerOpen,
      boolean needsAck,
      List<TokenLease> leases)
      implements CapMessage {}
}
