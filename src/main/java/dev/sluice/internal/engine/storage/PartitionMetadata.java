package dev.sluice.internal.engine.storage;

import dev.sluice.event.Stats;
import dev.sluice.internal.engine.spi.ByteStore;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The stored state of a partition that belongs to no tenant: clock offset, id sequence, totals and
 * command progress. {@link #flush} writes it only if it has changed.
 */
public final class PartitionMetadata {
  private final int partitionCount;
  private final ExecutedCommands executedCommands = new ExecutedCommands();
  private final DeferredCommands deferredCommands = new DeferredCommands();
  private final PagedBacklogTotals pagedTotals = new PagedBacklogTotals();
  private long monotonicOffsetMs;
  private long unwrittenUntilMs;
  private long nextBacklogId;
  private long storedIdleStateCount;
  private long droppedCount;
  private long deadLetteredCount;
  private long lostCount;
  private long ignoredCount;
  private long lastResumeAllId;
  private long pausedTenantCount;
  private byte @Nullable [] storedValue;

  /**
   * Decodes the stored metadata, or initializes it if {@code storedValue} is null.
   *
   * @throws IllegalStateException if the state was written with another {@code partitionCount}
   */
  public PartitionMetadata(byte @Nullable [] storedValue, int partitionCount, long wallMs) {
    this.partitionCount = partitionCount;
    this.storedValue = storedValue;
    if (storedValue == null) {
      // Seeding the sequence from the clock keeps queue ids unique after a state reset.
      nextBacklogId = wallMs * 1000;
    } else {
      read(new ByteReader(storedValue));
    }
  }

  private void read(ByteReader in) {
    int storedPartitionCount = in.readVarInt();
    if (storedPartitionCount != partitionCount) {
      throw new IllegalStateException(
          "the stored state was written with %1$d partitions, but the limiter has %2$d. Set the partition count to %1$d"
              .formatted(storedPartitionCount, partitionCount));
    }
    monotonicOffsetMs = in.readVarLong();
    unwrittenUntilMs = in.readVarLong();
    nextBacklogId = in.readVarLong();
    storedIdleStateCount = in.readVarLong();
    droppedCount = in.readVarLong();
    deadLetteredCount = in.readVarLong();
    lostCount = in.readVarLong();
    ignoredCount = in.readVarLong();
    if (in.hasVersionAtLeast(ByteWriter.VERSION_2)) {
      executedCommands.readHighWaterMark(in);
      lastResumeAllId = in.readVarLong();
      pausedTenantCount = in.readVarLong();
    }
    if (in.hasVersionAtLeast(ByteWriter.VERSION_4)) {
      executedCommands.readFutureIds(in);
      deferredCommands.read(in);
    }
    if (in.hasVersionAtLeast(ByteWriter.VERSION_5)) {
      deferredCommands.readPurgeAll(in);
      pagedTotals.read(in);
    }
  }

  /** Returns the totals of paged backlogs in {@code value}, the metadata's entry in the store. */
  public static PagedBacklogTotals readPagedTotals(byte[] value) {
    return new PartitionMetadata(value, new ByteReader(value).readVarInt(), 0).pagedTotals;
  }

  public void flush(ByteStore store) {
    ByteWriter out = new ByteWriter(96).setVersion(ByteWriter.CURRENT_VERSION);
    out.writeVarLong(partitionCount)
        .writeVarLong(monotonicOffsetMs)
        .writeVarLong(unwrittenUntilMs)
        .writeVarLong(nextBacklogId)
        .writeVarLong(storedIdleStateCount)
        .writeVarLong(droppedCount)
        .writeVarLong(deadLetteredCount)
        .writeVarLong(lostCount)
        .writeVarLong(ignoredCount)
        .writeVarLong(executedCommands.getHighWaterMark())
        .writeVarLong(lastResumeAllId)
        .writeVarLong(pausedTenantCount);
    executedCommands.writeFutureIds(out);
    deferredCommands.write(out);
    deferredCommands.writePurgeAll(out);
    pagedTotals.write(out);
    byte[] value = out.toBytes();
    if (!Arrays.equals(value, storedValue)) {
      store.put(StoreKeys.createMetadataKey(), value);
      storedValue = value;
    }
  }

  public ExecutedCommands getExecutedCommands() {
    return executedCommands;
  }

  public PagedBacklogTotals getPagedTotals() {
    return pagedTotals;
  }

  public DeferredCommands getDeferredCommands() {
    return deferredCommands;
  }

  /** Returns monotonic time minus wall time, which keeps event ages continuous across owners. */
  public long getMonotonicOffsetMs() {
    return monotonicOffsetMs;
  }

  public void setMonotonicOffsetMs(long offsetMs) {
    monotonicOffsetMs = offsetMs;
  }

  /** Returns the wall time by which every balance that was not written is fully replenished. */
  public long getUnwrittenBalancesFullAtMs() {
    return unwrittenUntilMs;
  }

  public void setUnwrittenBalancesFullAtMs(long wallMs) {
    unwrittenUntilMs = wallMs;
  }

  /** Returns an id for a new event queue. The partition never reuses an id. */
  public long allocateBacklogId() {
    return nextBacklogId++;
  }

  /** Returns the number of stored tenant and subkey states that have no queue. */
  public long getStoredIdleStateCount() {
    return storedIdleStateCount;
  }

  public void addStoredIdleStates(int delta) {
    storedIdleStateCount += delta;
  }

  /**
   * Returns the id of the last command that resumed all tenants, as stored formats 1 to 3 recorded
   * it. Later such commands are in {@link DeferredCommands}.
   */
  public long getLastResumeAllId() {
    return lastResumeAllId;
  }

  /** Returns the number of tenants that a dead letter has paused. */
  public long getPausedTenantCount() {
    return pausedTenantCount;
  }

  public void addPausedTenants(long delta) {
    pausedTenantCount += delta;
  }

  public void countDropped() {
    droppedCount++;
  }

  public void countDeadLettered() {
    deadLetteredCount++;
  }

  public void countLost(long eventCount) {
    lostCount += eventCount;
  }

  public void countIgnored() {
    ignoredCount++;
  }

  /** Combines the stored totals with the current size of the partition's backlogs. */
  public Stats toStats(long waitingTenants, long waitingEvents, long waitingBytes) {
    return new Stats(
        waitingTenants,
        waitingEvents,
        waitingBytes,
        droppedCount,
        deadLetteredCount,
        lostCount,
        ignoredCount);
  }
}
