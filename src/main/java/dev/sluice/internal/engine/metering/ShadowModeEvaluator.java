package dev.sluice.internal.engine.metering;

import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.Count;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Computes what a shadow policy would do with the events of one tenant or subkey. It keeps a {@link
 * VirtualSchedule} and an estimate of the backlog, and never affects an event.
 */
public final class ShadowModeEvaluator {
  private final VirtualSchedule schedule;

  /**
   * The number of events that would have been waiting at the last arrival, had the shadow limits
   * been enforced. They are assumed to drain at a constant rate.
   */
  private double waitingEvents;

  private double waitingBytes;

  private ShadowModeEvaluator(VirtualSchedule schedule) {
    this.schedule = schedule;
  }

  public static ShadowModeEvaluator create(
      Policy shadowPolicy, RecordOrigin firstOrigin, long wallMs) {
    return new ShadowModeEvaluator(
        VirtualSchedule.createReplenished(shadowPolicy, firstOrigin, wallMs));
  }

  /** Returns whether this evaluator's state is still valid under {@code shadowPolicy}. */
  public boolean matchesPolicy(@Nullable Policy shadowPolicy) {
    return shadowPolicy != null
        && shadowPolicy.limits().equals(schedule.getLimits())
        && VirtualSchedule.usesRecordTime(shadowPolicy) == schedule.isOnRecordTime();
  }

  /**
   * Returns the outcome that the event would have if the shadow limits were enforced, or null if it
   * would be released on arrival.
   */
  public @Nullable Count evaluate(Policy shadowPolicy, Event event, long wallMs, long[] costs) {
    long lastArrivalMs = schedule.getArrivalMs();
    long drainedAtMs = schedule.getDrainedAtMs();
    if (schedule.isOnRecordTime() && !schedule.hasWallClockSchedule()) {
      schedule.setWallClockSchedule(schedule.copyBalances(/* copyOnRecordTime= */ false));
    }
    ScheduledArrival arrival = schedule.registerArrival(event.origin(), wallMs, costs);
    double remainingFraction =
        computeRemainingBacklogFraction(lastArrivalMs, drainedAtMs, schedule.getArrivalMs());
    waitingEvents *= remainingFraction;
    waitingBytes *= remainingFraction;
    WaitInPlace waitInPlace = shadowPolicy.waitInPlace();
    if (arrival.getWaitMs() <= 0) {
      arrival.chargeVirtualSchedules(waitInPlace);
      return null;
    }
    HeldEventAction action =
        HeldEventAction.decide(
            shadowPolicy,
            event,
            arrival.isExcess(waitInPlace),
            Math.round(waitingEvents),
            Math.round(waitingBytes));
    return switch (action) {
      case REJECT, DROP -> {
        arrival.recordDiscarded();
        yield action == HeldEventAction.DROP ? Count.WOULD_DROP : Count.WOULD_DEAD_LETTER;
      }
      case BACKLOG_FULL -> Count.WOULD_DEAD_LETTER;
      case WAIT_IN_PLACE, RETRY -> {
        if (arrival.getWaitMs() >= shadowPolicy.maxAgeMs()) {
          yield Count.WOULD_DEAD_LETTER;
        }
        arrival.chargeVirtualSchedules(waitInPlace);
        waitingEvents++;
        waitingBytes += (double) HeldEventAction.measureBytes(event, shadowPolicy.maxBacklog());
        yield action == HeldEventAction.RETRY ? Count.WOULD_RETRY : Count.WOULD_WAIT;
      }
    };
  }

  /** Returns the fraction that is left at {@code nowMs} of a backlog that drains linearly. */
  private static double computeRemainingBacklogFraction(
      long startMs, long drainedAtMs, long nowMs) {
    return drainedAtMs <= Math.max(startMs, nowMs)
        ? 0
        : Math.min(1, (double) (drainedAtMs - nowMs) / (drainedAtMs - startMs));
  }

  public long estimateWaitingEvents(long wallMs) {
    return Math.round(
        waitingEvents
            * computeRemainingBacklogFraction(
                schedule.getArrivalMs(), schedule.getDrainedAtMs(), wallMs));
  }

  public long estimateDelayMs(long wallMs) {
    return Math.max(0, schedule.getDrainedAtMs() - wallMs);
  }

  public VirtualSchedule getSchedule() {
    return schedule;
  }

  /** Returns a copy that supports only {@link #matchesPolicy} and the estimates. */
  public ShadowModeEvaluator copyForReport() {
    ShadowModeEvaluator copy =
        new ShadowModeEvaluator(schedule.copyBalances(schedule.isOnRecordTime()));
    copy.waitingEvents = waitingEvents;
    return copy;
  }

  /** Writes the evaluator without its limits, which the caller passes to {@link #read}. */
  public void write(ByteWriter out) {
    // The format has a presence flag for the schedule, which is always set.
    schedule.write(out.writeBoolean(true));
    out.writeVarLong(Math.round(waitingEvents)).writeVarLong(Math.round(waitingBytes));
  }

  public static ShadowModeEvaluator read(List<Limit> limits, ByteReader in) {
    in.requireValid(in.readBoolean(), "a shadow state has no schedule");
    ShadowModeEvaluator evaluator = new ShadowModeEvaluator(VirtualSchedule.read(limits, in));
    evaluator.waitingEvents = (double) in.readVarLong();
    evaluator.waitingBytes = (double) in.readVarLong();
    return evaluator;
  }
}
