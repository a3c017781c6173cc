package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests which idle states stay on the heap, and when the limiter reads the store. */
class StateCacheTest {
  private static final Limit SLOW_LIMIT = Limit.tokenBucket("2/h", 2);

  private static LimiterHarness createHarness(int cacheCapacity, Limit limit) {
    return new LimiterHarness(
        Policies.of(LimiterHarness.policyBuilder().limits(limit)), cacheCapacity);
  }

  private static int offerOneEventPerTenant(LimiterHarness harness, int tenantCount) {
    int before = harness.history.releases.size();
    for (int i = 0; i < tenantCount; i++) {
      harness.send("tenant-" + i, 0, harness.wallMs, "1", 8);
      harness.runStep(i % 10 == 0 ? 1 : 0);
    }
    harness.commit();
    return harness.history.releases.size() - before;
  }

  @Test
  void evictsShortLivedTenants() {
    LimiterHarness harness = createHarness(1_000_000, Limit.tokenBucket("100/s", 100));

    assertThat(offerOneEventPerTenant(harness, 30_000)).isEqualTo(30_000);
    assertThat(harness.limiter.getCachedStateCount()).isLessThan(2500);
    assertThat(harness.tenantStore.entries).as("only the partition metadata").hasSize(1);
  }

  @Test
  void skipsStoreReadWhileAllStoredStatesAreCached() {
    LimiterHarness harness = createHarness(10_000, SLOW_LIMIT);
    long reads = harness.tenantStore.readCount;
    offerOneEventPerTenant(harness, 5000);

    assertThat(harness.tenantStore.entries).hasSize(5001);
    assertThat(harness.tenantStore.readCount).isEqualTo(reads);
  }

  @Test
  void newOwnerStopsReadingStoreAfterWarmingCache() {
    LimiterHarness harness = createHarness(10_000, SLOW_LIMIT);
    offerOneEventPerTenant(harness, 5000);
    harness.crashAndRestart(2000);
    harness.runFor(1000);
    long reads = harness.tenantStore.readCount;

    assertThat(offerOneEventPerTenant(harness, 6000)).isEqualTo(6000);
    assertThat(offerOneEventPerTenant(harness, 6000))
        .as("only the 1000 new tenants have tokens left")
        .isEqualTo(1000);
    assertThat(harness.tenantStore.readCount).isEqualTo(reads);
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 2000, 4999})
  void storesBalancesThatExceedCacheCapacity(int cacheCapacity) {
    LimiterHarness harness = createHarness(cacheCapacity, SLOW_LIMIT);
    offerOneEventPerTenant(harness, 5000);
    harness.runFor(10_000, 10);

    assertThat(offerOneEventPerTenant(harness, 5000)).isEqualTo(5000);
    assertThat(harness.limiter.getCachedStateCount()).isLessThanOrEqualTo(cacheCapacity);
    assertThat(offerOneEventPerTenant(harness, 5000)).isZero();
  }

  @Test
  void sweepsLargeCacheOverSeveralTicks() {
    LimiterHarness harness = createHarness(100_000, Limit.tokenBucket("1/4s", 1));
    for (int i = 0; i < 20_000; i++) {
      harness.send("tenant-" + i, 0, harness.wallMs, "1", 8);
    }
    harness.runFor(100);
    Set<Integer> sizes = new LinkedHashSet<>();
    for (int ms = 0; ms < 6000; ms++) {
      harness.runStep(1);
      sizes.add(harness.limiter.getCachedStateCount());
    }

    assertThat(sizes).containsExactly(20_000, 15_000, 10_000, 5000, 0);
    assertThat(harness.isEmpty()).isTrue();
  }

  @Test
  void longNamesAndManyLimitsReduceCachedStateCount() {
    Limit[] limits = new Limit[Policy.MAX_LIMITS];
    Arrays.setAll(limits, i -> Limit.tokenBucket(i + 1 + "/h", 1));
    LimiterHarness manyLimits =
        new LimiterHarness(Policies.of(LimiterHarness.policyBuilder().limits(limits)), 1000);
    LimiterHarness longNames = createHarness(1000, SLOW_LIMIT);
    for (int i = 0; i < 1000; i++) {
      manyLimits.offer("tenant-" + i, 1);
      longNames.offer("x".repeat(1000) + i, 1);
    }

    assertThat(manyLimits.limiter.getCachedStateCount()).isEqualTo(250);
    assertThat(longNames.limiter.getCachedStateCount()).isEqualTo(200);
  }

  @Test
  void backlogHeapEstimateIncludesTenantNameUntilDrained() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/s", 1));
    harness.offer("x".repeat(1000), 2);
    assertThat(harness.limiter.getBacklogHeapBytes()).isBetween(2000L, 2200L);
    harness.crashAndRestart(0);
    assertThat(harness.limiter.getBacklogHeapBytes()).isBetween(2000L, 2200L);

    harness.runFor(10_000, 10);
    assertThat(harness.limiter.getBacklogHeapBytes()).isZero();
  }

  @Test
  void pacesStoreSweepByInputTraffic() {
    LimiterHarness harness = createHarness(10, Limit.tokenBucket("1000/4s", 1000));
    for (int i = 0; i < 20_000; i++) {
      harness.send("tenant-" + i, 0, harness.wallMs, "1", 8);
    }
    harness.runFor(4990, 10);
    int storedCount = harness.tenantStore.entries.size();
    for (int ms = 0; ms < 500; ms++) {
      harness.send("busy", 0, harness.wallMs, "1", 8);
      harness.runStep(1);
    }
    assertThat(storedCount - harness.tenantStore.entries.size()).isBetween(2000, 3000);

    harness.runFor(500);
    assertThat(harness.tenantStore.entries.size())
        .as("stored entries after traffic stops")
        .isLessThan(3);
  }
}
