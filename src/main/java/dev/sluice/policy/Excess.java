package dev.sluice.policy;

import dev.sluice.internal.text.EnumNames;

/** The action for an over-limit event that exceeds its policy's {@link WaitInPlace}. */
public enum Excess {
  /** Sends the event through the retry topic, and releases it in order. */
  RETRY,
  /** Sends the event to the dead-letter topic, with a {@code retry-after} header. */
  REJECT,
  /** Discards the event and counts it. */
  DROP;

  /** Returns the name in lower case. */
  @Override
  public String toString() {
    return EnumNames.toKebabCase(this);
  }
}
