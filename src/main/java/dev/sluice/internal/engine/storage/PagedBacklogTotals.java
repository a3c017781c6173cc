package dev.sluice.internal.engine.storage;

import dev.sluice.report.Hold;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The totals of the backlogs that are paged out, so that neither a new owner nor a query has to
 * read them. Part of the {@link PartitionMetadata}.
 */
public final class PagedBacklogTotals {
  /** A hold is stored as its index in this list, so the order must not change. */
  private static final List<Hold> HOLDS =
      List.of(
          Hold.NOTHING,
          Hold.LIMIT,
          Hold.PAUSE,
          Hold.DEAD_LETTER,
          Hold.BLOCKED,
          Hold.CAP,
          Hold.SEND_BACK);

  /**
   * The histogram's size, which bounds the error of the oldest age to about 3% of the ages' range.
   */
  private static final int MAX_ARRIVAL_BUCKETS = 64;

  private final long[] tenantCountsByHold = new long[HOLDS.size()];

  /**
   * The number of backlogs by the arrival time of their oldest event, shifted by {@link
   * #bucketShift}.
   */
  private NavigableMap<Long, Long> arrivalHistogram = new TreeMap<>();

  private int bucketShift;
  private long tenantCount;
  private long eventCount;
  private long sizeBytes;
  private double capWeight;

  // The state of the cap's fair queue, to which the positions of paged backlogs refer.
  private double capVirtualTime;
  private long capSequence;

  public static void writeHold(Hold hold, ByteWriter out) {
    out.writeVarLong(HOLDS.indexOf(hold));
  }

  public static Hold readHold(ByteReader in) {
    int index = in.readVarInt();
    in.requireValid(index >= 0 && index < HOLDS.size(), "a hold is unknown");
    return HOLDS.get(index);
  }

  /** Adds a backlog to the totals if {@code sign} is 1, and subtracts it if {@code sign} is -1. */
  public void addBacklog(
      int sign, Hold hold, long oldestArrivalMs, long backlogEvents, long backlogBytes) {
    tenantCount += sign;
    eventCount += sign * backlogEvents;
    sizeBytes += sign * backlogBytes;
    tenantCountsByHold[HOLDS.indexOf(hold)] += sign;
    arrivalHistogram.merge(
        oldestArrivalMs >> bucketShift,
        (long) sign,
        (count, delta) -> count + delta == 0 ? null : count + delta);
    while (arrivalHistogram.size() > MAX_ARRIVAL_BUCKETS) {
      NavigableMap<Long, Long> merged = new TreeMap<>();
      arrivalHistogram.forEach((bucket, count) -> merged.merge(bucket >> 1, count, Long::sum));
      arrivalHistogram = merged;
      bucketShift++;
    }
    bucketShift = tenantCount == 0 ? 0 : bucketShift;
  }

  public long getTenantCount() {
    return tenantCount;
  }

  public long getTenantCount(Hold hold) {
    return HOLDS.contains(hold) ? tenantCountsByHold[HOLDS.indexOf(hold)] : 0;
  }

  public long getEventCount() {
    return eventCount;
  }

  public long getSizeBytes() {
    return sizeBytes;
  }

  /** Returns an upper bound on the age of the oldest event, or 0 if no backlog is paged out. */
  public long estimateOldestAgeMs(long monotonicMs) {
    return arrivalHistogram.isEmpty()
        ? 0
        : Math.max(0, monotonicMs - (arrivalHistogram.firstKey() << bucketShift));
  }

  /** Returns the total weight of the tenants that wait for the cap. */
  public double getCapWeight() {
    return capWeight;
  }

  /** Call it after {@link #addBacklog}. The last removal discards the sum's rounding error. */
  public void addCapWeight(double deltaWeight) {
    capWeight =
        getTenantCount(Hold.CAP) == 0 ? 0 : Math.max(Double.MIN_NORMAL, capWeight + deltaWeight);
  }

  public double getCapVirtualTime() {
    return capVirtualTime;
  }

  public long getCapSequence() {
    return capSequence;
  }

  public void setCapPosition(double virtualTime, long sequence) {
    capVirtualTime = virtualTime;
    capSequence = sequence;
  }

  void write(ByteWriter out) {
    out.writeVarLong(tenantCount);
    if (tenantCount == 0) {
      return;
    }
    out.writeVarLong(eventCount).writeVarLong(sizeBytes);
    Arrays.stream(tenantCountsByHold).forEach(out::writeVarLong);
    out.writeDouble(capWeight).writeDouble(capVirtualTime).writeVarLong(capSequence);
    out.writeVarLong(bucketShift).writeVarLong(arrivalHistogram.size());
    arrivalHistogram.forEach((bucket, count) -> out.writeVarLong(bucket).writeVarLong(count));
  }

  void read(ByteReader in) {
    tenantCount = in.readVarLong();
    if (tenantCount == 0) {
      return;
    }
    eventCount = in.readVarLong();
    sizeBytes = in.readVarLong();
    Arrays.setAll(tenantCountsByHold, _ -> in.readVarLong());
    capWeight = in.readDouble();
    setCapPosition(in.readDouble(), in.readVarLong());
    bucketShift = in.readVarInt();
    for (int remaining = in.readListLength(); remaining > 0; remaining--) {
      arrivalHistogram.put(in.readVarLong(), in.readVarLong());
    }
  }
}
