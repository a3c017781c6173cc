package dev.sluice.internal.engine.stats;

import dev.sluice.event.Tenant;
import dev.sluice.report.TenantReport;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One tenant's event counts in a ring of one-second buckets, with its weight in the {@link
 * HeavyHitterTracker}. The tracker reassigns a window to another tenant instead of allocating one.
 */
public final class TenantRateWindow {
  public static final int OFFERED = 0;
  public static final int RELEASED = 1;
  public static final int REJECTED = 2;
  public static final int WOULD_HOLD = 3;
  private static final int COUNTER_COUNT = 4;

  /** Rates are averaged over this many complete seconds. One more bucket is being filled. */
  private static final int WINDOW_SECONDS = 10;

  private final int[] counts = new int[COUNTER_COUNT * (WINDOW_SECONDS + 1)];
  private Tenant tenant;

  /**
   * The tenant's plan. It is kept here for reports, because the state of a tenant far below its
   * limits is soon deleted.
   */
  private @Nullable String plan;

  /** An upper bound on the tenant's recent event count, with exponential decay. */
  private long weight;

  private long watchedUntilSecond = Long.MIN_VALUE;
  private long firstSecond;
  private long currentSecond;
  private int bucketOffset;

  TenantRateWindow(Tenant tenant, long nowSecond) {
    this.tenant = tenant;
    firstSecond = nowSecond;
    currentSecond = nowSecond;
  }

  /**
   * Clears the counts and assigns them to {@code newTenant}, which inherits the weight, as the
   * Space-Saving algorithm requires.
   */
  void reassign(Tenant newTenant, long nowSecond) {
    tenant = newTenant;
    plan = null;
    firstSecond = nowSecond;
    currentSecond = nowSecond;
    Arrays.fill(counts, 0);
  }

  /**
   * Returns whether these counts still belong to the given {@link Tenant} instance. It compares
   * references, which is faster than comparing names.
   */
  @SuppressWarnings("ReferenceEquality")
  public boolean isAssignedTo(Tenant instance) {
    return tenant == instance;
  }

  /**
   * Replaces the tenant with an equal instance, so that {@link #isAssignedTo} recognizes that
   * instance.
   */
  void replaceTenantInstance(Tenant equalInstance) {
    tenant = equalInstance;
  }

  public Tenant getTenant() {
    return tenant;
  }

  public @Nullable String getPlan() {
    return plan;
  }

  /** Remembers the tenant's plan. Null leaves the previous plan in place. */
  public void recordPlan(@Nullable String newPlan) {
    if (newPlan != null) {
      plan = newPlan;
    }
  }

  public long getWeight() {
    return weight;
  }

  void addWeight(long eventCount) {
    weight += eventCount;
  }

  void decayWeight(long halvingCount) {
    weight >>= halvingCount;
  }

  void watchUntil(long second) {
    watchedUntilSecond = second;
  }

  boolean isWatched(long nowSecond) {
    return watchedUntilSecond >= nowSecond;
  }

  public void increment(int counter, long nowSecond) {
    if (nowSecond != currentSecond) {
      advanceTo(nowSecond);
    }
    counts[bucketOffset + counter]++;
  }

  private void advanceTo(long nowSecond) {
    for (long step = Math.min(nowSecond - currentSecond, WINDOW_SECONDS + 1); step > 0; step--) {
      bucketOffset = (bucketOffset + COUNTER_COUNT) % counts.length;
      Arrays.fill(counts, bucketOffset, bucketOffset + COUNTER_COUNT, 0);
    }
    currentSecond = nowSecond;
  }

  /**
   * Returns the mean rate over the complete seconds in the window. During the first second, returns
   * the count so far.
   */
  public double getRatePerSecond(int counter, long nowSecond) {
    advanceTo(nowSecond);
    int completeSeconds = (int) Math.min(WINDOW_SECONDS, nowSecond - firstSecond);
    long sum = 0;
    for (int secondsAgo = completeSeconds > 0 ? 1 : 0;
        secondsAgo <= Math.max(1, completeSeconds);
        secondsAgo++) {
      sum +=
          counts[Math.floorMod(bucketOffset - secondsAgo * COUNTER_COUNT, counts.length) + counter];
    }
    return (double) sum / Math.max(1, completeSeconds);
  }

  public TenantReport.Rates getRates(long nowSecond) {
    return new TenantReport.Rates(
        getRatePerSecond(OFFERED, nowSecond),
        getRatePerSecond(RELEASED, nowSecond),
        getRatePerSecond(REJECTED, nowSecond),
        getRatePerSecond(WOULD_HOLD, nowSecond));
  }
}
