package dev.sluice.policy;

import dev.sluice.internal.validation.ArgumentConstraint;
import dev.sluice.internal.validation.ConstraintViolationException;
import java.time.Duration;

/**
 * The threshold, as a delay or a queue length, above which an over-limit event is excess and its
 * policy's {@link Excess} action applies. Below it, the event waits in the local backlog.
 */
public sealed interface WaitInPlace {
  /**
   * The maximum count. It is bounded because a tenant's state holds the due time of each such
   * event.
   */
  long MAX_EVENTS = 100_000;

  /** No event is excess. */
  WaitInPlace UNLIMITED = new Time(Long.MAX_VALUE);

  /** Every over-limit event is excess. */
  WaitInPlace NONE = new Time(0);

  /** Returns a threshold on the predicted delay of an event. */
  static WaitInPlace of(Duration wait) {
    return new Time(wait.toMillis());
  }

  /** Returns a threshold on the number of waiting events. A count of 0 gives {@link #NONE}. */
  static WaitInPlace ofEvents(long count) {
    return count == 0 ? NONE : new Count(count);
  }

  /**
   * A threshold on the predicted delay.
   *
   * @param millis an event that would wait longer than this is excess
   */
  record Time(long millis) implements WaitInPlace {
    /** Requires a non-negative delay. */
    public Time {
      if (millis < 0) {
        throw new IllegalArgumentException("millis must not be negative, but is " + millis);
      }
    }
  }

  /**
   * A threshold on the queue length.
   *
   * @param events an event that arrives while this many are waiting is excess
   */
  record Count(long events) implements WaitInPlace {
    /** Requires a count between 1 and {@link #MAX_EVENTS}. */
    public Count {
      if (events < 1 || events > MAX_EVENTS) {
        throw new ConstraintViolationException(
            ArgumentConstraint.WAIT_COUNT_IN_RANGE,
            "the count of events that wait in place must be between 1 and %d, but is %d"
                .formatted(MAX_EVENTS, events));
      }
    }
  }
}
