package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Stats;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.CapHarness;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.report.Hold;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests backlogs that exceed the heap budget, and so wait in the store. */
class PagingTest {
  private static final int TENANT_COUNT = 3000;
  private static final long BUDGET_BYTES = 50_000;
  private static final Limit ONE_PER_MINUTE = Limit.tokenBucket("1/min", 1);

  /** Returns a harness in which each tenant has released one event, and has two waiting. */
  private static LimiterHarness createWaitingTenants(Policy policy, long budgetBytes) {
    LimiterHarness harness = LimiterHarness.of(policy);
    harness.maxPageableHeapBytes = budgetBytes;
    for (int i = 0; i < TENANT_COUNT; i++) {
      for (int event = 0; event < 3; event++) {
        harness.send("t" + i, 0, harness.wallMs, "1", 8);
      }
      harness.runStep(i % 10 == 0 ? 1 : 0);
    }
    harness.runFor(200);
    return harness;
  }

  private static LimiterHarness createWaitingTenants(Policy policy) {
    LimiterHarness harness = createWaitingTenants(policy, BUDGET_BYTES);
    assertThat(harness.limiter.getBacklogHeapBytes()).isLessThanOrEqualTo(BUDGET_BYTES);
    return harness;
  }

  private static LimiterHarness createWaitingTenants() {
    return createWaitingTenants(policyBuilder().limits(ONE_PER_MINUTE));
  }

  private static void assertAllDeliveredAndStoresEmpty(LimiterHarness harness) {
    assertThat(harness.history.deadLetters).isEmpty();
    GuaranteeAssertions.assertExactlyOnce(harness.history);
    GuaranteeAssertions.assertOrder(harness.history);
    harness.runFor(120_000, 100);
    assertThat(harness.isEmpty()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void releasesAtSameTimesAsWithoutPaging(boolean hasSubkeys) {
    Policy policy = policyBuilder().limits(hasSubkeys ? ONE_PER_MINUTE.per("2") : ONE_PER_MINUTE);
    LimiterHarness paged = createWaitingTenants(policy);
    LimiterHarness resident = createWaitingTenants(policy, Long.MAX_VALUE);
    assertThat(paged.limiter.getStats()).isEqualTo(resident.limiter.getStats());
    paged.runFor(121_000, 5);
    resident.runFor(121_000, 5);

    assertThat(Set.copyOf(paged.history.releases)).isEqualTo(Set.copyOf(resident.history.releases));
    assertAllDeliveredAndStoresEmpty(paged);
  }

  @Test
  void newOwnerLoadsNoMoreThanItsBudget() {
    LimiterHarness harness =
        createWaitingTenants(policyBuilder().limits(ONE_PER_MINUTE.per("2")), Long.MAX_VALUE);
    Stats statsBefore = harness.limiter.getStats();
    harness.maxPageableHeapBytes = BUDGET_BYTES;
    harness.crashAndRestart(0);
    assertThat(harness.limiter.getBacklogHeapBytes()).isLessThan(BUDGET_BYTES + 5000);
    assertThat(harness.limiter.getStats()).isEqualTo(statsBefore);
    assertThat(harness.getTenantReport("t999").waitingEvents()).isEqualTo(2);

    harness.offer("t999", 1);
    harness.runFor(2000);
    assertThat(harness.limiter.getBacklogHeapBytes()).isLessThanOrEqualTo(BUDGET_BYTES);
    harness.crashAndRestart(0);
    harness.runFor(180_000, 10);
    assertAllDeliveredAndStoresEmpty(harness);
  }

  /** Returns a partition in which each tenant has 100 waiting subkeys. */
  private static LimiterHarness createPinnedBacklogs(int tenantCount) {
    LimiterHarness harness = LimiterHarness.of(ONE_PER_MINUTE.per("100"));
    for (int i = 0; i < tenantCount * 200; i++) {
      harness.send("t" + i / 200, i % 100, harness.wallMs, "1", 8);
    }
    harness.runFor(200);
    return harness;
  }

  @Test
  void batchPagesEachTenantWithManySubkeysAtMostTwice() {
    LimiterHarness harness = createPinnedBacklogs(10);
    harness.maxPinnedHeapBytes = 1000;
    harness.crashAndRestart(0);
    harness.runFor(1000);

    for (int i = 0; i < 10 * 100; i++) {
      harness.send("t" + i % 10, i / 10, harness.wallMs, "1", 8);
    }
    long readCountBefore = harness.backlogStore.readCount;
    harness.pollRecords();

    assertThat(harness.backlogStore.readCount - readCountBefore).isLessThanOrEqualTo(2 * 10);
    assertThat(harness.limiter.getPinnedHeapBytes()).isZero();
    harness.runFor(121_000, 10);
    assertAllDeliveredAndStoresEmpty(harness);
  }

  @Test
  void newOwnerPagesOutTenantsWithManySubkeysBeyondItsBudget() {
    LimiterHarness harness = createPinnedBacklogs(30);
    assertThat(harness.limiter.getPinnedHeapBytes()).isGreaterThan(3_000_000);

    harness.maxPinnedHeapBytes = 500_000;
    harness.crashAndRestart(0);
    harness.runFor(1000);
    assertThat(harness.limiter.getBacklogHeapBytes()).isLessThanOrEqualTo(750_000);
    harness.runFor(61_000, 10);
    assertAllDeliveredAndStoresEmpty(harness);
  }

  @Test
  void reportsPagedBacklogsWithoutLoadingThem() {
    LimiterHarness harness = createWaitingTenants();
    harness.runFor(10_000, 10);
    long heapBytes = harness.limiter.getBacklogHeapBytes();
    TenantReport tenant = harness.getTenantReport("t2999");
    harness.maxPageableHeapBytes = 0;
    assertThat(harness.limiter.getBacklogHeapBytes()).isEqualTo(heapBytes);
    harness.runFor(300);
    PartitionReport partition = harness.runQuery(Question.heaviest(0));

    assertThat(List.of(tenant.heldBy(), tenant.waitingEvents(), tenant.oldestAgeMs()))
        .containsExactly(Hold.LIMIT, 2L, 10_200L);
    assertThat(harness.limiter.getBacklogHeapBytes()).isZero();
    assertThat(partition.heldTenants()).isEqualTo(Map.of(Hold.LIMIT, (long) TENANT_COUNT));
    assertThat(partition.oldestAgeMs()).isBetween(10_799L, 10_820L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void policyChangeReachesPagedBacklogs(boolean isChangedDuringRestart) {
    LimiterHarness harness = createWaitingTenants();
    harness.changePolicy(policyBuilder().unlimited());
    if (isChangedDuringRestart) {
      harness.crashAndRestart(0);
    }
    assertThat(harness.runFor(1500)).isEqualTo(2 * TENANT_COUNT);
    assertAllDeliveredAndStoresEmpty(harness);
  }

  @Test
  void restartWithSamePoliciesRewritesNoPagedBacklog() {
    LimiterHarness harness = createWaitingTenants();
    long writeCount = harness.backlogStore.writeCount;
    harness.crashAndRestart(0);
    harness.runFor(2000);
    assertThat(harness.backlogStore.writeCount).isEqualTo(writeCount);
  }

  @Test
  void pagedEventsExpire() {
    LimiterHarness harness =
        createWaitingTenants(policyBuilder().maxAge(Duration.ofSeconds(5)).limits(ONE_PER_MINUTE));
    harness.runFor(5000);
    assertThat(harness.getDeadLetterReasons()).hasSize(2 * TENANT_COUNT).containsOnly("expired");
  }

  @Test
  void purgeOfAllTenantsReachesPagedBacklogsButNoLaterEvent() {
    LimiterHarness harness = createWaitingTenants();
    harness.issueCommand(Controls.Action.PURGE, null);
    harness.offer("t2999", 1);
    harness.crashAndRestart(0);
    harness.runFor(2000);

    assertThat(harness.getDeadLetterReasons()).hasSize(2 * TENANT_COUNT).containsOnly("purged");
    assertThat(harness.limiter.getStats().waitingEvents()).isEqualTo(1);
  }

  @Test
  void resumeOfAllTenantsReachesPagedBacklogs() {
    LimiterHarness harness =
        createWaitingTenants(policyBuilder().pauseOnDeadLetter().limits(ONE_PER_MINUTE));
    harness.issueCommand(Controls.Action.PURGE, null);
    harness.runFor(2000);
    IntStream.range(0, TENANT_COUNT).forEach(i -> harness.send("t" + i, 0, harness.wallMs, "1", 8));
    assertThat(harness.runFor(70_000, 10)).isZero();
    assertThat(harness.runQuery(Question.heaviest(0)).pausedTenants()).isEqualTo(TENANT_COUNT);

    harness.issueCommand(Controls.Action.RESUME, null);
    assertThat(harness.runFor(2000)).isEqualTo(TENANT_COUNT);
    assertThat(harness.runQuery(Question.heaviest(0)).pausedTenants()).isZero();
  }

  @Test
  void busyBacklogStaysOnHeap() {
    LimiterHarness harness = createWaitingTenants();
    harness.offer("flood", 100);
    harness.runFor(200);
    long readCount = harness.backlogStore.readCount;
    for (int step = 0; step < 50; step++) {
      harness.offer("flood", 100);
      harness.runFor(20);
    }
    assertThat(harness.backlogStore.readCount).isEqualTo(readCount);
  }

  /** Returns a partition in which 10,000 tenants with one event each have waited for a cap. */
  private static CapHarness createCappedTenants(long budgetBytes) {
    CapHarness partitions =
        new CapHarness(
            1,
            CapHarness.createCap("500/s", 500),
            policyBuilder().excess(Excess.REJECT).limits(Limit.tokenBucket("10/s", 10)));
    partitions.harnesses.getFirst().maxPageableHeapBytes = budgetBytes;
    for (int i = 0; i < 10_000; i++) {
      partitions.sendBurst("t" + i, 0, 1);
      partitions.runFor(i % 100 == 0 ? CapHarness.STEP_MS : 0);
    }
    partitions.runFor(8000);
    return partitions;
  }

  @Test
  void capServesPagedTenantsAtItsRateAcrossRestart() {
    CapHarness partitions = createCappedTenants(BUDGET_BYTES);
    LimiterHarness harness = partitions.harnesses.getFirst();
    assertThat(harness.limiter.getBacklogHeapBytes()).isLessThanOrEqualTo(BUDGET_BYTES);
    assertThat(partitions.measureRate("", 3000, 8000)).isBetween(490.0, 510.0);
    assertThat(harness.runQuery(Question.heaviest(0)).heldTenants())
        .isEqualTo(Map.of(Hold.CAP, partitions.countWaiting()));

    harness.crashAndRestart(0);
    partitions.runFor(16_000);
    partitions.assertCapBound();
    assertThat(harness.getReleasedIds()).hasSize(10_000).doesNotHaveDuplicates();
  }

  @Test
  void capIsSharedEquallyAmongPartitionsWithPagedTenants() {
    CapHarness partitions = new CapHarness(2, CapHarness.createCap("20/s", 20));
    partitions.harnesses.forEach(harness -> harness.maxPageableHeapBytes = 0);
    List<Integer> partitionByTenant = List.of(0, 0, 1, 1, 1, 1, 1, 1);
    for (int i = 0; i < partitionByTenant.size(); i++) {
      partitions.startSender("t" + i, partitionByTenant.get(i), 24);
    }

    partitions.runFor(50_000);

    for (int i = 0; i < partitionByTenant.size(); i++) {
      assertThat(partitions.measureRate("t" + i, 10_000, 50_000))
          .as("t%d", i)
          .isBetween(2.45, 2.55);
    }
  }

  @Test
  void capServesTenantsInSameOrderAsWithoutPaging() {
    List<Long> pagedIds = createCappedTenants(BUDGET_BYTES).harnesses.getFirst().getReleasedIds();
    List<Long> residentIds =
        createCappedTenants(Long.MAX_VALUE).harnesses.getFirst().getReleasedIds();
    assertThat(pagedIds.subList(0, 3000)).isEqualTo(residentIds.subList(0, 3000));
  }
}
