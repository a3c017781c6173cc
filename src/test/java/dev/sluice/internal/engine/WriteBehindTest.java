package dev.sluice.internal.engine;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.storage.ChunkedStore;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import dev.sluice.policy.WaitInPlace;
import java.util.LongSummaryStatistics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests when state is written, and how a new owner of the partition continues from it. */
class WriteBehindTest {
  @Test
  void tenantsFarBelowLimitCauseNoStoreAccess() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("100/s", 100));
    long readsAtStart = harness.tenantStore.readCount;
    for (int i = 0; i < 10_000; i++) {
      harness.send("tenant-" + i % 500, 0, harness.wallMs, "1", 8);
      harness.runStep(1);
    }

    assertThat(harness.tenantStore.readCount).isEqualTo(readsAtStart);
    assertThat(harness.tenantStore.writeCount)
        .as("one metadata write per second")
        .isLessThanOrEqualTo(11);
  }

  @Test
  void writesSlowlyRefillingBalanceOncePerCommit() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1000/h", 1000));
    harness.offer("a", 500);
    long writes = harness.tenantStore.writeCount;
    harness.offer("a", 400);
    assertThat(harness.tenantStore.writeCount).isEqualTo(writes + 1);

    harness.crashAndRestart(0);
    assertThat(harness.offer("a", 500)).isEqualTo(100);
  }

  @Test
  void newOwnerDelaysEventsUntilUnwrittenBalancesRefill() {
    Limit limit = Limit.tokenBucket("100/s", 100);
    LimiterHarness harness = LimiterHarness.of(policyBuilder().excess(Excess.REJECT).limits(limit));
    harness.offer("a", 100);
    harness.crashAndRestart(10);

    assertThat(harness.offer("a", 100)).isZero();
    assertThat(harness.runFor(1050)).isEqualTo(100);
    assertThat(harness.getDeadLetterReasons()).isEmpty();
    GuaranteeAssertions.assertRateBound(harness.history, "a", limit);
  }

  @Test
  void takeoverHoldCoversSlackOfBothOwners() {
    Limit limit = Limit.tokenBucket("100/s", 10);
    for (int afterMs = 700; afterMs < 1000; afterMs += 5) {
      LimiterHarness harness = LimiterHarness.of(limit);
      harness.offer("a", 1);
      harness.advanceTime(afterMs);
      harness.offer("a", 25);
      harness.runFor(150, 150);
      harness.crashAndRestart(0);
      harness.offer("a", 25);
      harness.runFor(2000);

      GuaranteeAssertions.assertRateBound(harness.history, "a", limit);
    }
  }

  @Test
  void skipsTakeoverHoldAfterLongOutage() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("100/s", 100));
    harness.offer("a", 100);
    harness.crashAndRestart(2000);

    assertThat(harness.offer("a", 100)).isEqualTo(100);
  }

  @Test
  void evictionPreservesBalance() {
    LimiterHarness harness =
        new LimiterHarness(Policies.of(policyBuilder().limits(Limit.tokenBucket("1/s", 1))), 1);
    harness.offer("a", 1);
    harness.advanceTime(500);
    harness.offer("b", 1);

    assertThat(harness.offer("a", 1)).isZero();
    assertThat(harness.runFor(500)).isEqualTo(1);
  }

  @Test
  void newOwnerReleasesAndWritesNothingBeforeFirstRecord() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("10/s", 10));
    harness.offer("a", 100);
    harness.runFor(500);
    harness.retryTopicStalled = true;
    harness.crashAndRestart(0);
    long writes = harness.tenantStore.writeCount + harness.backlogStore.writeCount;

    assertThat(harness.runFor(20_000, 10)).isZero();
    assertThat(harness.tenantStore.writeCount + harness.backlogStore.writeCount).isEqualTo(writes);
    harness.retryTopicStalled = false;
    assertThat(harness.runFor(10_000, 10)).isEqualTo(85);
  }

  @ParameterizedTest
  @EnumSource
  void deletesReplenishedStatesAndStopsCommitting(Algorithm algorithm) {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(policyBuilder().limits(TestLimits.createLimit(algorithm, "1/min"))), 100);
    for (int i = 0; i < 5000; i++) {
      harness.offer("tenant-" + i, 1);
    }
    assertThat(harness.limiter.getCachedStateCount()).isEqualTo(100);
    assertThat(harness.tenantStore.entries).hasSize(5001);

    harness.crashAndRestart(0);
    harness.runFor(70_000, 10);
    assertThat(harness.isEmpty()).isTrue();
    long commits = harness.commitCount;
    harness.runFor(600_000, 100);
    assertThat(harness.commitCount).isEqualTo(commits);
  }

  @Test
  void cachesFewerStatesWhenStatesAreLarge() {
    LimiterHarness harness = LimiterHarness.of(Limit.slidingLog("1000/h"));
    for (int event = 0; event < 20_000; event++) {
      harness.send("tenant-" + event / 1000, 0, harness.wallMs, "1", 8);
      harness.runStep(1);
    }
    harness.commit();

    assertThat(harness.limiter.getCachedStateCount()).isEqualTo(1000 / 65);
    assertThat(harness.offer("tenant-0", 1)).isZero();
  }

  @Test
  void storeAccessesPerReleaseStayConstant() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder()
                .waitInPlace(WaitInPlace.UNLIMITED)
                .limits(Limit.tokenBucket("10000/s", 1)));
    harness.offer("a", 210_000);
    LongSummaryStatistics accessCounts = new LongSummaryStatistics();
    for (int second = 0; second < 20; second++) {
      long before = harness.backlogStore.readCount + harness.backlogStore.writeCount;
      assertThat(harness.runFor(1000, 10)).isEqualTo(10_000);
      accessCounts.accept(
          harness.backlogStore.readCount + harness.backlogStore.writeCount - before);
    }

    assertThat(accessCounts.getMax())
        .isLessThan(100)
        .isLessThanOrEqualTo(accessCounts.getMin() + 6);
  }

  @Test
  void deletesAllChunksOfLargeEventAfterRelease() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().waitInPlace(WaitInPlace.UNLIMITED).limits(Limit.tokenBucket("1/s", 1)));
    harness.offer("a", 1);
    harness.send("a", 0, harness.wallMs, "1", 3 * ChunkedStore.CHUNK_BYTES);
    harness.offer("a", 1);
    harness.crashAndRestart(0);
    harness.runFor(20_000, 10);

    GuaranteeAssertions.assertExactlyOnce(harness.history);
    assertThat(harness.isEmpty()).isTrue();
  }

  @Test
  void rejectsChangedPartitionCount() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/s", 1));
    harness.offer("a", 1);

    assertThatThrownBy(() ->
            new PartitionMetadata(
                harness.tenantStore.get(StoreKeys.createMetadataKey()), 2, harness.wallMs))
        .hasMessageContaining("written with 1 partitions, but the limiter has 2");
  }

  @Test
  void slowBacklogCausesFewCommitsUnderStaticPolicies() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/min", 1));
    harness.ticksRegularly = false;
    harness.crashAndRestart(0);
    harness.offer("a", 11);

    assertThat(harness.runFor(600_000, 10)).isEqualTo(10);
    assertThat(harness.commitCount).as("about one commit per 5 s").isLessThan(200);
  }
}
