package dev.sluice.app.loss;

/**
 * The number of records that were deleted unread from a topic since the deployment's first start.
 *
 * @param lastLossTimeMs when the last loss was detected, or 0 if there was none
 */
public record TopicLosses(long recordCount, long lastLossTimeMs) {
  static final TopicLosses NONE = new TopicLosses(0, 0);

  TopicLosses add(TopicLosses other) {
    return new TopicLosses(
        recordCount + other.recordCount, Math.max(lastLossTimeMs, other.lastLossTimeMs));
  }
}
