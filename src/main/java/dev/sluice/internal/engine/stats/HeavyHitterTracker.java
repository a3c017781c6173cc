package dev.sluice.internal.engine.stats;

import dev.sluice.event.Tenant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Finds a partition's busiest tenants in constant memory with the Space-Saving algorithm: a new
 * tenant replaces the tracked tenant with the lowest weight, and inherits that weight. A tenant
 * with more than 1% of the recent events is therefore always tracked. Only a sample of the
 * untracked tenants' events causes a replacement, which keeps a million light tenants cheap.
 */
public final class HeavyHitterTracker {
  public static final int CAPACITY = 100;

  private static final int SAMPLING_INTERVAL = 256;
  private static final long HALF_LIFE_SECONDS = 5;
  private static final long WATCH_SECONDS = 60;

  private final Map<Tenant, TenantRateWindow> windowsByTenant = new HashMap<>();
  private final List<TenantRateWindow> windows = new ArrayList<>();

  /** Randomizes the sampling interval, so that periodic traffic cannot hide a tenant. */
  private final SplittableRandom random = new SplittableRandom(1);

  private int eventsUntilSample;
  private long lastDecaySecond;

  /**
   * Whether some tracking slot may be free or have weight 0. If so, a new tenant is tracked without
   * sampling.
   */
  private boolean hasUnusedWindow = true;

  public @Nullable TenantRateWindow findTenantCounts(Tenant tenant) {
    return windowsByTenant.get(tenant);
  }

  public List<TenantRateWindow> getAllTenantCounts() {
    return windows;
  }

  /**
   * Counts one event of the tenant. Returns the tenant's per-second counts, or null if the tenant
   * is not tracked.
   *
   * @param knownWindow the tenant's window if the caller has it, which saves a lookup
   */
  public @Nullable TenantRateWindow recordEvent(
      Tenant tenant, @Nullable TenantRateWindow knownWindow, long nowSecond) {
    if (nowSecond - lastDecaySecond >= HALF_LIFE_SECONDS) {
      decayWeights(nowSecond);
    }
    if (knownWindow != null) {
      knownWindow.addWeight(1);
      return knownWindow;
    }
    TenantRateWindow window = findTenantCounts(tenant);
    if (window != null) {
      window.replaceTenantInstance(tenant);
      window.addWeight(1);
    } else if (hasUnusedWindow || --eventsUntilSample <= 0) {
      eventsUntilSample = 1 + random.nextInt(2 * SAMPLING_INTERVAL - 1);
      window = startTrackingTenant(tenant, nowSecond);
      window.addWeight(hasUnusedWindow ? 1 : SAMPLING_INTERVAL);
    }
    return window;
  }

  /**
   * Measures the tenant's rates for {@link #WATCH_SECONDS} however few events it has, because an
   * operator has queried it.
   */
  public void watchTenant(Tenant tenant, long nowSecond) {
    TenantRateWindow window = findTenantCounts(tenant);
    (window == null ? startTrackingTenant(tenant, nowSecond) : window)
        .watchUntil(nowSecond + WATCH_SECONDS);
  }

  private void decayWeights(long nowSecond) {
    long halvingCount = Math.min(Long.SIZE - 1, (nowSecond - lastDecaySecond) / HALF_LIFE_SECONDS);
    lastDecaySecond = nowSecond;
    for (int i = 0; i < windows.size(); i++) {
      windows.get(i).decayWeight(halvingCount);
    }
    hasUnusedWindow = true;
  }

  private TenantRateWindow startTrackingTenant(Tenant tenant, long nowSecond) {
    TenantRateWindow window;
    if (windows.size() < CAPACITY) {
      window = new TenantRateWindow(tenant, nowSecond);
      windows.add(window);
    } else {
      window = findLeastActiveTenant(nowSecond);
      hasUnusedWindow = window.getWeight() == 0;
      windowsByTenant.remove(window.getTenant());
      window.reassign(tenant, nowSecond);
    }
    windowsByTenant.put(tenant, window);
    return window;
  }

  /**
   * Returns the tracked tenant with the lowest weight. A tenant that an operator has queried is
   * returned only if all tracked tenants were queried.
   */
  private TenantRateWindow findLeastActiveTenant(long nowSecond) {
    TenantRateWindow lightest = windows.getFirst();
    long minWeight = Long.MAX_VALUE;
    for (int i = 0; i < windows.size(); i++) {
      TenantRateWindow window = windows.get(i);
      long weight = window.getWeight() + (window.isWatched(nowSecond) ? Long.MAX_VALUE / 2 : 0);
      if (weight < minWeight) {
        minWeight = weight;
        lightest = window;
      }
    }
    return lightest;
  }
}
