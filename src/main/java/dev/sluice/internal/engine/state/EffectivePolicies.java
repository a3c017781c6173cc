package dev.sluice.internal.engine.state;

import dev.sluice.policy.Policies;

/** Policies together with the wall time from which they apply. */
record EffectivePolicies(Policies policies, long sinceMs) {

  static EffectivePolicies of(Policies policies, long wallMs) {
    return new EffectivePolicies(policies, Math.min(policies.sinceMs(), wallMs));
  }

  /**
   * Migrates a tenant's or subkey's state from earlier policies to these. Returns true if the state
   * has changed and must be written.
   */
  boolean applyTo(RateLimitState state, long wallMs) {
    // The state may have been updated after the policy change. Its time must not move back, which
    // would look like a backward clock step.
    long atMs = Math.min(wallMs, Math.max(sinceMs, state.getBalances().getTimeMs()));
    boolean isShifted = state.advanceTo(atMs);
    return state.applyPolicies(policies, atMs) || isShifted;
  }
}
