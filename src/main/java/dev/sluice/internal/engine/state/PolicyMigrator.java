package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.policy.Policies;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Holds the current policies, and migrates states to them after a policy change or a plan change.
 */
final class PolicyMigrator {
  private final PartitionClock clock;
  private final WriteBehindBuffer writeBuffer;
  private EffectivePolicies current;

  PolicyMigrator(Policies policies, PartitionClock clock, WriteBehindBuffer writeBuffer) {
    this.clock = clock;
    this.writeBuffer = writeBuffer;
    current = EffectivePolicies.of(policies, clock.getWallMs());
  }

  Policies getPolicies() {
    return current.policies();
  }

  /**
   * Returns the {@code latest} policies together with the time from which they apply, without
   * making them current.
   */
  EffectivePolicies resolveEffectivePolicies(Policies latest) {
    return latest.equals(getPolicies()) ? current : EffectivePolicies.of(latest, clock.getWallMs());
  }

  /** Makes new policies current. The caller must then migrate the tenant states to them. */
  void switchPolicies(Policies policies) {
    current = EffectivePolicies.of(policies, clock.getWallMs());
  }

  /** Switches to policies that differ only in their controls, and returns the affected tenants. */
  List<Tenant> switchControls(Policies policies) {
    List<Tenant> affectedTenants = getPolicies().controls().findChangedTenants(policies.controls());
    current =
        affectedTenants.isEmpty()
            ? new EffectivePolicies(policies, current.sinceMs())
            : EffectivePolicies.of(policies, clock.getWallMs());
    return affectedTenants;
  }

  void migrateState(RateLimitState state) {
    state.setPolicyOutdated(false);
    if (current.applyTo(state, clock.getWallMs())) {
      writeBuffer.markDirty(state);
    }
  }

  /**
   * Migrates an idle tenant's state to the current policies, unless the store has an identical
   * copy. Such a state is migrated when it is next used or swept, because rewriting a million
   * states would stall the partition for seconds.
   */
  void migrateIdleStateOrDefer(RateLimitState idleState) {
    if (writeBuffer.isDirty(idleState) || !writeBuffer.isStoredAsIdle(idleState)) {
      migrateState(idleState);
    } else {
      idleState.setPolicyOutdated(true);
    }
  }

  void migrateIfOutdated(RateLimitState state) {
    if (state.isPolicyOutdated()) {
      migrateState(state);
    }
  }

  /** Applies the current policies to a state that was just decoded. */
  void migrateLoadedState(RateLimitState state) {
    if (state.applyPolicies(getPolicies(), Math.min(current.sinceMs(), clock.getWallMs()))) {
      writeBuffer.markDirty(state);
    }
  }

  /** Brings the state up to date with the current policies and the current time. */
  void advanceState(RateLimitState state) {
    migrateIfOutdated(state);
    if (state.advanceTo(clock.getWallMs())) {
      writeBuffer.markDirty(state);
    }
  }

  /**
   * Moves a tenant, whose state must be advanced to the current time, to another plan. Its waiting
   * subkeys move with it.
   */
  void changePlan(RateLimitState state, @Nullable String plan) {
    state.changePlan(plan, getPolicies(), clock.getWallMs());
    writeBuffer.markDirty(state);
    if (state instanceof TenantState tenant) {
      for (EventQueue queue : tenant.getSubkeyQueues()) {
        advanceState(queue.getTenantOrSubkeyState());
        changePlan(queue.getTenantOrSubkeyState(), plan);
      }
    }
  }
}
