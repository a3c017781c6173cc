package dev.sluice.internal.engine.paging;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.state.FairQueueEntry;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.LimitsCodec;
import dev.sluice.internal.engine.storage.PagedBacklogTotals;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Hold;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The fields that precede the queues of a paged backlog. They locate its index entries, and show
 * whether its due time is still valid.
 *
 * @param policyFingerprint the result of {@link #computeFingerprint} when the backlog was paged out
 * @param commandGeneration the generation of {@code DeferredCommands} at that time
 * @param pagedAtMs the monotonic time at which the backlog was paged out
 * @param dueMs the monotonic time of the next release attempt, or {@link PartitionClock#NEVER}
 * @param capPosition the position in the cap's fair queue if {@code hold} is {@link Hold#CAP}, and
 *     otherwise null
 */
record PageHeader(
    @Nullable String plan,
    int policyFingerprint,
    long commandGeneration,
    long pagedAtMs,
    long oldestArrivalMs,
    long dueMs,
    Hold hold,
    @Nullable CapPosition capPosition) {
  /** A tenant's position and weight in the cap's fair queue. */
  record CapPosition(double virtualTime, long sequence, double weight) {
    static CapPosition of(TenantBacklog backlog) {
      FairQueueEntry entry = backlog.getTenantState().getOrCreateFairQueueEntry();
      return new CapPosition(
          entry.getVirtualTime(),
          entry.getSequence(),
          backlog.getTenantState().getPolicy().weight());
    }

    /** Returns an index entry that sorts as {@link FairQueueEntry#SERVICE_ORDER} does. */
    StoredPriorityQueue.Entry toIndexEntry(Tenant tenant) {
      return new StoredPriorityQueue.Entry(
          invertIfNegative(Double.doubleToLongBits(virtualTime)), sequence, tenant);
    }

    static double getVirtualTime(StoredPriorityQueue.Entry indexEntry) {
      return Double.longBitsToDouble(invertIfNegative(indexEntry.priority()));
    }

    /** The bits of a negative double increase as its value decreases, so they are inverted. */
    private static long invertIfNegative(long bits) {
      return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
    }
  }

  /** Returns a checksum of the settings on which a backlog's due time, hold and share depend. */
  static int computeFingerprint(
      Policies policies, Tenant tenant, @Nullable String plan, boolean hasCap) {
    Policy policy = policies.getEffectivePolicy(tenant, plan);
    Policy subkeyPolicy = policy.ofSubkey();
    CRC32C checksum = new CRC32C();
    checksum.update(
        new ByteWriter(96)
            .writeBytes(LimitsCodec.encode(policy.limits()))
            .writeBytes(subkeyPolicy == null ? null : LimitsCodec.encode(subkeyPolicy.limits()))
            .writeVarLong(policy.maxAgeMs())
            .writeDouble(policy.weight())
            .writeBoolean(policy.blocked())
            .writeBoolean(policies.controls().paused().contains(tenant))
            .writeBoolean(hasCap)
            .toBytes());
    return (int) checksum.getValue();
  }

  /** Returns a writer that holds this header, to which the caller appends the queues. */
  ByteWriter encode() {
    ByteWriter out = new ByteWriter(192).setVersion(ByteWriter.VERSION_5);
    out.writeString(plan).writeVarLong(policyFingerprint).writeVarLong(commandGeneration);
    out.writeVarLong(pagedAtMs).writeVarLong(oldestArrivalMs).writeVarLong(dueMs);
    PagedBacklogTotals.writeHold(hold, out);
    return capPosition == null
        ? out
        : out.writeDouble(capPosition.virtualTime())
            .writeVarLong(capPosition.sequence())
            .writeDouble(capPosition.weight());
  }

  static PageHeader decode(ByteReader in) {
    String plan = in.readNullableString();
    int policyFingerprint = in.readVarInt();
    long commandGeneration = in.readVarLong();
    long pagedAtMs = in.readVarLong();
    long oldestArrivalMs = in.readVarLong();
    long dueMs = in.readVarLong();
    Hold hold = PagedBacklogTotals.readHold(in);
    CapPosition capPosition =
        hold == Hold.CAP
            ? new CapPosition(in.readSignedDouble(), in.readVarLong(), in.readDouble())
            : null;
    return new PageHeader(
        plan,
        policyFingerprint,
        commandGeneration,
        pagedAtMs,
        oldestArrivalMs,
        dueMs,
        hold,
        capPosition);
  }
}
