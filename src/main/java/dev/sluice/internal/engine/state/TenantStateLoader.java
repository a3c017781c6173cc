package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.storage.DeferredCommands;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.PrefixScanner;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.engine.storage.SubkeyId;
import dev.sluice.policy.Policy;
import org.jspecify.annotations.Nullable;

/**
 * Moves states between the store and the heap. It counts the states that exist only in the store,
 * so that a lookup of a new tenant needs no store read while that count is 0.
 */
final class TenantStateLoader {

  private final ByteStore store;
  private final DeferredCommands deferredCommands;
  private final TenantStateCodec codec;
  private final WriteBehindBuffer writeBuffer;
  private final PolicyMigrator migrator;
  private final DeadLetterPauseTracker pauseTracker;
  private long storeOnlyStateCount;

  TenantStateLoader(
      ByteStore store,
      PartitionMetadata metadata,
      TenantStateCodec codec,
      WriteBehindBuffer writeBuffer,
      PolicyMigrator migrator,
      DeadLetterPauseTracker pauseTracker) {
    this.store = store;
    this.deferredCommands = metadata.getDeferredCommands();
    this.codec = codec;
    this.writeBuffer = writeBuffer;
    this.migrator = migrator;
    this.pauseTracker = pauseTracker;
    storeOnlyStateCount = metadata.getStoredIdleStateCount();
  }

  boolean areAllStatesOnHeap() {
    return storeOnlyStateCount == 0;
  }

  RateLimitState load(ByteStore.Entry entry) {
    SubkeyId subkey = StoreKeys.parseSubkey(entry.key());
    return moveToHeap(
        subkey == null
            ? decodeTenant(StoreKeys.parseTenant(entry.key()), entry.value())
            : decodeSubkey(subkey, null, entry.value()));
  }

  /** Loads an idle tenant that is not on the heap. Returns null if the store has none. */
  @Nullable TenantState loadIdleTenant(Tenant tenant) {
    TenantState state = peekIdleTenant(tenant);
    return state == null ? null : moveToHeap(state);
  }

  /** Decodes an idle tenant without moving it to the heap or applying the current policies. */
  @Nullable TenantState peekIdleTenant(Tenant tenant) {
    byte[] value =
        areAllStatesOnHeap() ? null : store.get(StoreKeys.createTenantKey(tenant, false));
    return value == null ? null : decodeTenant(tenant, value);
  }

  /** Loads an idle subkey that is not on the heap. Returns null if the store has none. */
  @Nullable SubkeyState loadIdleSubkey(SubkeyId subkey) {
    byte[] value =
        areAllStatesOnHeap() ? null : store.get(StoreKeys.createSubkeyKey(subkey, false));
    return value == null ? null : moveToHeap(decodeSubkey(subkey, null, value));
  }

  TenantState decodeTenant(Tenant tenant, byte[] value) {
    TenantState state = codec.decodeTenant(tenant, getPlaceholderPolicy(), value);
    pauseTracker.onStateLoaded(state);
    return state;
  }

  SubkeyState decodeSubkey(SubkeyId subkey, @Nullable TenantBacklog backlog, byte[] value) {
    return codec.decodeSubkey(subkey, backlog, getPlaceholderPolicy(), value);
  }

  /**
   * Returns a temporary policy for a state that is being decoded. The real policy depends on the
   * stored plan, so it is resolved afterwards.
   */
  private Policy getPlaceholderPolicy() {
    return migrator.getPolicies().all().getFirst();
  }

  /** Registers a state that was decoded from its key in the tenants store. */
  <S extends RateLimitState> S moveToHeap(S state) {
    writeBuffer.markLoaded(state);
    storeOnlyStateCount -= writeBuffer.isStoredAsIdle(state) ? 1 : 0;
    migrator.migrateLoadedState(state);
    // Marks the state as changed if a pending reset command applied to it. That command is
    // forgotten after the next sweep, so its effect must be stored.
    if (state instanceof SubkeyState && deferredCommands.hasSubkeyReset(state.getTenant())) {
      writeBuffer.markDirty(state);
    }
    return state;
  }

  /** Writes or deletes an idle state that leaves the heap. */
  void unload(RateLimitState state) {
    writeBuffer.writeOnEviction(state);
    storeOnlyStateCount += writeBuffer.isStoredAsIdle(state) ? 1 : 0;
  }

  boolean mayHaveSubkeysOnlyInStore(Tenant tenant) {
    return !areAllStatesOnHeap()
        && !new PrefixScanner(store, StoreKeys.createSubkeyPrefix(tenant, false))
            .readPage(1)
            .isEmpty();
  }
}
