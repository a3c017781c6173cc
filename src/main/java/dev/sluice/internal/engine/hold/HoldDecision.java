package dev.sluice.internal.engine.hold;

import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.report.Hold;

/**
 * The result of a {@link HoldEvaluator}. Each caller reuses one instance, so that deciding on an
 * event allocates nothing. The values are valid until the instance is passed in again.
 */
public class HoldDecision {
  private Hold hold = Hold.NOTHING;
  private HoldScope scope = HoldScope.QUEUE;
  private long waitMs;

  /** Records a hold. {@code newWaitMs} must be positive. */
  protected final void set(Hold newHold, HoldScope newScope, long newWaitMs) {
    hold = newHold;
    scope = newScope;
    waitMs = newWaitMs;
  }

  /** Resets the decision to "not held". */
  public final void clear() {
    // Avoids two reference stores, and their GC barriers, for consecutive events that pass.
    if (isHeld()) {
      set(Hold.NOTHING, HoldScope.QUEUE, 0);
    }
  }

  public final boolean isHeld() {
    return waitMs > 0;
  }

  /** Returns the reason for the hold, as tenant reports show it. */
  public final Hold getHold() {
    return hold;
  }

  /**
   * Returns whether the hold applies to one queue, one tenant or all tenants. It is {@link
   * HoldScope#QUEUE} if nothing is held.
   */
  public final HoldScope getScope() {
    return scope;
  }

  /**
   * Returns the duration of the hold, or {@link PartitionClock#NEVER} if time alone does not end
   * it.
   */
  public final long getWaitMs() {
    return waitMs;
  }
}
