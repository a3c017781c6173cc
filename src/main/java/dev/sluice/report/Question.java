package dev.sluice.report;

import dev.sluice.event.Tenant;
import org.jspecify.annotations.Nullable;

/**
 * A query that selects the tenants for a {@link PartitionReport}.
 *
 * @param tenant the single tenant to report, or null to report the top tenants
 * @param search a substring that the top tenants' names must contain, ignoring ASCII case
 * @param most the maximum number of tenants in each category: highest rate, largest backlog, and
 *     paused
 */
public record Question(@Nullable Tenant tenant, String search, int most) {
  /**
   * Returns a query for one tenant. Its rates are measured from the first query, for as long as
   * queries continue.
   */
  public static Question about(Tenant tenant) {
    return new Question(tenant, "", 0);
  }

  /** Returns a query for up to {@code maxTenants} tenants in each category. */
  public static Question heaviest(int maxTenants) {
    return new Question(null, "", maxTenants);
  }
}
