package dev.sluice.internal.validation;

/** The constraints on API arguments for which a caller may want to suggest an alternative. */
public enum ArgumentConstraint {
  /** The amount of a rate is above 0. The alternative is a blocked policy. */
  RATE_POSITIVE,
  /** A burst is between 1 and 10^15. The alternative to no burst is a leaky bucket. */
  BURST_IN_RANGE,
  /** The period of a window is at least one second. The alternative is a leaky bucket. */
  WINDOW_PERIOD_IN_RANGE,
  /** A sliding log needs a bounded number of entries. The alternative is a sliding window. */
  SLIDING_LOG_SIZE_IN_RANGE,
  /** A maximum age is above 0. The alternative is to reject excess events. */
  MAX_AGE_POSITIVE,
  /** A maximum backlog is above 0. The alternative is to reject excess events. */
  MAX_BACKLOG_POSITIVE,
  /** The count of events that wait in place is bounded. The alternative is a duration. */
  WAIT_COUNT_IN_RANGE,
  /** A list of limits is not empty. The alternative is an unlimited policy. */
  LIMITS_NOT_EMPTY
}
