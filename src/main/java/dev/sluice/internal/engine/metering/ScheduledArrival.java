package dev.sluice.internal.engine.metering;

import dev.sluice.limit.Limit;
import dev.sluice.policy.WaitInPlace;
import org.jspecify.annotations.Nullable;

/**
 * The due times of one event in a {@link VirtualSchedule} and in its wall-clock companion. The
 * shorter wait applies: record time is correct while catching up on consumer lag, and the wall
 * clock is correct for timestamps that are constant, implausible or in the wrong unit.
 *
 * @param wallDueMs unused if {@code wallClockSchedule} is null
 */
public record ScheduledArrival(
    VirtualSchedule schedule,
    @Nullable VirtualSchedule wallClockSchedule,
    long[] costs,
    long dueMs,
    long wallDueMs) {

  public boolean isExcess(WaitInPlace waitInPlace) {
    return schedule.isExcess(dueMs, waitInPlace)
        && (wallClockSchedule == null || wallClockSchedule.isExcess(wallDueMs, waitInPlace));
  }

  public long getWaitMs() {
    long waitMs = dueMs - schedule.getArrivalMs();
    return wallClockSchedule == null
        ? waitMs
        : Math.min(waitMs, wallDueMs - wallClockSchedule.getArrivalMs());
  }

  public Limit getBindingLimit() {
    return schedule.getBindingLimit();
  }

  /**
   * Charges the event's costs to the record-time schedule and the wall-clock schedule. Call it if
   * the event joins the backlog.
   */
  public void chargeVirtualSchedules(WaitInPlace waitInPlace) {
    schedule.chargeLastArrival(dueMs, costs, waitInPlace);
    if (wallClockSchedule != null) {
      wallClockSchedule.chargeLastArrival(wallDueMs, costs, waitInPlace);
    }
  }

  /** Records that the event was rejected or dropped as excess. */
  public void recordDiscarded() {
    schedule.onEventDiscarded();
  }
}
