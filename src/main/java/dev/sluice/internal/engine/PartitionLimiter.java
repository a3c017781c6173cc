package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.event.Stats;
import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.cap.CapClient;
import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.hold.HoldEvaluator;
import dev.sluice.internal.engine.paging.BacklogPager;
import dev.sluice.internal.engine.query.TenantQueryHandler;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.spi.CapConfig;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.engine.spi.MaintenanceMode;
import dev.sluice.internal.engine.spi.PartitionOwnership;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.state.BacklogIndex;
import dev.sluice.internal.engine.state.DeadLetterPauseTracker;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.state.WriteBehindBuffer;
import dev.sluice.internal.engine.storage.ChunkedStore;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.SegmentStore;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Counts;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The rate limiter for the tenants of one partition. It is confined to one thread, performs I/O
 * only through its stores and its sink, and gets the time only from {@link #setTime}.
 *
 * <p>The host commits the sink's records and the stores' writes in one transaction, and calls
 * {@link #flush} immediately before each commit. After an abort, it discards the limiter and
 * creates a new one.
 */
public final class PartitionLimiter<E extends Event> {
  /** The result of {@link #getTickDelayMs} if no work is due before the next record. */
  public static final long NO_TICK = PartitionClock.NEVER;

  /**
   * The limiter stops releasing backlogs once its transaction is this old, because consumers
   * receive a transaction as one burst.
   */
  private static final long MAX_TRANSACTION_AGE_MS = 500;

  /**
   * The interval at which the policy supplier is polled while a policy change could affect waiting
   * events.
   */
  private static final long POLICY_POLL_MS = 200;

  /**
   * The interval at which the policy supplier is polled while all tenants are idle. It ensures that
   * no operator command expires unexecuted.
   */
  private static final long IDLE_POLICY_POLL_MS = 60_000;

  private static final long BUDGET_POLL_MS = 5000;

  /**
   * The fixed settings of a limiter.
   *
   * @param partitionCount the number of partitions over which the tenants are distributed
   * @param maxIdleTenants the capacity of the idle state cache, in states of minimal size
   * @param probeId a random number, so that a previous owner's probe is not recognized
   * @param maxAttempts applies to a policy that does not set {@code max-attempts}
   * @param capConfig null if there is no cap
   */
  public record Settings(
      int partitionCount,
      IntSupplier maxIdleTenants,
      MaintenanceMode maintenanceMode,
      long probeId,
      int maxAttempts,
      @Nullable CapConfig capConfig) {}

  private final Supplier<Policies> policies;
  private final MaintenanceMode maintenanceMode;
  private final ByteStore tenantStore;
  private final PartitionMetadata metadata;
  private final PartitionClock clock;
  private final BacklogIndex backlogs;
  private final TenantStateRepository states;
  private final DueTimeQueue dueQueues = new DueTimeQueue();
  private final EventCounters counters;
  private final EventDispatcher<E> dispatcher;
  private final AdmissionController<E> admission;
  private final OfferGrouper<E> offerGrouper;
  private final BacklogDrainer drainer;
  private final BacklogPager pager;
  private final RetryRecordWriter<E> retryWriter;
  private final InFlightRetryTracker retryTracker;
  private final IdleStateSweeper sweeper;
  private final OperatorCommandExecutor commandExecutor;
  private final TenantQueryHandler queryHandler;
  private final @Nullable CapClient capClient;

  /**
   * The monotonic time until which limited tenants are held after a takeover. By then, the balances
   * that the previous owner did not write are full again.
   */
  private final long takeoverHoldUntilMs;

  /**
   * Whether this limiter has received a record. Kafka fences a previous owner of the partition only
   * when an offset is committed, so until then the limiter releases and writes nothing.
   */
  private boolean ownershipConfirmed;

  private long unflushedSinceMs = PartitionClock.NEVER;
  private long pollPoliciesUntilMs = Long.MIN_VALUE;
  private long nextPolicyPollMs;
  private @Nullable Policies appliedPolicies;

  /**
   * Creates a limiter that continues from the contents of {@code stores}.
   *
   * @param deserializer wraps a stored event. It must defer any costly or fallible decoding until
   *     the event's fields are read
   */
  public PartitionLimiter(
      Settings settings,
      LimiterStores stores,
      EventSink<E> sink,
      Function<RawEvent, E> deserializer,
      Supplier<Policies> policies,
      long wallMs,
      long monotonicMs) {
    this.policies = policies;
    maintenanceMode = settings.maintenanceMode();
    tenantStore = new ChunkedStore(stores.tenants());
    ByteStore backlogStore = new ChunkedStore(stores.backlog());
    metadata =
        new PartitionMetadata(
            tenantStore.get(StoreKeys.createMetadataKey()), settings.partitionCount(), wallMs);
    clock = new PartitionClock(metadata, wallMs, monotonicMs);
    takeoverHoldUntilMs =
        clock.getMonotonicMs()
            + Math.min(
                metadata.getUnwrittenBalancesFullAtMs() - wallMs,
                WriteBehindBuffer.MAX_TAKEOVER_HOLD_MS);
    backlogs = new BacklogIndex(new SegmentStore(backlogStore));
    DeadLetterPauseTracker pauseTracker = new DeadLetterPauseTracker(metadata);
    states =
        new TenantStateRepository(
            tenantStore,
            metadata,
            clock,
            backlogs,
            pauseTracker,
            policies.get(),
            settings.maxIdleTenants());
    counters = new EventCounters(clock);

    CapConfig capConfig = settings.capConfig();
    capClient =
        capConfig == null
            ? null
            : new CapClient(capConfig, settings.partitionCount(), clock, tenantStore, sink);
    StartTimeFairQueue fairQueue = capClient == null ? null : capClient.getFairQueue();
    HoldEvaluator holdEvaluator = new HoldEvaluator(clock, fairQueue);

    dispatcher = new EventDispatcher<>(sink, states, metadata, pauseTracker, counters, fairQueue);
    retryWriter = new RetryRecordWriter<>(sink, states, deserializer, clock);
    pager =
        new BacklogPager(
            new LimiterStores(tenantStore, backlogStore, stores.resourceLimits()),
            states,
            metadata,
            dueQueues,
            fairQueue,
            clock,
            retryWriter::writeSegment);
    states.setOffHeapBacklogs(pager);
    admission =
        new AdmissionController<>(
            states,
            holdEvaluator,
            dispatcher,
            new RedeliveryHandler<>(
                states, dispatcher, counters, clock, deserializer, settings.maxAttempts()),
            retryWriter,
            dueQueues,
            clock,
            stores.resourceLimits(),
            counters,
            takeoverHoldUntilMs);
    offerGrouper = new OfferGrouper<>(pager, admission);
    QueueHeadProcessor<E> headProcessor =
        new QueueHeadProcessor<>(
            states,
            holdEvaluator,
            dispatcher,
            retryWriter,
            fairQueue,
            dueQueues,
            clock,
            stores.resourceLimits(),
            deserializer);
    drainer = new BacklogDrainer(states, pager, headProcessor, fairQueue, dueQueues, clock);
    retryTracker =
        new InFlightRetryTracker(
            states, sink, dueQueues, clock, metadata, pauseTracker, settings.probeId());
    sweeper = new IdleStateSweeper(tenantStore, states, metadata.getDeferredCommands(), clock);
    commandExecutor =
        new OperatorCommandExecutor(
            states, pauseTracker, metadata, dueQueues, sweeper, pager, clock);
    queryHandler =
        new TenantQueryHandler(
            states, pauseTracker, counters.getHeavyHitters(), metadata, clock, fairQueue);
  }

  /**
   * Sets the current time. {@code monotonicMs} may have any origin, but the origin must not change.
   */
  public void setTime(long wallMs, long monotonicMs) {
    clock.setTime(wallMs, monotonicMs);
  }

  /**
   * Reports that more input is ready, so that the limiter defers its retry records for a short
   * time.
   */
  public void recordInputLag() {
    retryWriter.recordInputLag();
  }

  /**
   * Begins a run of offers during which the host neither commits nor changes the time. The limiter
   * may decide them as late as {@link #endBatch}, in order for each tenant.
   */
  public void beginBatch() {
    offerGrouper.beginBatch();
  }

  public void endBatch() {
    offerGrouper.endBatch(this::onStateChanged);
  }

  /** Offers a new event from the input to the limiter. */
  public void offer(Tenant tenant, E event) {
    offer(tenant, event, ArrivalInfo.NEW);
  }

  /**
   * Offers an event. Outside a batch it is released, queued, dead-lettered or dropped before this
   * returns.
   */
  public void offer(Tenant tenant, E event, ArrivalInfo arrival) {
    confirmOwnershipAndMarkDirty();
    applyPolicyUpdates();
    if (offerGrouper.tryDefer(tenant, event, arrival)) {
      return;
    }
    admission.offer(tenant, event, arrival);
    onStateChanged();
    if (capClient != null) {
      capClient.runDueWork();
    }
  }

  /** Dead-letters an event that cannot be offered. The tenant may belong to another partition. */
  public void reject(@Nullable Tenant tenant, E event, Reason reason) {
    confirmOwnershipAndMarkDirty();
    Policy policy = tenant == null ? null : policies.get().findMatch(tenant, event.plan()).policy();
    dispatcher.deadLetter(
        null, event, reason, new ThrottleDetails(tenant, policy, null, ThrottleDetails.NO_RETRY));
  }

  /**
   * Records that another partition has dead-lettered an event of one of this partition's tenants.
   */
  public void recordRemoteRejection(Tenant tenant, @Nullable String plan, Reason reason) {
    confirmOwnershipAndMarkDirty();
    applyPolicyUpdates();
    offerGrouper.offerDeferred(this::onStateChanged);
    dispatcher.recordUndeliveredEvent(states.getTenantState(tenant, plan), reason);
    onStateChanged();
  }

  /**
   * Accepts an event that was waiting on the retry topic. Returns false if its ticket is not in
   * flight.
   */
  public boolean onRetryReturned(RetryTicket ticket, RawEvent event) {
    confirmOwnershipAndMarkDirty();
    boolean wasInFlight = retryTracker.onRetryReturned(ticket, event);
    onStateChanged();
    return wasInFlight;
  }

  /**
   * Handles a probe record that has come back from the retry topic. Retry records that were sent
   * before it and have not returned are counted as lost.
   */
  public void onProbeReturned(long probeId) {
    confirmOwnershipAndMarkDirty();
    retryTracker.onProbeReturned(probeId);
  }

  /** Accepts a cap message. Returns false, and counts the record as ignored, if it is invalid. */
  public boolean onCapMessage(byte @Nullable [] message) {
    confirmOwnershipAndMarkDirty();
    boolean isValid = capClient != null && message != null && capClient.receiveMessage(message);
    if (!isValid) {
      metadata.countIgnored();
    }
    return isValid;
  }

  /** Counts a retry record that is invalid or belongs to another deployment. */
  public void countIgnoredRecord() {
    confirmOwnershipAndMarkDirty();
    metadata.countIgnored();
  }

  /** Performs a bounded amount of the work that is due. */
  public void tick() {
    if (isMaintenanceEnabled()) {
      retryTracker.sendProbeIfDue(needsProbeForOwnership());
    }
    if (ownershipConfirmed) {
      confirmOwnershipAndMarkDirty();
      applyPolicyUpdates();
      if (!isAwaitingCommit()) {
        pager.scanPage();
      }
      if (getNextReleaseMs() <= clock.getMonotonicMs()) {
        drainer.drainDueQueues();
        onStateChanged();
      }
      if (!isAwaitingCommit()) {
        retryWriter.writeDueRecords();
      }
      pager.pageOut();
      if (isMaintenanceEnabled()) {
        sweeper.sweepPageIfDue();
      }
    }
    if (capClient != null) {
      capClient.runDueWork();
    }
  }

  /** Returns the time until {@link #tick} should be called, or {@link #NO_TICK}. */
  public long getTickDelayMs() {
    long backlogWorkMs =
        Math.min(
            getNextReleaseMs(),
            postponeUntilCommit(Math.min(retryWriter.getDueMs(), pager.getNextWorkMs())));
    long dueMs = isMaintenanceEnabled() ? findNextWorkMs(backlogWorkMs) : backlogWorkMs;
    dueMs = capClient == null ? dueMs : Math.min(dueMs, capClient.getNextTickMs());
    return dueMs == PartitionClock.NEVER ? NO_TICK : Math.max(0, dueMs - clock.getMonotonicMs());
  }

  /** Returns the monotonic time of the next work on a backlog, sweep, probe or policy poll. */
  private long findNextWorkMs(long backlogWorkMs) {
    boolean hasHeldTenants = backlogs.getTenantCount() > 0 || metadata.getPausedTenantCount() > 0;
    boolean pollsPolicies = maintenanceMode == MaintenanceMode.POLLING;
    long dueMs = Math.min(backlogWorkMs, sweeper.getDueMs());
    if (!ownershipConfirmed) {
      return retryTracker.getNextProbeMs(
          needsProbeForOwnership() && (hasHeldTenants || dueMs != PartitionClock.NEVER));
    }
    dueMs = Math.min(dueMs, retryTracker.getNextProbeMs(false));
    if (hasHeldTenants || clock.getMonotonicMs() < pollPoliciesUntilMs) {
      // Without policy updates, a tick is still needed to follow a smaller heap budget.
      return Math.min(
          dueMs,
          pollsPolicies
              ? nextPolicyPollMs
              : hasHeldTenants ? nextPolicyPollMs + BUDGET_POLL_MS : dueMs);
    }
    return pollsPolicies && dueMs != PartitionClock.NEVER
        ? Math.min(dueMs, nextPolicyPollMs + IDLE_POLICY_POLL_MS)
        : dueMs;
  }

  /** With a cap, the first grant confirms that this limiter owns the partition. */
  private boolean needsProbeForOwnership() {
    return !ownershipConfirmed && capClient == null;
  }

  private long getNextReleaseMs() {
    return postponeUntilCommit(Math.max(takeoverHoldUntilMs, drainer.getNextDueMs()));
  }

  private long postponeUntilCommit(long dueMs) {
    return isAwaitingCommit() ? Math.max(dueMs, clock.getMonotonicMs() + Limit.SLACK_MS) : dueMs;
  }

  private boolean isAwaitingCommit() {
    return isMaintenanceEnabled() && getUnflushedAgeMs() > MAX_TRANSACTION_AGE_MS;
  }

  private boolean isMaintenanceEnabled() {
    return maintenanceMode != MaintenanceMode.DISABLED;
  }

  /** Returns whether {@link #flush} must be called before the next commit. */
  public boolean needsFlush() {
    return unflushedSinceMs != PartitionClock.NEVER;
  }

  /** Returns the age of the oldest work since the last flush, or 0 if there is none. */
  public long getUnflushedAgeMs() {
    return needsFlush() ? clock.getMonotonicMs() - unflushedSinceMs : 0;
  }

  /** Writes all changes to the stores. */
  public void flush() {
    if (needsFlush()) {
      unflushedSinceMs = PartitionClock.NEVER;
      states.flush();
      pager.updateMetadata();
      metadata.flush(tenantStore);
      if (capClient != null) {
        capClient.flush();
      }
    }
  }

  public Stats getStats() {
    return metadata.toStats(
        backlogs.getTenantCount(), backlogs.getEventCount(), backlogs.getSizeBytes());
  }

  /** Returns the live counts, which accumulate until the host clears them. */
  public Counts getCounts() {
    return counters.getCounts();
  }

  /** Answers a query. It changes no stored state, so it needs no transaction. */
  public PartitionReport answerQuery(Question query, PartitionOwnership ownership) {
    return queryHandler.answerQuery(
        query, ownership, getStats(), getDownstreamReport(), policies.get());
  }

  /**
   * Returns the state of the cap and the breaker, or null unless this limiter hosts the cap's
   * coordinator.
   */
  public @Nullable DownstreamReport getDownstreamReport() {
    return capClient == null ? null : capClient.getDownstreamReport();
  }

  /** Returns the estimated heap size of the queues and of the states that own them. */
  public long getBacklogHeapBytes() {
    return backlogs.getHeapBytes();
  }

  /** Returns the part of {@link #getBacklogHeapBytes} that cannot be paged out. */
  public long getPinnedHeapBytes() {
    return backlogs.getPinnedHeapBytes();
  }

  int getCachedStateCount() {
    return states.getIdleStates().size() + backlogs.getQueueCount();
  }

  /**
   * Records that a record was received, which confirms ownership of the partition, and marks the
   * current transaction as needing a flush.
   */
  private void confirmOwnershipAndMarkDirty() {
    ownershipConfirmed = true;
    unflushedSinceMs = Math.min(unflushedSinceMs, clock.getMonotonicMs());
  }

  @SuppressWarnings("ReferenceEquality") // This runs for every event, so it must be O(1).
  private void applyPolicyUpdates() {
    nextPolicyPollMs = clock.getMonotonicMs() + POLICY_POLL_MS;
    Policies latestPolicies = policies.get();
    if (latestPolicies == appliedPolicies) {
      return;
    }
    appliedPolicies = latestPolicies;
    if (latestPolicies.all().equals(states.getPolicies().all())) {
      states.changeControls(
          latestPolicies,
          tenant -> {
            dueQueues.scheduleAllQueues(tenant, clock.getMonotonicMs());
            sweeper.requestSweep();
          });
    } else {
      states.changePolicies(latestPolicies);
      backlogs.streamQueues().forEach(queue -> dueQueues.schedule(queue, clock.getMonotonicMs()));
      pager.revalidatePagedBacklogs();
      sweeper.restartSweep();
    }
    commandExecutor.executePendingCommands(latestPolicies.controls());
  }

  private void onStateChanged() {
    pollPoliciesUntilMs = clock.getMonotonicMs() + WriteBehindBuffer.MAX_UNWRITTEN_MS;
    sweeper.requestSweep();
    pager.pageOutIfUrgent();
    if (states.exceedsUnwrittenLimit()) {
      states.flush();
    }
  }
}
