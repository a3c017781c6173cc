package dev.sluice.app.simulate.trace;

import com.google.errorprone.annotations.FormatMethod;
import dev.sluice.event.Tenant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Recorded events, reduced to the fields of a {@link TraceRowLayout} and sorted on disk. One thread
 * fills the trace, after which it can be replayed any number of times.
 */
public final class Trace implements AutoCloseable {
  /** The tenant ID of events without a tenant. */
  public static final int NO_TENANT_ID = 0;

  public final TraceRowLayout layout;
  public final SimulationHeapBudget heapBudget;
  private final TimeRange range;
  private final ExternalSorter sorter;
  private final Map<Tenant, Integer> tenantIds = new HashMap<>();
  private final List<@Nullable Tenant> tenantsById = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();
  private long tenantNameBytes;
  private long eventCount;
  private long firstMs = Long.MAX_VALUE;
  private long lastMs;
  private boolean hasSizes;

  public Trace(TraceRowLayout layout, TimeRange range, SimulationHeapBudget heapBudget) {
    this.layout = layout;
    this.range = range;
    this.heapBudget = heapBudget;
    sorter = new ExternalSorter(layout.getWidth(), heapBudget.getSortBufferBytes());
    tenantsById.add(null);
  }

  public TimeRange getRange() {
    return range;
  }

  /**
   * Adds an event that is within the range. {@code row} must already contain its plan, costs and
   * subkeys.
   */
  public void addEvent(long timeMs, byte @Nullable [] tenant, int sizeBytes, long[] row) {

    row[TraceRowLayout.TIME_INDEX] = timeMs;
    TraceRowLayout.setTenantAndSize(row, resolveTenantId(tenant), sizeBytes);
    sorter.addRow(row);
    eventCount++;
    firstMs = Math.min(firstMs, timeMs);
    lastMs = Math.max(lastMs, timeMs);
    hasSizes |= sizeBytes > 0;
  }

  /**
   * Returns the ID of the tenant, assigning the next ID to a new one. A null or oversized name maps
   * to {@link #NO_TENANT_ID}.
   */
  public int resolveTenantId(byte @Nullable [] name) {
    if (name == null || name.length > Tenant.MAX_BYTES) {
      return NO_TENANT_ID;
    }
    Tenant tenant = Tenant.of(name);
    Integer existingId = tenantIds.get(tenant);
    if (existingId != null) {
      return existingId;
    }
    tenantNameBytes += name.length;
    heapBudget.checkTenantCount(tenantsById.size(), tenantNameBytes);
    tenantIds.put(tenant, tenantsById.size());
    tenantsById.add(tenant);
    return tenantsById.size() - 1;
  }

  @FormatMethod
  public void addNote(String format, Object... arguments) {
    notes.add(String.format(Locale.ROOT, format, arguments));
  }

  /**
   * Visits the rows in timestamp order. The array is reused, so {@code visitor} must not retain it.
   * Several threads may iterate concurrently.
   */
  public void forEachRow(Consumer<long[]> visitor) {
    sorter.forEachRow(visitor);
  }

  public @Nullable Tenant getTenant(int tenantId) {
    return tenantsById.get(tenantId);
  }

  /** Returns the highest tenant ID plus one. */
  public int getTenantIdCount() {
    return tenantsById.size();
  }

  public int getTenantCount() {
    return tenantIds.size();
  }

  public long getEventCount() {
    return eventCount;
  }

  public long getFirstMs() {
    return firstMs;
  }

  public long getLastMs() {
    return lastMs;
  }

  /** Returns whether any event has a size. Otherwise disk usage cannot be estimated. */
  public boolean hasSizes() {
    return hasSizes;
  }

  /** Returns notes on the input that the source defaulted, reordered or skipped. */
  public List<String> getNotes() {
    return List.copyOf(notes);
  }

  @Override
  public void close() {
    sorter.close();
  }
}
