package dev.sluice.internal.engine.state;

import static java.util.Objects.requireNonNull;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.engine.storage.SubkeyId;
import dev.sluice.internal.event.Event;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Policies;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The single access point to a partition's tenant and subkey states. A state with a queue is in the
 * {@link BacklogIndex} or in {@link OffHeapBacklogs}, an idle state is in the {@link
 * IdleStateCache} or only in the store, and a fully replenished state may be absent. Changes reach
 * the store in {@link #flush}.
 */
public final class TenantStateRepository {
  /**
   * Above this number of changed states, the limiter writes them without waiting for a commit,
   * which a rebalance can delay.
   */
  private static final int MAX_DIRTY_STATES = 100_000;

  /** The backlogs that exist only in the store. */
  public interface OffHeapBacklogs {
    /** Moves the tenant's backlog to the heap. Returns null if the store has none. */
    @Nullable TenantBacklog loadBacklog(Tenant tenant);

    /** Decodes the tenant's backlog, and changes nothing. Returns null if the store has none. */
    BacklogLoader.@Nullable DecodedBacklog readBacklog(Tenant tenant);
  }

  private final PartitionMetadata metadata;
  private final PartitionClock clock;
  private final BacklogIndex backlogs;
  private final WriteBehindBuffer writeBuffer;
  private final PolicyMigrator migrator;
  private final TenantStateLoader loader;
  private final IdleStateCache idleCache;
  private final BacklogLoader backlogLoader;
  private @Nullable OffHeapBacklogs offHeapBacklogs;

  public TenantStateRepository(
      ByteStore store,
      PartitionMetadata metadata,
      PartitionClock clock,
      BacklogIndex backlogs,
      DeadLetterPauseTracker pauseTracker,
      Policies policies,
      IntSupplier maxIdleWeight) {
    this.metadata = metadata;
    this.clock = clock;
    this.backlogs = backlogs;
    TenantStateCodec codec = new TenantStateCodec(backlogs, metadata.getDeferredCommands());
    writeBuffer = new WriteBehindBuffer(store, metadata, clock, codec);
    migrator = new PolicyMigrator(policies, clock, writeBuffer);
    loader = new TenantStateLoader(store, metadata, codec, writeBuffer, migrator, pauseTracker);
    idleCache = new IdleStateCache(maxIdleWeight, clock, migrator, loader);
    backlogLoader =
        new BacklogLoader(
            store, metadata, backlogs, codec, loader, writeBuffer, migrator, pauseTracker);
  }

  public BacklogLoader getBacklogLoader() {
    return backlogLoader;
  }

  /** Must be called before any state is requested, if the store has a backlog. */
  public void setOffHeapBacklogs(OffHeapBacklogs source) {
    offHeapBacklogs = source;
  }

  /**
   * Returns the tenant's state, advanced to the current time. {@code plan} is used only if the
   * tenant is new.
   */
  public TenantState getTenantState(Tenant tenant, @Nullable String plan) {
    if (findOnHeap(tenant) instanceof TenantState cached) {
      return markCachedStateUsed(cached);
    }
    TenantBacklog backlog =
        backlogs.areAllBacklogsOnHeap()
            ? null
            : requireNonNull(offHeapBacklogs).loadBacklog(tenant);
    if (backlog != null) {
      return markCachedStateUsed(backlog.getTenantState());
    }
    TenantState stored = loader.loadIdleTenant(tenant);
    return addToCache(
        stored != null
            ? stored
            : TenantState.create(tenant, plan, getPolicies(), clock.getWallMs()));
  }

  /**
   * Returns the state of the subkey that {@code source} selects from the event. The state is
   * advanced to the current time, and has the tenant's plan.
   */
  public SubkeyState getSubkeyState(TenantState tenant, String source, Event event) {
    SubkeyId id = SubkeyId.of(tenant.getTenant(), source, event);
    SubkeyState subkey;
    if (findOnHeap(id) instanceof SubkeyState cached) {
      subkey = markCachedStateUsed(cached);
    } else {
      SubkeyState stored = loader.loadIdleSubkey(id);
      // The caller still uses the tenant, so caching the subkey must not evict it.
      idleCache.setPinnedState(tenant);
      subkey =
          addToCache(
              stored != null
                  ? stored
                  : SubkeyState.create(id, tenant.getPlan(), getPolicies(), clock.getWallMs()));
      idleCache.setPinnedState(null);
    }
    if (!Objects.equals(subkey.getPlan(), tenant.getPlan())) {
      migrator.changePlan(subkey, tenant.getPlan());
    }
    return subkey;
  }

  public boolean isOnHeap(Tenant tenant) {
    return findOnHeap(tenant) != null;
  }

  private @Nullable RateLimitState findOnHeap(Object stateId) {
    RateLimitState state = idleCache.find(stateId);
    return state != null ? state : backlogs.findWaitingState(stateId);
  }

  private <S extends RateLimitState> S markCachedStateUsed(S state) {
    idleCache.markUsed(state);
    advanceState(state);
    return state;
  }

  private <S extends RateLimitState> S addToCache(S state) {
    idleCache.add(state);
    advanceState(state);
    return state;
  }

  /**
   * Returns a copy of the tenant's state as it would be now under {@code latestPolicies} and their
   * pending commands, which an idle limiter may not apply until its next event. Writes nothing.
   */
  public TenantState createSnapshot(Tenant tenant, @Nullable String plan, Policies latestPolicies) {
    long wallMs = clock.getWallMs();
    TenantState snapshot =
        findOnHeap(tenant) instanceof TenantState cached
            ? cached.createSnapshot()
            : peekStoredTenant(tenant, latestPolicies);
    if (snapshot == null) {
      snapshot = TenantState.create(tenant, plan, latestPolicies, wallMs);
    }
    migrator.resolveEffectivePolicies(latestPolicies).applyTo(snapshot, wallMs);
    snapshot.advanceTo(wallMs);
    for (Controls.Command command :
        metadata
            .getExecutedCommands()
            .findUnexecutedCommands(latestPolicies.controls().commands(), wallMs)) {
      if (command.tenant() == null || command.tenant().equals(tenant)) {
        switch (command.action()) {
          case RESUME -> snapshot.clearPauses();
          case RESET -> snapshot.resetBalances();
          case PURGE -> {}
        }
      }
    }
    return snapshot;
  }

  private @Nullable TenantState peekStoredTenant(Tenant tenant, Policies latestPolicies) {
    BacklogLoader.DecodedBacklog decoded =
        backlogs.areAllBacklogsOnHeap()
            ? null
            : requireNonNull(offHeapBacklogs).readBacklog(tenant);
    if (decoded == null) {
      return loader.peekIdleTenant(tenant);
    }
    TenantState state = BacklogLoader.assembleForReport(decoded);
    EffectivePolicies policies = migrator.resolveEffectivePolicies(latestPolicies);
    state
        .getSubkeyQueues()
        .forEach(queue -> policies.applyTo(queue.getTenantOrSubkeyState(), clock.getWallMs()));
    return state;
  }

  /** Brings a state on the heap up to date with the current policies and the current time. */
  public void advanceState(RateLimitState state) {
    migrator.advanceState(state);
  }

  /**
   * Moves a tenant and its waiting subkeys to another plan. The tenant's state must be advanced to
   * the current time.
   */
  public void changePlan(TenantState tenant, @Nullable String plan) {
    migrator.changePlan(tenant, plan);
  }

  /**
   * Returns the queue of {@code owner}, which is the tenant or one of its subkeys, and opens one if
   * necessary. For a subkey, the tenant must already have a queue.
   */
  public EventQueue getOrOpenQueue(TenantState tenant, RateLimitState owner) {
    EventQueue queue = owner.getQueue();
    if (queue == null) {
      queue = backlogs.createQueue(owner, tenant.getBacklog(), metadata.allocateBacklogId());
      idleCache.remove(owner);
      backlogs.add(queue);
      backlogs.addToTotals(queue.isDefaultQueue() ? 1 : 0, 0, 0);
      markDirty(owner);
    }
    return queue;
  }

  /**
   * Closes a queue that {@linkplain EventQueue#canClose is no longer used}. Its tenant or subkey
   * becomes idle.
   */
  public void closeQueue(EventQueue queue) {
    backlogs.remove(queue);
    backlogs.addToTotals(queue.isDefaultQueue() ? -1 : 0, 0, 0);
    queue.getTenantOrSubkeyState().detachQueue();
    markDirty(queue.getTenantOrSubkeyState());
    idleCache.add(queue.getTenantOrSubkeyState());
  }

  public BacklogIndex getBacklogs() {
    return backlogs;
  }

  /** Returns the idle states on the heap. The caller must not modify the list. */
  public List<RateLimitState> getIdleStates() {
    return idleCache.getStates();
  }

  /** Returns whether every stored idle state is also on the heap. */
  public boolean areAllStatesOnHeap() {
    return loader.areAllStatesOnHeap();
  }

  public boolean mayHaveSubkeysOnlyInStore(Tenant tenant) {
    return loader.mayHaveSubkeysOnlyInStore(tenant);
  }

  public Policies getPolicies() {
    return migrator.getPolicies();
  }

  /**
   * Switches to new policies. Backlogs on the heap are migrated now, and other tenants may be
   * migrated when they are next used.
   */
  public void changePolicies(Policies newPolicies) {
    migrator.switchPolicies(newPolicies);
    backlogs.streamQueues().forEach(queue -> migrator.migrateState(queue.getTenantOrSubkeyState()));
    idleCache.getStates().forEach(migrator::migrateIdleStateOrDefer);
  }

  /** Switches to policies that differ only in their controls, and reports each affected tenant. */
  public void changeControls(Policies newPolicies, Consumer<TenantState> onAffected) {
    List<Tenant> affectedTenants = migrator.switchControls(newPolicies);
    // Migrate the cached tenants first, because loading another tenant could evict them.
    affectedTenants.stream()
        .map(this::findOnHeap)
        .filter(Objects::nonNull)
        .forEach(migrator::migrateState);
    affectedTenants.forEach(tenant -> onAffected.accept(getTenantState(tenant, null)));
  }

  public void markDirty(RateLimitState state) {
    writeBuffer.markDirty(state);
  }

  /** Returns whether the unwritten changes take so much heap that they must be flushed now. */
  public boolean exceedsUnwrittenLimit() {
    return writeBuffer.getChangeCount() > MAX_DIRTY_STATES + backlogs.getQueueCount()
        || backlogs.getSegmentStore().exceedsUnwrittenLimit();
  }

  public void flush() {
    writeBuffer.writeAll(idleCache::updateWeight);
    idleCache.evictToCapacity();
  }

  /**
   * Deletes a cached idle state if it is fully replenished.
   *
   * @return the wall time at which the state will be replenished, or {@link PartitionClock#NEVER}
   *     if it was deleted
   */
  public long sweepCachedState(RateLimitState state) {
    long replenishedAtMs = findFullBalanceTimeMs(state);
    if (replenishedAtMs == PartitionClock.NEVER) {
      idleCache.evict(state);
    }
    return replenishedAtMs;
  }

  /**
   * Deletes a stored idle state if it is fully replenished. Otherwise caches it if there is spare
   * capacity, so that a new owner can soon stop reading the store.
   *
   * @return the wall time at which the state will be replenished, or {@link PartitionClock#NEVER}
   *     if it was deleted or was already on the heap
   */
  public long sweepStoredState(ByteStore.Entry entry) {
    SubkeyId subkey = StoreKeys.parseSubkey(entry.key());
    if (findOnHeap(subkey != null ? subkey : StoreKeys.parseTenant(entry.key())) != null) {
      return PartitionClock.NEVER;
    }
    RateLimitState state = loader.load(entry);
    long replenishedAtMs = findFullBalanceTimeMs(state);
    // Caches the state only if that evicts nothing. An eviction could rewrite a store entry that
    // the caller has already read.
    if (replenishedAtMs == PartitionClock.NEVER || !idleCache.addIfSpareCapacity(state)) {
      loader.unload(state);
    }
    return replenishedAtMs;
  }

  /**
   * Returns the wall time at which the state's balances will be full, or {@link
   * PartitionClock#NEVER} if they are full already.
   */
  private long findFullBalanceTimeMs(RateLimitState state) {
    advanceState(state);
    long replenishedAtMs = state.getReplenishedAtMs();
    return replenishedAtMs <= clock.getWallMs() ? PartitionClock.NEVER : replenishedAtMs;
  }
}
