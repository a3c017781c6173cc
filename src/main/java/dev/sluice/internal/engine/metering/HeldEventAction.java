package dev.sluice.internal.engine.metering;

import dev.sluice.internal.event.Event;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policy;

/** What a policy does with an event that cannot be released on arrival. */
public enum HeldEventAction {
  WAIT_IN_PLACE,
  RETRY,
  REJECT,
  DROP,
  BACKLOG_FULL;

  /**
   * Applies the policy's {@code excess} and {@code max-backlog}. Enforcement and shadow mode both
   * use this function. The event is serialized only if {@code max-backlog} has a limit in bytes.
   *
   * @param isExcess whether the event would wait longer than {@code wait-in-place} allows
   * @param backlogEvents the number of events that already wait
   * @param backlogBytes the size of the events that already wait
   */
  public static HeldEventAction decide(
      Policy policy, Event event, boolean isExcess, long backlogEvents, long backlogBytes) {
    if (isExcess && policy.excess() != Excess.RETRY) {
      return policy.excess() == Excess.DROP ? DROP : REJECT;
    }
    MaxBacklog maxBacklog = policy.maxBacklog();
    if (backlogEvents >= maxBacklog.events()
        || backlogBytes + measureBytes(event, maxBacklog) > maxBacklog.bytes()) {
      return BACKLOG_FULL;
    }
    return isExcess ? RETRY : WAIT_IN_PLACE;
  }

  /** Returns the event's size, or 0 if {@code maxBacklog} has no limit in bytes. */
  static long measureBytes(Event event, MaxBacklog maxBacklog) {
    return maxBacklog.bytes() == Long.MAX_VALUE ? 0 : event.getSizeBytes();
  }

  /** Returns whether the event joins the backlog. */
  public boolean isQueued() {
    return this == WAIT_IN_PLACE || this == RETRY;
  }
}
