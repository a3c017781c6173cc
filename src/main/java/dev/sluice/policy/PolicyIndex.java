package dev.sluice.policy;

import dev.sluice.event.Tenant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Looks up a tenant's policy by name, then by pattern, then by plan, with the default as fallback.
 */
final class PolicyIndex {
  private final Map<Tenant, Policies.Match> matchesByName = new HashMap<>();
  private final PatternIndex patterns = new PatternIndex();
  private final List<Policies.Match> matchesByPatternIndex = new ArrayList<>();
  private final Map<String, Policies.Match> matchesByPlan = new HashMap<>();
  private final Policies.Match defaultMatch;

  PolicyIndex(List<Policy> policies) {
    defaultMatch =
        new Policies.Match(
            policies.stream().filter(Policy::isDefault).findFirst().orElseThrow(), null);
    for (Policy policy : policies) {
      policy.plans().forEach(plan -> matchesByPlan.put(plan, new Policies.Match(policy, null)));
      for (String entry : policy.tenants()) {
        Policies.Match match = new Policies.Match(policy, entry);
        if (TenantPattern.isPattern(entry)) {
          patterns.add(new TenantPattern(entry));
          matchesByPatternIndex.add(match);
        } else {
          matchesByName.putIfAbsent(Tenant.of(Tenant.decodeEscapes(entry)), match);
        }
      }
    }
  }

  Policies.Match findMatch(Tenant tenant, @Nullable String plan) {
    Policies.Match exactMatch = matchesByName.get(tenant);
    if (exactMatch != null) {
      return exactMatch;
    }
    int patternIndex =
        matchesByPatternIndex.isEmpty() ? PatternIndex.NO_MATCH : patterns.findFirstMatch(tenant);
    if (patternIndex != PatternIndex.NO_MATCH) {
      return matchesByPatternIndex.get(patternIndex);
    }
    return plan == null ? defaultMatch : matchesByPlan.getOrDefault(plan, defaultMatch);
  }
}
