package dev.sluice.event;

import dev.sluice.internal.text.EnumNames;

/** The reason why an event was sent to the dead-letter topic. */
public enum Reason {
  /** The event was excess, and its policy rejects excess events. */
  OVER_LIMIT,
  /** The tenant's policy is blocked. */
  BLOCKED,
  /** The event's cost can never fit a limit or the cap, or its record does not fit a topic. */
  TOO_LARGE,
  /** The event reached its policy's maximum age. */
  EXPIRED,
  /** The tenant's backlog is at its maximum, or the disk or heap is nearly full. */
  BACKLOG_FULL,
  /**
   * The tenant is missing or too long, the event cannot be deserialized, or it has no key and the
   * output topic is compacted.
   */
  NO_TENANT,
  /** The cost is missing, negative, above 10^15 or not a number. */
  BAD_COST,
  /** An operator purged the tenant's backlog. */
  PURGED,
  /** A consumer sent the event back after its last allowed delivery. */
  ATTEMPTS_EXHAUSTED,
  /** No output topic is configured for the event's source topic. */
  UNKNOWN_SOURCE,
  /** The record on the rekey topic was not written by Sluice. */
  MALFORMED;

  /** Returns the value of the {@code sluice-reason} header, such as {@code over-limit}. */
  @Override
  public String toString() {
    return EnumNames.toKebabCase(this);
  }
}
