package dev.sluice.internal.streams.extract;

import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.event.SerdeUnavailableException;
import dev.sluice.internal.log.LogThrottle;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Handles exceptions from a user's function or serde. It logs at most one per minute, because every
 * event may cause one.
 */
public final class UserFunctionErrorHandler {
  private static final Logger LOG = LoggerFactory.getLogger(UserFunctionErrorHandler.class);
  private static final LogThrottle THROTTLE = new LogThrottle(1);

  private UserFunctionErrorHandler() {}

  /**
   * Logs a permanent failure. A transient failure, such as a schema registry outage, is rethrown so
   * that the event is not dead-lettered.
   */
  public static void handleFailure(
      String fieldName, RecordOrigin origin, RuntimeException failure) {
    handleFailure(fieldName, "is dead-lettered", origin, failure);
  }

  static void handleFailure(
      String fieldName, String outcome, RecordOrigin origin, RuntimeException failure) {
    // Only a KafkaException counts as transient here. Another network error may be caused by the
    // event itself, such as an unresolvable host name in its payload.
    if (failure instanceof SerdeUnavailableException
        || (failure instanceof KafkaException && TransientFailures.isTransient(failure))) {
      throw failure;
    }
    logFailure(fieldName, outcome, origin, failure);
  }

  static void logFailure(
      String fieldName, String outcome, RecordOrigin origin, RuntimeException failure) {
    if (THROTTLE.tryAcquire()) {
      LOG.warn(
          "Cannot read the {} of {}, so the event {}",
          fieldName,
          origin.describeLocation(),
          outcome,
          failure);
    }
  }
}
