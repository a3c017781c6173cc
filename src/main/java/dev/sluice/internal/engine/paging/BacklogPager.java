package dev.sluice.internal.engine.paging;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.hold.HoldDecision;
import dev.sluice.internal.engine.hold.HoldEvaluator;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.engine.state.BacklogIndex;
import dev.sluice.internal.engine.state.BacklogLoader;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.DeferredCommands;
import dev.sluice.internal.engine.storage.PagedBacklogTotals;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.PrefixScanner;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.report.Hold;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the heap that backlogs use. Above the budget it pages backlogs out to the store. It pages
 * one in when its tenant is used, when it is due, when it is first in the cap's fair queue, or when
 * a policy change or a command affects it. Paging changes no event's outcome.
 *
 * <p>The most recently added backlog is paged out first, unless it is busy. Waiting tenants become
 * due in a cycle, in which evicting the least recently used one would page every tenant.
 */
public final class BacklogPager implements TenantStateRepository.OffHeapBacklogs {
  /** A backlog is busy if this many events were appended or removed since it was last examined. */
  private static final int BUSY_USE_COUNT = 8;

  /** The maximum number of backlogs that one step pages out, or scans in the store. */
  private static final int BACKLOGS_PER_STEP = 2000;

  /** The heap that may be used beyond the budget until the next tick. */
  private static final long SLACK_BYTES = 8L << 20;

  /**
   * The heap for backlogs at startup. It is small, because none can be paged out before the first
   * record.
   */
  private static final long INITIAL_BYTES = 64L << 10;

  private static final long BACKOFF_MS = 100;

  private final TenantStateRepository states;
  private final BacklogIndex backlogs;
  private final PagedBacklogTotals totals;
  private final DeferredCommands deferredCommands;
  private final DueTimeQueue dueQueues;
  private final @Nullable StartTimeFairQueue fairQueue;
  private final PartitionClock clock;
  private final ResourceLimits resourceLimits;
  private final Consumer<EventQueue> retryWriter;
  private final PagedBacklogStore pagedStore;
  private final ResidentBacklogScanner residentScanner;
  private final HoldEvaluator holdEvaluator;
  private final HoldDecision holdDecision = new HoldDecision();

  /** The scan for paged backlogs with an outdated due time, or null if none is in progress. */
  private @Nullable PrefixScanner revalidation;

  private long nextPageOutMs = Long.MIN_VALUE;

  /** The number of backlogs that were examined since one was last paged out. */
  private long skippedCount;

  private long pinnedPageOutCount;

  /**
   * Creates a pager, and schedules the stored backlogs that it loads.
   *
   * @param retryWriter writes some of a queue's pending retry records
   */
  public BacklogPager(
      LimiterStores stores,
      TenantStateRepository states,
      PartitionMetadata metadata,
      DueTimeQueue dueQueues,
      @Nullable StartTimeFairQueue fairQueue,
      PartitionClock clock,
      Consumer<EventQueue> retryWriter) {
    this.states = states;
    this.dueQueues = dueQueues;
    this.fairQueue = fairQueue;
    this.clock = clock;
    this.retryWriter = retryWriter;
    backlogs = states.getBacklogs();
    totals = metadata.getPagedTotals();
    deferredCommands = metadata.getDeferredCommands();
    resourceLimits = stores.resourceLimits();
    holdEvaluator = new HoldEvaluator(clock, fairQueue);
    pagedStore = new PagedBacklogStore(stores.backlog(), totals, states.getBacklogLoader());
    residentScanner =
        new ResidentBacklogScanner(
            stores.tenants(),
            states,
            Math.min(INITIAL_BYTES, resourceLimits.maxPageableHeapBytes().getAsLong()));
    backlogs.getBacklogs().forEach(this::scheduleNow);
    if (fairQueue != null) {
      fairQueue.restorePosition(totals.getCapVirtualTime(), totals.getCapSequence());
    }
    updateFairQueue();
    // The policies may have changed while the partition had no owner.
    revalidatePagedBacklogs();
  }

  @Override
  public @Nullable TenantBacklog loadBacklog(Tenant tenant) {
    PagedBacklogStore.PagedBacklog paged = pagedStore.read(tenant);
    if (paged == null) {
      List<EventQueue> resident = residentScanner.read(tenant);
      return resident == null ? null : scheduleNow(residentScanner.load(resident));
    }
    TenantBacklog backlog = pagedStore.load(paged);
    PageHeader.CapPosition position = paged.header().capPosition();
    if (fairQueue != null && position != null) {
      fairQueue.restoreTenant(backlog, position.virtualTime(), position.sequence());
      updateFairQueue();
    }
    return scheduleNow(backlog);
  }

  @Override
  public BacklogLoader.@Nullable DecodedBacklog readBacklog(Tenant tenant) {
    PagedBacklogStore.PagedBacklog paged = pagedStore.read(tenant);
    if (paged != null) {
      return paged.queues();
    }
    List<EventQueue> resident = residentScanner.read(tenant);
    return resident == null ? null : new BacklogLoader.DecodedBacklog(resident, List.of());
  }

  private TenantBacklog scheduleNow(TenantBacklog backlog) {
    dueQueues.scheduleAllQueues(backlog.getTenantState(), clock.getMonotonicMs());
    return backlog;
  }

  private TenantBacklog loadIndexedBacklog(Tenant tenant) {
    TenantBacklog backlog = loadBacklog(tenant);
    if (backlog == null) {
      throw ByteReader.createCorruptionError(
          "the paged backlog of tenant \"%s\" is missing".formatted(tenant.toEscapedName()));
    }
    return backlog;
  }

  /** Returns the monotonic time at which a paged backlog is next needed for a release. */
  public long getNextPageInMs() {
    if (totals.getTenantCount() == 0) {
      return PartitionClock.NEVER;
    }
    if (findFirstForCap() != null) {
      return clock.getMonotonicMs();
    }
    StoredPriorityQueue.Entry earliest = pagedStore.peekEarliestDue();
    return earliest == null ? PartitionClock.NEVER : earliest.priority();
  }

  /** Pages in the backlog with the earliest due time. Returns null if none is due. */
  public @Nullable TenantBacklog pageInIfDue() {
    StoredPriorityQueue.Entry earliest = pagedStore.peekEarliestDue();
    return earliest == null || earliest.priority() > clock.getMonotonicMs()
        ? null
        : loadIndexedBacklog(earliest.tenant());
  }

  /** Pages in the first tenant of the cap's fair queue. Returns false if it is on the heap. */
  public boolean pageInFirstForCap() {
    Tenant tenant = findFirstForCap();
    if (tenant != null) {
      loadIndexedBacklog(tenant);
    }
    return tenant != null;
  }

  private @Nullable Tenant findFirstForCap() {
    StoredPriorityQueue.Entry firstPaged = fairQueue == null ? null : pagedStore.peekFirstForCap();
    if (fairQueue == null || firstPaged == null) {
      return null;
    }
    boolean isFirst =
        !fairQueue.hasWaitingTenants()
            || firstPaged.compareTo(
                    PageHeader.CapPosition.of(fairQueue.getFirstBacklog())
                        .toIndexEntry(firstPaged.tenant()))
                < 0;
    return isFirst ? firstPaged.tenant() : null;
  }

  /** Starts a scan for the paged backlogs that a policy change or a command has affected. */
  public void revalidatePagedBacklogs() {
    revalidation = totals.getTenantCount() == 0 ? null : pagedStore.createScanner();
  }

  /** Returns the monotonic time at which {@link #scanPage} or {@link #pageOut} has work. */
  public long getNextWorkMs() {
    if (!residentScanner.isFinished() || revalidation != null) {
      return clock.getMonotonicMs();
    }
    return exceedsBudget() ? Math.max(clock.getMonotonicMs(), nextPageOutMs) : PartitionClock.NEVER;
  }

  /** Continues loading the previous owner's backlogs, or else the revalidation. */
  public void scanPage() {
    if (!residentScanner.isFinished()) {
      residentScanner.loadPage(backlog -> {
        scheduleNow(backlog);
        pageOutIfUrgent();
      });
    } else if (revalidation != null) {
      for (ByteStore.Entry entry : revalidation.readPage(BACKLOGS_PER_STEP / 2)) {
        Tenant tenant = StoreKeys.parseTenant(entry.key());
        if (isOutdated(tenant, PageHeader.decode(new ByteReader(entry.value())))) {
          loadIndexedBacklog(tenant);
        }
      }
      revalidation = revalidation.isFinished() ? null : revalidation;
    }
  }

  private boolean isOutdated(Tenant tenant, PageHeader header) {
    boolean isResumable = header.hold() == Hold.DEAD_LETTER || header.hold() == Hold.SEND_BACK;
    return header.policyFingerprint() != computeFingerprint(tenant, header.plan())
        || header.commandGeneration() < deferredCommands.getPurgeAll().generation()
        || (isResumable && deferredCommands.hasResumeAllAfter(header.commandGeneration()))
        // This owner's clock is behind the previous owner's.
        || header.pagedAtMs() > clock.getMonotonicMs();
  }

  private int computeFingerprint(Tenant tenant, @Nullable String plan) {
    return PageHeader.computeFingerprint(states.getPolicies(), tenant, plan, fairQueue != null);
  }

  private boolean exceedsBudget() {
    return getExcessHeapBytes() > 0 || mustPageOutPinned();
  }

  private boolean mustPageOutPinned() {
    return resourceLimits.mustPageOutPinned(backlogs.getPinnedHeapBytes());
  }

  private long getExcessHeapBytes() {
    return backlogs.getHeapBytes()
        - backlogs.getPinnedHeapBytes()
        - resourceLimits.maxPageableHeapBytes().getAsLong();
  }

  /**
   * Pages backlogs out without waiting for a tick, if a run of events has far exceeded the budget.
   */
  public void pageOutIfUrgent() {
    if (getExcessHeapBytes() > SLACK_BYTES || mustPageOutPinned()) {
      pageOut();
    }
  }

  /** Pages out a bounded number of backlogs, while the heap budget is exceeded. */
  public void pageOut() {
    for (int step = 0;
        step < BACKLOGS_PER_STEP && exceedsBudget() && clock.getMonotonicMs() >= nextPageOutMs;
        step++) {
      TenantBacklog backlog = backlogs.getBacklogs().getLast();
      if (backlog.getAndResetUseCount() < BUSY_USE_COUNT && isPageable(backlog)) {
        pinnedPageOutCount += backlog.isPinned() ? 1 : 0;
        pageOut(backlog);
        skippedCount = 0;
      } else {
        backlogs.moveToFirst(backlog);
        // Two rotations prove that none is pageable, because the first resets the use counts.
        if (++skippedCount >= 2L * backlogs.getBacklogs().size()) {
          nextPageOutMs = clock.getMonotonicMs() + BACKOFF_MS;
          skippedCount = 0;
        }
      }
    }
  }

  /** Returns how often a pinned backlog has been paged out, which is slow. */
  public long getPinnedPageOutCount() {
    return pinnedPageOutCount;
  }

  private boolean isPageable(TenantBacklog backlog) {
    boolean isFirstForCap =
        fairQueue != null
            && fairQueue.hasWaitingTenants()
            && fairQueue.getFirstBacklog() == backlog;
    return (backlog.isPinned() ? mustPageOutPinned() : getExcessHeapBytes() > 0)
        && !isFirstForCap
        && backlog.streamQueues().noneMatch(EventQueue::hasInFlightTickets);
  }

  private void pageOut(TenantBacklog backlog) {
    TenantState tenant = backlog.getTenantState();
    long nowMs = clock.getMonotonicMs();
    backlog.streamQueues().filter(EventQueue::hasPendingRetries).forEach(retryWriter);
    long dueMs = dueQueues.removeAllQueues(backlog);
    Hold hold = findHold(tenant);
    PageHeader header =
        new PageHeader(
            tenant.getPlan(),
            computeFingerprint(tenant.getTenant(), tenant.getPlan()),
            deferredCommands.getCommandGeneration(),
            nowMs,
            Math.min(nowMs, backlog.findOldestArrivalMs()),
            // Retry records are written only from the heap, so a backlog that has more stays due.
            backlog.streamQueues().anyMatch(EventQueue::hasPendingRetries)
                ? Math.min(dueMs, nowMs)
                : dueMs,
            hold,
            hold == Hold.CAP ? PageHeader.CapPosition.of(backlog) : null);
    if (fairQueue != null) {
      fairQueue.pageOutTenant(tenant);
    }
    pagedStore.write(backlog, header);
    updateFairQueue();
  }

  /**
   * Returns the tenant's hold, which is {@link Hold#CAP} exactly if it is in the cap's fair queue.
   */
  private Hold findHold(TenantState tenant) {
    if (tenant.isWaitingForCap()) {
      return Hold.CAP;
    }
    if (holdEvaluator.evaluatePauseOrBlock(tenant, holdDecision)) {
      return holdDecision.getHold();
    }
    return tenant.getPolicy().isLimited() ? Hold.LIMIT : Hold.NOTHING;
  }

  private void updateFairQueue() {
    if (fairQueue != null) {
      StoredPriorityQueue.Entry first = pagedStore.peekFirstForCap();
      fairQueue.setPagedTenants(
          totals.getCapWeight(),
          first == null ? Double.POSITIVE_INFINITY : PageHeader.CapPosition.getVirtualTime(first));
    }
  }

  /**
   * Copies the state of the cap's fair queue to the partition metadata. Call it before each flush.
   */
  public void updateMetadata() {
    if (fairQueue != null) {
      totals.setCapPosition(fairQueue.getVirtualTime(), fairQueue.getNextSequence());
    }
  }
}
