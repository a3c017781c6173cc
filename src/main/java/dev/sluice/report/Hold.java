package dev.sluice.report;

import dev.sluice.internal.text.EnumNames;

/** The reason why a tenant's waiting events are not being released. */
public enum Hold {
  /** No event is held. */
  NOTHING,
  /** The next event does not yet fit a limit. */
  LIMIT,
  /** The next event has not yet been read from the retry topic, where release 0.1.0 left it. */
  RETRY_TOPIC,
  /** An operator has paused the tenant. */
  PAUSE,
  /** A dead letter has paused the tenant, as its policy specifies. */
  DEAD_LETTER,
  /** The tenant's policy is blocked. */
  BLOCKED,
  /** A purge is still moving older events to the dead-letter topic. */
  PURGE,
  /** The tenant is limited to its share of the downstream cap. */
  CAP,
  /** The circuit breaker is open. */
  BREAKER,
  /** A consumer has sent back one of the tenant's events, which pauses the tenant temporarily. */
  SEND_BACK;

  /** Returns the name in kebab case, such as {@code retry-topic}. */
  @Override
  public String toString() {
    return EnumNames.toKebabCase(this);
  }
}
