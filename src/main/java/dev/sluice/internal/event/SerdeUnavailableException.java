package dev.sluice.internal.event;

/**
 * Thrown when a serde fails for a transient reason, such as an unreachable schema registry. A
 * waiting event stays in its backlog. A new event fails the task, so that it is read again.
 */
public final class SerdeUnavailableException extends RuntimeException {
  public SerdeUnavailableException(RecordOrigin origin, RuntimeException cause) {
    super("a serde is unavailable for the event from " + origin.describeLocation(), cause);
  }
}
