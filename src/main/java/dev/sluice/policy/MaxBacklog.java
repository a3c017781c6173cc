package dev.sluice.policy;

import dev.sluice.internal.validation.ArgumentConstraint;
import dev.sluice.internal.validation.ConstraintViolationException;

/**
 * The maximum backlog of one tenant, including its events on the retry topic.
 *
 * @param events the maximum number of waiting events
 * @param bytes the maximum total size of their keys and values
 */
public record MaxBacklog(long events, long bytes) {
  /** No limit except the available disk and heap. */
  public static final MaxBacklog NONE = new MaxBacklog(Long.MAX_VALUE, Long.MAX_VALUE);

  /** Requires both limits to be at least 1. */
  public MaxBacklog {
    if (events < 1 || bytes < 1) {
      throw new ConstraintViolationException(
          ArgumentConstraint.MAX_BACKLOG_POSITIVE,
          "the maximum backlog must be at least 1, but is %d %s"
              .formatted(Math.min(events, bytes), events <= bytes ? "events" : "bytes"));
    }
  }

  /** Returns a limit on the number of waiting events. */
  public static MaxBacklog ofEvents(long events) {
    return new MaxBacklog(events, Long.MAX_VALUE);
  }

  /** Returns a limit on the total size of the waiting keys and values. */
  public static MaxBacklog ofBytes(long bytes) {
    return new MaxBacklog(Long.MAX_VALUE, bytes);
  }
}
