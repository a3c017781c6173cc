package dev.sluice.internal.event;

import org.jspecify.annotations.Nullable;

/**
 * The engine's view of an event. An event that passes immediately is serialized only if a limit
 * counts bytes.
 */
public interface Event {
  RecordOrigin origin();

  /** Returns the event as bytes, serializing it on first use. */
  RawEvent raw();

  /**
   * Returns the size of the event's key and value. Limits in bytes and backlog sizes use this size.
   */
  default long getSizeBytes() {
    return raw().getSizeBytes();
  }

  /**
   * Reads one source of the event's cost, such as {@code header:weight}.
   *
   * @return the amount, {@link CostValues#MISSING} or {@link CostValues#INVALID}
   */
  long readCost(String source);

  /** Returns the tenant's plan according to this event, or null if the event names none. */
  default @Nullable String plan() {
    return null;
  }

  /** Returns the subkey that {@code source} selects, or null if the event has none. */
  default byte @Nullable [] readSubkey(String source) {
    return null;
  }
}
