package dev.sluice.internal.engine.state;

import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.metering.LimitBalances;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.engine.storage.SubkeyId;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import org.jspecify.annotations.Nullable;

/**
 * The state of one subkey of a tenant, for the limits with a {@code per}. Pauses and the cap apply
 * to the tenant as a whole, and are part of the {@link TenantState}.
 */
public final class SubkeyState extends RateLimitState {
  private final SubkeyId id;

  SubkeyState(SubkeyId id, Policy policy, @Nullable String plan, LimitBalances meters) {
    super(id.tenant(), policy, plan, meters);
    this.id = id;
  }

  /** Creates the state of a new subkey, with full meters. */
  static SubkeyState create(SubkeyId id, @Nullable String plan, Policies policies, long wallMs) {
    Policy policy = resolvePolicy(policies, id, plan);
    return new SubkeyState(id, policy, plan, new LimitBalances(policy.limits(), wallMs));
  }

  @Override
  public SubkeyId getId() {
    return id;
  }

  @Override
  byte[] createStoreKey(boolean isWaiting) {
    return StoreKeys.createSubkeyKey(id, isWaiting);
  }

  @Override
  Policy resolvePolicy(Policies policies) {
    return resolvePolicy(policies, id, getPlan());
  }

  private static Policy resolvePolicy(Policies policies, SubkeyId id, @Nullable String plan) {
    return policies.getEffectivePolicy(id.tenant(), plan).getSubkeyPolicy(id.source());
  }

  @Override
  long[] selectCosts(EventCosts costs) {
    return costs.subkey();
  }

  @Override
  int estimateExtraHeapBytes() {
    return super.estimateExtraHeapBytes() + 2 * METER_BYTES + id.name().bytes().length;
  }
}
