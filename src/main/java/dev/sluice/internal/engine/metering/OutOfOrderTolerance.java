package dev.sluice.internal.engine.metering;

import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Limit;
import dev.sluice.policy.WaitInPlace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The extra wait that a record-time {@link VirtualSchedule} tolerates before it classifies an event
 * as excess.
 *
 * <p>Sluice reads a tenant's input partitions at different speeds, so an event can be <i>late</i>:
 * its timestamp precedes one that was already read from another partition. Schedule time never
 * moves backwards, so late events appear to arrive in a burst. If no event is late by more than
 * {@code maxLatenessMs}, a tenant within its limits never waits longer than that, so this is the
 * tolerance. The rest of this class prevents a tenant that exceeds its limits from using it.
 */
final class OutOfOrderTolerance {
  /**
   * Marks a schedule time that came from the wall clock, and not from any partition's record
   * timestamp. Every earlier timestamp then counts as late.
   */
  static final long NO_SOURCE = Long.MIN_VALUE;

  /**
   * The input partition whose record timestamp set the schedule's current time. Events of this
   * partition are never late.
   */
  private long leadingSource = NO_SOURCE;

  /**
   * The largest amount by which an event's timestamp has been behind the schedule's time, since the
   * schedule's limits were last full.
   */
  private long maxLatenessMs;

  /** The time that the limits need to refill the costs of the out-of-order events. */
  private long consumedMs;

  /**
   * A separate schedule for the current sequence of out-of-order events from one partition, based
   * on their own timestamps. Null unless the last event was out of order.
   */
  private @Nullable VirtualSchedule lateSchedule;

  private long lateSource = NO_SOURCE;
  private long lateDueMs;

  static long toPartitionId(RecordOrigin origin) {
    return (long) origin.topic().hashCode() << 32 | origin.partition();
  }

  /**
   * Records an event's partition and timestamp. Call it before the schedule's time advances to
   * {@code atMs}.
   */
  void registerArrival(VirtualSchedule schedule, long atMs, long source, long[] costs) {
    long lastArrivalMs = schedule.getArrivalMs();
    if (maxLatenessMs > 0 && schedule.getReplenishedAtMs() <= Math.max(lastArrivalMs, atMs)) {
      clearTolerance();
    }
    boolean isLate = atMs < lastArrivalMs && source != leadingSource && source != NO_SOURCE;
    if (!isLate) {
      leadingSource = source;
      lateSchedule = null;
      return;
    }
    maxLatenessMs = Math.max(maxLatenessMs, lastArrivalMs - atMs);
    if (lateSchedule == null || source != lateSource) {
      lateSchedule = VirtualSchedule.onRecordTime(new LimitBalances(schedule.getLimits(), atMs));
      lateSource = source;
    }
    lateDueMs = lateSchedule.advanceToArrival(atMs, source, costs);
  }

  /** Returns the extra wait that the most recent event may have before it counts as excess. */
  long computeToleranceMs(List<Limit> limits, WaitInPlace waitInPlace) {
    if (lateSchedule != null) {
      return lateSchedule.isExcess(lateDueMs, waitInPlace) ? 0 : maxLatenessMs;
    }
    if (consumedMs == 0) {
      return 0;
    }
    // Out-of-order events delay an in-order event by the refill time of their costs, plus at most
    // one window.
    long windowMs = 0;
    for (Limit limit : limits) {
      windowMs = Math.max(windowMs, limit.algorithm().isWindow() ? limit.rate().periodMs() : 0);
    }
    return Math.min(maxLatenessMs, consumedMs + windowMs);
  }

  /**
   * Call this when an event is rejected or dropped as excess. If the event was in order, the tenant
   * really exceeds its limits, so the tolerance is reset to 0.
   */
  void onEventDiscarded() {
    if (lateSchedule == null) {
      clearTolerance();
    }
  }

  private void clearTolerance() {
    maxLatenessMs = 0;
    consumedMs = 0;
  }

  void onEventReserved(List<Limit> limits, long[] costs, WaitInPlace waitInPlace) {
    if (lateSchedule != null) {
      lateSchedule.chargeLastArrival(lateDueMs, costs, waitInPlace);
      long longestMs = 0;
      for (int i = 0; i < limits.size(); i++) {
        longestMs = Math.max(longestMs, limits.get(i).computeRefillMs(costs[i]));
      }
      consumedMs = Math.min(Meter.MAX_WAIT_MS, consumedMs + longestMs);
    }
  }

  /**
   * Forgets which partition set the schedule's time. Call it when a clock step or a policy change,
   * not a record, sets that time or the limits.
   */
  void resetLeadingPartition() {
    leadingSource = NO_SOURCE;
    lateSchedule = null;
  }

  void write(ByteWriter out) {
    out.writeVarLong(leadingSource).writeVarLong(maxLatenessMs).writeVarLong(consumedMs);
  }

  void read(ByteReader in) {
    leadingSource = in.readVarLong();
    maxLatenessMs = in.readVarLong();
    consumedMs = in.readVarLong();
  }
}
