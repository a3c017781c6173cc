package dev.sluice.internal.engine.metering;

import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.meter.CumulativeTimeLog;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A second set of a tenant's meters, charged as if every earlier event had been released exactly
 * when due. It gives the time for which the limits alone would hold an event, excluding Sluice's
 * own processing delays, and so decides whether the event is excess.
 *
 * <p>With {@code excess: retry}, the schedule uses the wall clock and lasts as long as the backlog.
 * With {@code reject} and {@code drop}, it uses record timestamps, so that catching up on consumer
 * lag is not mistaken for a burst. Timestamps can be wrong, so a record-time schedule has a
 * wall-clock companion, and an event is excess only if it is excess in both.
 */
public final class VirtualSchedule {
  /**
   * The number of evenly spaced due times that stand for an existing backlog when a schedule is
   * built from it.
   */
  private static final int DUE_STEPS = 100;

  private final boolean onRecordTime;
  private final OutOfOrderTolerance tolerance = new OutOfOrderTolerance();

  /**
   * The schedule's balances as of the last event's due time, or of the last arrival if that is
   * later.
   */
  private LimitBalances meters;

  private long arrivalMs;

  /** The due times of the waiting events. Maintained only if {@code wait-in-place} is a count. */
  private CumulativeTimeLog dueTimes = new CumulativeTimeLog();

  /**
   * For a schedule on record time, a second schedule on the wall clock. It is created for the first
   * held event, and only a paged backlog stores it.
   */
  private @Nullable VirtualSchedule wallClockSchedule;

  private VirtualSchedule(boolean onRecordTime, LimitBalances meters) {
    this.onRecordTime = onRecordTime;
    this.meters = meters;
    this.arrivalMs = meters.getTimeMs();
  }

  /** Creates a schedule that runs on record timestamps, and takes ownership of {@code meters}. */
  public static VirtualSchedule onRecordTime(LimitBalances meters) {
    return new VirtualSchedule(true, meters);
  }

  /**
   * Creates a wall-clock schedule from a tenant's actual balances and the size of its queue. Costs
   * that must be read from the events count as 0, so that an event is more likely to wait in place
   * than to be excess.
   */
  public static VirtualSchedule fromBacklog(
      LimitBalances actualMeters, Policy policy, long queuedEvents, long queuedBytes) {
    VirtualSchedule schedule = new VirtualSchedule(false, actualMeters.copy());
    long nowMs = actualMeters.getTimeMs();
    long[] queuedCosts = new long[actualMeters.getLimits().size()];
    long drainMs = 0;
    for (int i = 0; i < queuedCosts.length; i++) {
      Limit limit = actualMeters.getLimits().get(i);
      boolean countsBytes = limit.cost().sources().contains(Cost.BYTES_SOURCE);
      queuedCosts[i] = countsBytes ? queuedBytes : limit.countsEvents() ? queuedEvents : 0;
      long deficit = queuedCosts[i] - actualMeters.getMeter(i).getBalance();
      drainMs = Math.max(drainMs, limit.computeRefillMs(deficit));
    }
    schedule.meters.advance(nowMs + Math.min(drainMs, policy.maxAgeMs()), false);
    for (int i = 0; i < queuedCosts.length; i++) {
      queuedCosts[i] =
          Math.max(0, Math.min(queuedCosts[i], schedule.meters.getMeter(i).getBalance()));
    }
    schedule.meters.charge(queuedCosts);
    for (int step = 0; step < DUE_STEPS && drainMs > 0; step++) {
      long eventCount = queuedEvents * (step + 1) / DUE_STEPS - queuedEvents * step / DUE_STEPS;
      long afterMs = (schedule.meters.getTimeMs() - nowMs) * (step + 1) / DUE_STEPS;
      schedule.recordDueTime(nowMs + afterMs, eventCount, policy.waitInPlace());
    }
    return schedule;
  }

  /** Creates a schedule whose meters are full when the event from {@code firstOrigin} arrives. */
  public static VirtualSchedule createReplenished(
      Policy policy, RecordOrigin firstOrigin, long wallMs) {
    boolean onRecordTime = usesRecordTime(policy);
    long atMs =
        onRecordTime && hasValidTimestamp(firstOrigin, wallMs) ? firstOrigin.timestampMs() : wallMs;
    return new VirtualSchedule(onRecordTime, new LimitBalances(policy.limits(), atMs));
  }

  public static boolean usesRecordTime(Policy policy) {
    return policy.excess() != Excess.RETRY;
  }

  private static boolean hasValidTimestamp(RecordOrigin origin, long wallMs) {
    return origin.timestampMs() >= 0 && origin.timestampMs() <= wallMs;
  }

  public boolean isOnRecordTime() {
    return onRecordTime;
  }

  public boolean hasWallClockSchedule() {
    return wallClockSchedule != null;
  }

  public @Nullable VirtualSchedule getWallClockSchedule() {
    return wallClockSchedule;
  }

  /** Sets or removes the wall-clock schedule that accompanies a schedule on record time. */
  public void setWallClockSchedule(@Nullable VirtualSchedule companion) {
    wallClockSchedule = companion;
  }

  /** Returns a schedule with the same balances and last arrival, and no other state. */
  VirtualSchedule copyBalances(boolean copyOnRecordTime) {
    VirtualSchedule copy = new VirtualSchedule(copyOnRecordTime, meters.copy());
    copy.arrivalMs = arrivalMs;
    return copy;
  }

  /**
   * Computes an event's due times in this schedule and in its accompanying wall-clock schedule.
   * Charges nothing.
   */
  public ScheduledArrival registerArrival(RecordOrigin origin, long wallMs, long[] costs) {
    return new ScheduledArrival(
        this,
        wallClockSchedule,
        costs,
        advanceToArrival(origin, wallMs, costs),
        wallClockSchedule == null ? 0 : wallClockSchedule.advanceToArrival(origin, wallMs, costs));
  }

  /**
   * Advances this schedule, but not its wall-clock schedule, to the event's arrival, and returns
   * the event's due time. Charges nothing.
   */
  public long advanceToArrival(RecordOrigin origin, long wallMs, long[] costs) {
    return onRecordTime && hasValidTimestamp(origin, wallMs)
        ? advanceToArrival(origin.timestampMs(), OutOfOrderTolerance.toPartitionId(origin), costs)
        : advanceToArrival(wallMs, OutOfOrderTolerance.NO_SOURCE, costs);
  }

  /**
   * Advances to an arrival at {@code atMs}, and returns its due time.
   *
   * @param source the partition that supplied {@code atMs}, or {@link
   *     OutOfOrderTolerance#NO_SOURCE}
   */
  long advanceToArrival(long atMs, long source, long[] costs) {
    tolerance.registerArrival(this, atMs, source, costs);
    arrivalMs = Math.max(arrivalMs, atMs);
    meters.advance(arrivalMs, false);
    dueTimes.removeUpTo(arrivalMs);
    return Math.min(
        meters.getTimeMs() + meters.computeWaitMs(costs), arrivalMs + Meter.MAX_WAIT_MS);
  }

  /** Returns whether the last arrival, due at {@code dueMs}, exceeds {@code waitInPlace}. */
  boolean isExcess(long dueMs, WaitInPlace waitInPlace) {
    long waitStartMs = arrivalMs + tolerance.computeToleranceMs(meters.getLimits(), waitInPlace);
    return switch (waitInPlace) {
      case WaitInPlace.Time time -> dueMs - waitStartMs > time.millis();
      case WaitInPlace.Count count -> {
        long surplus = dueTimes.getTotal() - count.events();
        yield dueMs > waitStartMs
            && surplus >= 0
            && dueTimes.findTimeReachingSum(surplus + 1) > waitStartMs;
      }
    };
  }

  /** Charges the costs of the most recent event to the schedule, at that event's due time. */
  public void chargeLastArrival(long dueMs, long[] costs, WaitInPlace waitInPlace) {
    meters.advance(dueMs, true);
    meters.charge(costs);
    recordDueTime(dueMs, 1, waitInPlace);
    tolerance.onEventReserved(meters.getLimits(), costs, waitInPlace);
  }

  void onEventDiscarded() {
    tolerance.onEventDiscarded();
  }

  private void recordDueTime(long dueMs, long eventCount, WaitInPlace waitInPlace) {
    if (waitInPlace instanceof WaitInPlace.Count count && dueMs > arrivalMs) {
      dueTimes.add(dueMs, eventCount);
      // Discards old due times, because only the newest count.events() of them can make an event
      // excess.
      long surplus = dueTimes.getTotal() - count.events();
      if (surplus > 0) {
        dueTimes.removeUpTo(dueTimes.findTimeReachingSum(surplus + 1) - 1);
      }
    }
  }

  /**
   * Switches the schedule to the new limits of {@code actualMeters}. An event that is read after
   * the change, but has an earlier timestamp, counts as out of order.
   */
  public void changeLimits(
      LimitBalances actualMeters, Policy policy, long queuedEvents, long queuedBytes) {
    wallClockSchedule = null;
    arrivalMs = Math.max(arrivalMs, actualMeters.getTimeMs());
    tolerance.resetLeadingPartition();
    meters.advance(actualMeters.getTimeMs(), false);
    meters = meters.migrateToLimits(actualMeters.getLimits());
    // The actual backlog may include Sluice's own processing delays, so it is used only if it
    // shortens the schedule.
    VirtualSchedule backlogSchedule = fromBacklog(actualMeters, policy, queuedEvents, queuedBytes);
    if (backlogSchedule.meters.getTimeMs() < meters.getTimeMs()) {
      meters = backlogSchedule.meters;
      dueTimes = backlogSchedule.dueTimes;
    }
  }

  public void shiftTime(long deltaMs) {
    meters.shiftTime(deltaMs);
    dueTimes.shiftTime(deltaMs);
    arrivalMs += deltaMs;
    tolerance.resetLeadingPartition();
    if (wallClockSchedule != null) {
      wallClockSchedule.shiftTime(deltaMs);
    }
  }

  public List<Limit> getLimits() {
    return meters.getLimits();
  }

  /** Returns the time of the last arrival, on this schedule's clock. */
  long getArrivalMs() {
    return arrivalMs;
  }

  /**
   * Returns the due time of the last event that was charged to this schedule, or the last arrival
   * if that is later.
   */
  long getDrainedAtMs() {
    return meters.getTimeMs();
  }

  public long getReplenishedAtMs() {
    return meters.getReplenishedAtMs();
  }

  Limit getBindingLimit() {
    return meters.getBindingLimit();
  }

  /**
   * Returns the number of log entries that this schedule and its wall-clock schedule have
   * allocated, for estimating the heap size.
   */
  public int getLogCapacity() {
    return meters.getLogCapacity()
        + dueTimes.getCapacity()
        + (wallClockSchedule == null ? 0 : wallClockSchedule.getLogCapacity());
  }

  /** Writes the schedule without its limits, which the caller passes to {@link #read}. */
  public void write(ByteWriter out) {
    meters.write(out.writeBoolean(onRecordTime));
    tolerance.write(out.writeVarLong(arrivalMs));
    out.writeVarLongs(dueTimes.toRelativeEntries(arrivalMs));
  }

  public static VirtualSchedule read(List<Limit> limits, ByteReader in) {
    VirtualSchedule schedule =
        new VirtualSchedule(in.readBoolean(), LimitBalances.read(limits, in));
    schedule.arrivalMs = in.readVarLong();
    schedule.tolerance.read(in);
    schedule.dueTimes.addRelativeEntries(in.readVarLongs(), schedule.arrivalMs);
    return schedule;
  }
}
