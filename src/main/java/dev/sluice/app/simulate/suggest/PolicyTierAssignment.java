package dev.sluice.app.simulate.suggest;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.event.Tenant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Groups tenants into policies: those that need the highest rates are listed by name, and the
 * others use the default policy.
 *
 * @param tenantsByGridIndex the listed tenants, by the {@link RateGrid} index of their limit
 */
record PolicyTierAssignment(
    NavigableMap<Integer, List<String>> tenantsByGridIndex, int defaultGridIndex) {
  static PolicyTierAssignment of(Trace trace, int[] gridIndexes, int maxNamedTenants) {
    int[] sortedIndexes =
        Arrays.stream(gridIndexes).skip(Trace.NO_TENANT_ID + 1).sorted().toArray();
    // If every tenant is listed by name, the default policy gets the highest rate, so that a tenant
    // with one event does not determine it.
    boolean canNameAll = sortedIndexes.length <= maxNamedTenants;
    int defaultGridIndex =
        sortedIndexes.length == 0
            ? 0
            : sortedIndexes[sortedIndexes.length - 1 - (canNameAll ? 0 : maxNamedTenants)];
    for (int tenantId = Trace.NO_TENANT_ID + 1; tenantId < gridIndexes.length; tenantId++) {
      if (gridIndexes[tenantId] > defaultGridIndex
          && !isListableName(requireNonNull(trace.getTenant(tenantId)))) {
        defaultGridIndex = gridIndexes[tenantId];
      }
    }
    NavigableMap<Integer, List<String>> tenantsByGridIndex = new TreeMap<>();
    for (int tenantId = Trace.NO_TENANT_ID + 1; tenantId < gridIndexes.length; tenantId++) {
      if (canNameAll
          ? isListableName(requireNonNull(trace.getTenant(tenantId)))
          : gridIndexes[tenantId] > defaultGridIndex) {
        tenantsByGridIndex
            .computeIfAbsent(gridIndexes[tenantId], _ -> new ArrayList<>())
            .add(String.valueOf(trace.getTenant(tenantId)));
      }
    }
    tenantsByGridIndex.values().forEach(Collections::sort);
    return new PolicyTierAssignment(tenantsByGridIndex, defaultGridIndex);
  }

  /**
   * Returns false if the name is binary or empty, or if YAML loading would trim it or interpret it
   * as a pattern or a variable.
   */
  private static boolean isListableName(Tenant tenant) {
    String name = tenant.toEscapedName();
    return Tenant.of(name).equals(tenant)
        && !name.isEmpty()
        && name.equals(name.strip())
        && !name.contains("*")
        && !name.contains("${");
  }
}
