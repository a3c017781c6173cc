package dev.sluice.app.config.yaml;

import dev.sluice.internal.validation.ArgumentConstraint;

/**
 * Maps each violated constraint of the library to advice in YAML terms. The library's own messages
 * do not mention YAML.
 */
final class ConstraintAdvice {
  private ConstraintAdvice() {}

  static String getAdvice(ArgumentConstraint constraint) {
    return switch (constraint) {
      case RATE_POSITIVE -> "To admit no events, use `limits: blocked`";
      case BURST_IN_RANGE ->
          "The burst is the bucket's total capacity. For no burst, use `algorithm: leaky-bucket`";
      case WINDOW_PERIOD_IN_RANGE -> "For an even rate, use `algorithm: leaky-bucket`";
      case SLIDING_LOG_SIZE_IN_RANGE -> "Use `algorithm: sliding-window`";
      case LIMITS_NOT_EMPTY -> "For no limit, use `limits: unlimited`";
      case MAX_BACKLOG_POSITIVE, MAX_AGE_POSITIVE -> "To queue no events, use `excess: reject`";
      case WAIT_COUNT_IN_RANGE -> "For more, use a duration such as 10min, or unlimited";
    };
  }
}
