package dev.sluice.internal.engine.state;

import static java.util.Objects.requireNonNull;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.metering.VirtualSchedule;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.DeferredCommands;
import dev.sluice.internal.engine.storage.PagedBacklogTotals;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.PrefixScanner;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.engine.storage.SubkeyId;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Moves whole backlogs between the heap and their two stored forms. A <i>resident</i> backlog has
 * one entry in the tenants store for each queue, and its owner keeps it on the heap. A <i>paged</i>
 * backlog is one value, which the caller stores.
 *
 * <p>The {@code read} methods change nothing, and return a backlog's queues with the default queue
 * first.
 */
public final class BacklogLoader {
  private static final int MAX_SUBKEY_PAGE_SIZE = 1024;

  private final ByteStore store;
  private final DeferredCommands deferredCommands;
  private final BacklogIndex backlogs;
  private final TenantStateCodec codec;
  private final TenantStateLoader stateLoader;
  private final WriteBehindBuffer writeBuffer;
  private final PolicyMigrator migrator;
  private final DeadLetterPauseTracker pauseTracker;

  /** Whether the previous owner left any subkey queue. If not, no backlog needs a scan for them. */
  private final boolean hadSubkeyQueues;

  BacklogLoader(
      ByteStore store,
      PartitionMetadata metadata,
      BacklogIndex backlogs,
      TenantStateCodec codec,
      TenantStateLoader stateLoader,
      WriteBehindBuffer writeBuffer,
      PolicyMigrator migrator,
      DeadLetterPauseTracker pauseTracker) {
    this.store = store;
    this.backlogs = backlogs;
    this.codec = codec;
    this.stateLoader = stateLoader;
    this.writeBuffer = writeBuffer;
    this.migrator = migrator;
    this.pauseTracker = pauseTracker;
    deferredCommands = metadata.getDeferredCommands();
    hadSubkeyQueues =
        !new PrefixScanner(store, new byte[] {StoreKeys.WAITING_SUBKEY}).readPage(1).isEmpty();
    PagedBacklogTotals pagedTotals = metadata.getPagedTotals();
    backlogs.addToTotals(
        pagedTotals.getTenantCount(), pagedTotals.getEventCount(), pagedTotals.getSizeBytes());
  }

  /** Decodes a resident backlog of the previous owner from its tenant's {@code value}. */
  public List<EventQueue> readResident(Tenant tenant, byte[] value) {
    List<EventQueue> queues = new ArrayList<>();
    queues.add(requireQueue(stateLoader.decodeTenant(tenant, value)));
    if (hadSubkeyQueues) {
      PrefixScanner scanner = new PrefixScanner(store, StoreKeys.createSubkeyPrefix(tenant, true));
      while (!scanner.isFinished()) {
        for (ByteStore.Entry entry :
            scanner.readPage(Math.min(MAX_SUBKEY_PAGE_SIZE, 2 * queues.size()))) {
          queues.add(
              decodeSubkeyQueue(
                  requireNonNull(StoreKeys.parseSubkey(entry.key())), queues, entry.value()));
        }
      }
    }
    return queues;
  }

  private EventQueue decodeSubkeyQueue(SubkeyId subkey, List<EventQueue> queues, byte[] value) {
    return requireQueue(stateLoader.decodeSubkey(subkey, queues.getFirst().getBacklog(), value));
  }

  private static EventQueue requireQueue(RateLimitState state) {
    EventQueue queue = state.getQueue();
    if (queue == null) {
      throw ByteReader.createCorruptionError(
          "a waiting state of tenant \"%s\" has no queue"
              .formatted(state.getTenant().toEscapedName()));
    }
    return queue;
  }

  /** Adds a resident backlog to the partition's totals. Call it once for each, at startup. */
  public void addToTotals(TenantBacklog backlog) {
    backlogs.addToTotals(1, backlog.getEventCount(), backlog.getSizeBytes());
  }

  /** Moves the result of {@link #readResident} to the heap. */
  public TenantBacklog loadResident(List<EventQueue> queues) {
    queues.forEach(queue -> stateLoader.moveToHeap(queue.getTenantOrSubkeyState()));
    return addToIndex(queues);
  }

  /**
   * The queues of a backlog that is not on the heap.
   *
   * @param readyQueues the ready subkey queues, in round-robin order
   */
  public record DecodedBacklog(List<EventQueue> queues, List<EventQueue> readyQueues) {}

  /** Removes a backlog from the heap and from the tenants store, and appends it to {@code out}. */
  public void unload(TenantBacklog backlog, ByteWriter out) {
    Set<EventQueue> subkeyQueues = new LinkedHashSet<>(backlog.getReadyQueues());
    subkeyQueues.addAll(backlog.getSubkeyQueues());
    writeQueue(backlog.getDefaultQueue(), out);
    FairQueueEntry entry = backlog.getTenantState().getFairQueueEntry();
    TenantStateCodec.writeOptional(
        entry != null && entry.hasHistory() ? entry : null, out, FairQueueEntry::write);
    out.writeVarLong(subkeyQueues.size()).writeVarLong(backlog.getReadyQueues().size());
    for (EventQueue queue : subkeyQueues) {
      SubkeyId subkey = requireNonNull(queue.getSubkeyState()).getId();
      writeQueue(queue, out.writeString(subkey.source()).writeBytes(subkey.name().bytes()));
      backlogs.remove(queue);
    }
    backlogs.remove(backlog.getDefaultQueue());
  }

  private void writeQueue(EventQueue queue, ByteWriter out) {
    queue.flushSegments();
    queue.unloadSegments();
    writeBuffer.delete(queue.getTenantOrSubkeyState());
    out.writeBytes(codec.encode(queue.getTenantOrSubkeyState()));
    queue.writePagedFields(out);
    VirtualSchedule schedule = queue.getTenantOrSubkeyState().getVirtualSchedule();
    TenantStateCodec.writeOptional(
        schedule == null ? null : schedule.getWallClockSchedule(), out, VirtualSchedule::write);
  }

  /** Decodes the fields that {@link #unload} has written. */
  public DecodedBacklog readPaged(Tenant tenant, ByteReader in) {
    List<EventQueue> queues = new ArrayList<>();
    queues.add(readQueueFields(requireQueue(stateLoader.decodeTenant(tenant, in.readBytes())), in));
    if (in.readBoolean()) {
      queues.getFirst().getTenantState().getOrCreateFairQueueEntry().read(in);
    }
    int subkeyCount = in.readListLength();
    int readyCount = in.readVarInt();
    in.requireValid(
        readyCount >= 0 && readyCount <= subkeyCount, "the count of ready queues is out of range");
    for (int i = 0; i < subkeyCount; i++) {
      SubkeyId subkey = new SubkeyId(tenant, in.readString(), Tenant.of(in.readBytes()));
      queues.add(readQueueFields(decodeSubkeyQueue(subkey, queues, in.readBytes()), in));
    }
    return new DecodedBacklog(queues, queues.subList(1, 1 + readyCount));
  }

  private static EventQueue readQueueFields(EventQueue queue, ByteReader in) {
    queue.readPagedFields(in);
    VirtualSchedule schedule = queue.getTenantOrSubkeyState().getVirtualSchedule();
    if (in.readBoolean() && schedule != null) {
      schedule.setWallClockSchedule(
          TenantStateCodec.decodeOrReportCorruption(
              queue.getTenantState().getTenant(),
              () -> VirtualSchedule.read(schedule.getLimits(), in)));
    }
    return queue;
  }

  /** Moves the result of {@link #readPaged} to the heap. The next flush stores it as resident. */
  public TenantBacklog loadPaged(DecodedBacklog paged) {
    for (EventQueue queue : paged.queues()) {
      migrator.migrateLoadedState(queue.getTenantOrSubkeyState());
      writeBuffer.markDirty(queue.getTenantOrSubkeyState());
    }
    TenantBacklog backlog = addToIndex(paged.queues());
    paged.readyQueues().forEach(backlog::markReady);
    return backlog;
  }

  private TenantBacklog addToIndex(List<EventQueue> queues) {
    queues.forEach(backlogs::add);
    queues.forEach(this::applyDeferredPurge);
    return queues.getFirst().getBacklog();
  }

  /** Applies a purge of all tenants that was executed while the queue was not on the heap. */
  private void applyDeferredPurge(EventQueue queue) {
    DeferredCommands.PurgeAll purge = deferredCommands.getPurgeAll();
    if (queue.getId() >= purge.firstLaterQueueId()
        || queue.getPurgedUpToMs() >= purge.monotonicMs()) {
      return;
    }
    queue.getTenantOrSubkeyState().purgeQueue(purge.monotonicMs());
    writeBuffer.markDirty(queue.getTenantOrSubkeyState());
    if (queue.isDefaultQueue() && !deferredCommands.hasResumeAllAfter(purge.generation())) {
      pauseTracker.pauseAfterUndeliveredEvent(queue.getTenantState(), Reason.PURGED.toString());
    }
  }

  /** Returns the tenant of decoded queues for a report, without moving it to the heap. */
  public static TenantState assembleForReport(DecodedBacklog decoded) {
    TenantBacklog backlog = decoded.queues().getFirst().getBacklog();
    for (EventQueue queue : decoded.queues()) {
      if (queue.getTenantOrSubkeyState() instanceof SubkeyState subkey) {
        backlog.addSubkeyQueue(queue, subkey.getId().source());
      }
    }
    decoded.readyQueues().forEach(backlog::markReady);
    return backlog.getTenantState();
  }
}
