package dev.sluice.internal.event;

import dev.sluice.policy.Policy;
import org.jspecify.annotations.Nullable;

/** Decides which values of an event's plan field name a plan. */
public final class PlanNames {
  private PlanNames() {}

  /** Returns {@code plan}, or null if it is empty or longer than {@link Policy#MAX_PLAN_LENGTH}. */
  public static @Nullable String normalizePlan(@Nullable String plan) {
    return plan == null || plan.isEmpty() || plan.length() > Policy.MAX_PLAN_LENGTH ? null : plan;
  }
}
