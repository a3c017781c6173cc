package dev.sluice.app.simulate.trace;

import dev.sluice.event.Tenant;
import dev.sluice.internal.event.PlanNames;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The layout of one event in a trace, as a {@code long[]} row: the timestamp, the tenant ID packed
 * with the size, and then only the costs, subkeys and plan that some scenario uses. Immutable.
 */
public final class TraceRowLayout {
  public static final int TIME_INDEX = 0;
  private static final int TENANT_AND_SIZE_INDEX = 1;
  private static final int FIRST_COST_INDEX = 2;
  private static final long NO_PLAN = -2;

  /**
   * The stored value for any plan that no policy lists. It is not a valid entry of a policy's
   * {@code plans}.
   */
  private static final String UNLISTED_PLAN = "*";

  public final List<String> costSources;
  public final List<String> subkeySources;
  private final List<String> plans;
  private final List<Limit> limits;

  /** Creates the layout for every limit and every listed plan of the scenarios to be replayed. */
  public TraceRowLayout(List<Limit> limits, List<String> plans) {
    this.limits = limits;
    this.plans = plans;
    costSources =
        limits.stream()
            .flatMap(limit -> limit.cost().sources().stream())
            .filter(source -> !source.equals(Cost.EVENTS_SOURCE))
            .filter(source -> !source.equals(Cost.BYTES_SOURCE))
            .distinct()
            .toList();
    subkeySources = limits.stream().map(Limit::per).filter(Objects::nonNull).distinct().toList();
  }

  public int getWidth() {
    return getFirstSubkeyIndex() + subkeySources.size() + (hasPlan() ? 1 : 0);
  }

  private int getFirstSubkeyIndex() {
    return FIRST_COST_INDEX + costSources.size();
  }

  public boolean hasPlan() {
    return !plans.isEmpty();
  }

  /** Returns whether some limit has {@code source} in its cost and has no {@code default-cost}. */
  public boolean requiresCostSource(String source) {
    return limits.stream()
        .map(Limit::cost)
        .anyMatch(cost -> cost.sources().contains(source) && cost.whenMissing().isEmpty());
  }

  static void setTenantAndSize(long[] row, int tenantId, int sizeBytes) {
    row[TENANT_AND_SIZE_INDEX] = (long) tenantId << Integer.SIZE | sizeBytes;
  }

  public static int getTenantId(long[] row) {
    return (int) (row[TENANT_AND_SIZE_INDEX] >> Integer.SIZE);
  }

  public static int getSizeBytes(long[] row) {
    return (int) row[TENANT_AND_SIZE_INDEX];
  }

  public static void setCost(long[] row, int index, long amount) {
    row[FIRST_COST_INDEX + index] = amount;
  }

  public long getCost(long[] row, String source) {
    return row[FIRST_COST_INDEX + costSources.indexOf(source)];
  }

  /**
   * Stores a 64-bit hash of {@code subkey}. Subkeys are never displayed, so no lookup table is
   * needed, and heap usage does not grow with their number.
   */
  public void setSubkey(long[] row, int index, byte @Nullable [] subkey) {
    long hash = 0;
    for (int i = 0; subkey != null && i < Math.min(subkey.length, Tenant.MAX_BYTES); i++) {
      hash = (hash + (subkey[i] & 0xFF) + 1) * 0x9E3779B97F4A7C15L;
      hash ^= hash >>> 29;
    }
    row[getFirstSubkeyIndex() + index] = hash;
  }

  public byte[] getSubkey(long[] row, String source) {
    return ByteBuffer.allocate(Long.BYTES)
        .putLong(row[getFirstSubkeyIndex() + subkeySources.indexOf(source)])
        .array();
  }

  public void setPlan(long[] row, @Nullable String plan) {
    row[row.length - 1] = PlanNames.normalizePlan(plan) == null ? NO_PLAN : plans.indexOf(plan);
  }

  public @Nullable String getPlan(long[] row) {
    long index = hasPlan() ? row[row.length - 1] : NO_PLAN;
    return index == NO_PLAN ? null : index < 0 ? UNLISTED_PLAN : plans.get((int) index);
  }
}
