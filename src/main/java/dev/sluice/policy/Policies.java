package dev.sluice.policy;

import static java.util.stream.Collectors.joining;

import dev.sluice.event.Tenant;
import dev.sluice.limit.Limit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The immutable set of a limiter's policies, with any operator {@link Controls}. A tenant's policy
 * is selected by exact name, then by the first matching pattern, then by plan. Every other tenant
 * has the default policy.
 */
public final class Policies {
  /**
   * A reason why a list of policies is invalid.
   *
   * @param index the index of the offending policy, or -1 if no single policy is at fault
   * @param message a description of the conflict
   */
  public record Conflict(int index, String message) {}

  /**
   * The policy that was selected for a tenant.
   *
   * @param policy the selected policy
   * @param entry the name or pattern that matched, or null for a plan or the default policy
   */
  public record Match(Policy policy, @Nullable String entry) {}

  private final List<Policy> all;
  private final PolicyIndex index;
  private final Controls controls;
  private final long sinceMs;

  private Policies(List<Policy> all, PolicyIndex index, Controls controls, long sinceMs) {
    this.all = all;
    this.index = index;
    this.controls = controls;
    this.sinceMs = sinceMs;
  }

  /** Returns a set of policies with no controls, like {@link #of(List)}. */
  public static Policies of(Policy... policies) {
    return of(List.of(policies));
  }

  /**
   * Returns a set of policies with no controls. Exactly one must be the default policy.
   *
   * @throws IllegalArgumentException if {@link #findConflicts} finds any conflict. The message
   *     lists all of them
   */
  public static Policies of(List<Policy> policies) {
    policies.forEach(policy -> Policy.validateLimitCount(policy.limits(), Policy.MAX_LIMITS));
    List<Conflict> conflicts = findConflicts(policies);
    if (!conflicts.isEmpty()) {
      throw new IllegalArgumentException(
          conflicts.stream().map(Conflict::message).collect(joining("; ")));
    }
    return new Policies(
        List.copyOf(policies), new PolicyIndex(policies), Controls.NONE, Long.MAX_VALUE);
  }

  /**
   * Returns the conflicts among {@code policies}: a duplicate policy name, a tenant or plan in two
   * policies, and a missing or second default policy.
   */
  public static List<Conflict> findConflicts(List<Policy> policies) {
    List<Conflict> conflicts = new ArrayList<>();
    Set<String> names = new HashSet<>();
    Map<String, Integer> policyIndexByEntry = new HashMap<>();
    Map<String, Integer> policyIndexByPlan = new HashMap<>();
    Policy defaultPolicy = null;
    for (int i = 0; i < policies.size(); i++) {
      Policy policy = policies.get(i);
      if (!names.add(policy.name())) {
        conflicts.add(
            new Conflict(i, "two policies are named \"" + policy.name() + "\". Rename one"));
      }
      if (policy.isDefault() && defaultPolicy != null) {
        conflicts.add(
            new Conflict(
                i,
                "policies \"%s\" and \"%s\" both list no tenants or plans, but only the default policy may omit both"
                    .formatted(defaultPolicy.name(), policy.name())));
      } else if (policy.isDefault()) {
        defaultPolicy = policy;
      }
      conflicts.addAll(findDuplicateEntries(policies, i, policy.tenants(), policyIndexByEntry));
      conflicts.addAll(findDuplicateEntries(policies, i, policy.plans(), policyIndexByPlan));
    }
    if (defaultPolicy == null) {
      conflicts.add(
          new Conflict(
              -1,
              "there is no default policy. Exactly one policy must list no tenants and no plans"));
    }
    return conflicts;
  }

  /**
   * Returns the tenants and patterns that two policies list, comparing them after escapes are
   * decoded, so that {@code a} equals {@code \x61}. {@link #of} accepts entries that differ only in
   * escaping, because stored policies may contain them. The first policy then applies.
   */
  public static List<Conflict> findAliasConflicts(List<Policy> policies) {
    List<Conflict> conflicts = new ArrayList<>();
    Map<String, Integer> policyIndexByEntry = new HashMap<>();
    for (int i = 0; i < policies.size(); i++) {
      List<String> entries =
          policies.get(i).tenants().stream().map(TenantPattern::normalizeEntry).toList();
      conflicts.addAll(findDuplicateEntries(policies, i, entries, policyIndexByEntry));
    }
    return conflicts;
  }

  private static List<Conflict> findDuplicateEntries(
      List<Policy> policies,
      int index,
      List<String> entries,
      Map<String, Integer> policyIndexByEntry) {
    List<Conflict> conflicts = new ArrayList<>();
    for (String entry : entries) {
      Integer firstIndex = policyIndexByEntry.putIfAbsent(entry, index);
      if (firstIndex != null && firstIndex != index) {
        conflicts.add(
            new Conflict(
                index,
                "\"%s\" is listed by policies \"%s\" and \"%s\". Remove it from one"
                    .formatted(
                        entry, policies.get(firstIndex).name(), policies.get(index).name())));
      }
    }
    return conflicts;
  }

  /**
   * Returns a copy with other controls.
   *
   * @param newControls the controls that replace the current ones
   * @param changedAtMs the epoch time of the change. A partition that has been idle since then
   *     applies the change to its balances as of this time
   */
  public Policies with(Controls newControls, long changedAtMs) {
    return new Policies(all, index, newControls, changedAtMs);
  }

  /** Returns the policies, in their original order. */
  public List<Policy> all() {
    return all;
  }

  /** Returns the operator's pauses, overrides and commands. */
  public Controls controls() {
    return controls;
  }

  /**
   * Returns the epoch time at which these policies took effect, or {@code Long.MAX_VALUE} if they
   * apply from when each partition first sees them.
   */
  public long sinceMs() {
    return sinceMs;
  }

  /** Returns the cost sources of all limits and overrides. */
  public Set<String> getCostSources() {
    return Stream.concat(
            all.stream().flatMap(Policy::streamAllLimits), controls.overrides().values().stream())
        .flatMap(limit -> limit.cost().sources().stream())
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Returns the subkey sources of all limits. */
  public Set<String> getSubkeySources() {
    return all.stream()
        .map(Policy::getSubkeySource)
        .filter(Objects::nonNull)
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Selects the policy of a tenant that has no plan. Overrides are not applied. */
  public Match findMatch(Tenant tenant) {
    return findMatch(tenant, null);
  }

  /** Selects the policy of a tenant on {@code plan}. Overrides are not applied. */
  public Match findMatch(Tenant tenant, @Nullable String plan) {
    return index.findMatch(tenant, plan);
  }

  /** Returns the tenant's policy with its override, if any, applied. */
  public Policy getEffectivePolicy(Tenant tenant, @Nullable String plan) {
    Policy policy = findMatch(tenant, plan).policy();
    Limit override = controls.overrides().get(tenant);
    return override == null ? policy : policy.withOverride(override);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof Policies policies
            && all.equals(policies.all)
            && controls.equals(policies.controls));
  }

  @Override
  public int hashCode() {
    return all.hashCode();
  }
}
