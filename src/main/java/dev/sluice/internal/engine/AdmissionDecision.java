package dev.sluice.internal.engine;

import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.metering.ScheduledArrival;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.event.Event;
import dev.sluice.limit.Limit;

/**
 * The verdict of one tenant's or subkey's limits on a new event that cannot be released on arrival:
 * its expected wait, and whether it is excess.
 *
 * @param isExcess whether the event would wait longer than {@code wait-in-place} allows
 * @param actualWaitMs the wait under the actual meters, or 0 if the state already has a queue
 */
record AdmissionDecision(
    RateLimitState state, ScheduledArrival arrival, boolean isExcess, long actualWaitMs) {

  /**
   * Computes the event's wait in the virtual schedule of the tenant or subkey. It does not charge
   * the event to that schedule.
   */
  static AdmissionDecision evaluate(
      RateLimitState state, Event event, EventCosts costs, long wallMs) {
    ScheduledArrival arrival = state.registerHeldEvent(event, costs, wallMs);
    return new AdmissionDecision(
        state,
        arrival,
        arrival.isExcess(state.getPolicy().waitInPlace()),
        state.getQueue() == null ? state.computeWaitMs(costs, wallMs) : 0);
  }

  /**
   * Returns whether the event exceeds the limits of the tenant or subkey, as opposed to only
   * waiting behind earlier events.
   */
  boolean isOverLimit() {
    return actualWaitMs > 0;
  }

  private long getWaitMs() {
    return isOverLimit() ? actualWaitMs : arrival.getWaitMs();
  }

  /**
   * Returns the decision that is excess or, if both or neither are, the one with the longer wait.
   */
  AdmissionDecision selectStricter(AdmissionDecision other) {
    if (isExcess != other.isExcess) {
      return isExcess ? this : other;
    }
    return other.getWaitMs() > getWaitMs() ? other : this;
  }

  ThrottleDetails createThrottleDetails() {
    Limit limit = isOverLimit() ? state.getBalances().getBindingLimit() : arrival.getBindingLimit();
    return new ThrottleDetails(state.getTenant(), state.getPolicy(), limit, getWaitMs());
  }

  void chargeVirtualSchedule() {
    arrival.chargeVirtualSchedules(state.getPolicy().waitInPlace());
  }
}
