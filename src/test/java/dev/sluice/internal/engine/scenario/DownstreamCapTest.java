package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.CapHarness.createCap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.CapHarness;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.Hold;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Tests the rate bound, utilization and fairness of a downstream cap that partitions share. */
class DownstreamCapTest {
  private static CapHarness startPartitions(
      int partitionCount, Downstream downstream, Policy... policies) {
    CapHarness partitions = new CapHarness(partitionCount, downstream, policies);
    partitions.runFor(5000);
    return partitions;
  }

  private static Policy createWeightedPolicy(String tenant, double weight) {
    return Policy.named(tenant).tenants(tenant).weight(weight).unlimited();
  }

  private static Offset<Double> createTenPercentOffset(double expectedRate) {
    return Offset.offset(expectedRate / 10);
  }

  @ParameterizedTest(name = "{0}/s with a burst of {1}, demand in {2} of 32 partitions")
  @CsvSource({"5000,5000,1", "5,5,1", "5,5,32", "5,1,32", "5,32,7"})
  void reachesNinetyPercentUtilizationWithinThreeSeconds(
      int rate, int burst, int activePartitionCount) {
    assertUtilizationRampsUp(rate, burst, activePartitionCount);
  }

  @ParameterizedTest(name = "{0}/s with a burst of {1}, demand in {2} of 32 partitions")
  @Tag("slow")
  @CsvSource({"5000,5000,32", "5000,1,1", "5000,1,32", "100,100000,3"})
  void reachesNinetyPercentUtilizationWithLargeBacklogs(
      int rate, int burst, int activePartitionCount) {
    assertUtilizationRampsUp(rate, burst, activePartitionCount);
  }

  private static void assertUtilizationRampsUp(int rate, int burst, int activePartitionCount) {
    CapHarness partitions = startPartitions(32, createCap(rate + "/s", burst));
    IntStream.range(0, activePartitionCount)
        .forEach(i ->
            partitions.sendBurst("t" + i, 31 - i, (rate * 15 + burst) / activePartitionCount + 20));
    partitions.runFor(13_000);
    assertThat(partitions.measureRate("", 7000, 9000)).isGreaterThanOrEqualTo(0.9 * rate);
    assertThat(partitions.measureRate("", 8000, 18_000)).isGreaterThanOrEqualTo(0.97 * rate);
    partitions.assertCapBound();
  }

  @Test
  void reallocatesCapWhenDemandMovesToAnotherPartition() {
    CapHarness partitions = startPartitions(32, createCap("1000/s", 1000));
    CapHarness.Sender firstSender = partitions.startSender("a", 3, 700);
    partitions.runFor(5000);
    firstSender.perSecond = 0;
    partitions.startSender("b", 20, 3000);
    partitions.runFor(4000);
    assertThat(partitions.measureRate("b", 12_500, 13_500)).isGreaterThan(900);
    partitions.assertCapBound();
  }

  @ParameterizedTest
  @CsvSource({"5000,5000,32,500", "100,100,32,10", "5,33,32,0.5", "5,5,4,0.5"})
  void delaysNoEventsWellBelowCap(int rate, int burst, int partitionCount, double offeredRate) {
    CapHarness partitions = startPartitions(partitionCount, createCap(rate + "/s", burst));
    partitions.runFor(20_000);
    Random random = new Random(1);
    for (int i = 0; i < offeredRate * 30; i++) {
      partitions.sendBurst(
          "t", offeredRate < 1 ? i % partitionCount : random.nextInt(partitionCount), 1);
      partitions.runFor(offeredRate > 200 ? (i % 5 == 0 ? 10 : 0) : (long) (1000 / offeredRate));
    }
    partitions.runFor(200);
    assertThat(partitions.getDelays("t", 0))
        .hasSize((int) (offeredRate * 30))
        .containsOnly(EventSink.NOT_DELAYED);
  }

  @Test
  void doesNotDelayNewTenantOnIdlePartition() {
    CapHarness partitions = startPartitions(32, createCap("5000/s", 5000));
    partitions.startSender("old", 4, 500);
    partitions.runFor(3000);
    partitions.startSender("new", 9, 500);
    partitions.runFor(3000);
    assertThat(partitions.getReleases())
        .hasSizeGreaterThan(4000)
        .allMatch(release -> release.delayedMs() < 0);
  }

  @Test
  void schedulesNoTicksWhenIdle() {
    CapHarness partitions = startPartitions(8, createCap("100/s", 100));
    partitions.sendBurst("a", 1, 300);
    partitions.runFor(15_000);
    assertThat(partitions.countReleased()).isEqualTo(300);
    assertThat(partitions.harnesses)
        .allMatch(
            harness -> harness.getTickDelayMs() == PartitionLimiter.NO_TICK && harness.isEmpty());
  }

  @ParameterizedTest
  @CsvSource({"1000,1000", "1000,1", "10,10"})
  void sharesCapByWeightAcrossPartitions(int rate, int burst) {
    CapHarness partitions =
        startPartitions(
            8,
            createCap(rate + "/s", burst),
            createWeightedPolicy("gold", 4),
            createWeightedPolicy("half", 0.5),
            LimiterHarness.policyBuilder().unlimited());
    Map<String, Integer> partitionByTenant =
        Map.of("gold", 1, "a", 1, "b", 1, "c", 1, "half", 2, "d", 5);
    partitionByTenant.forEach(
        (tenant, partition) -> partitions.startSender(tenant, partition, rate));
    partitions.startSender("low-rate", 7, rate * 0.065);
    partitions.runFor(33_000);
    double ratePerWeight = rate * 0.935 / 8.5;
    for (String tenant : partitionByTenant.keySet()) {
      double expectedRate =
          ratePerWeight * (tenant.equals("gold") ? 4 : tenant.equals("half") ? 0.5 : 1);
      assertThat(partitions.measureRate(tenant, 8000, 38_000))
          .as(tenant)
          .isCloseTo(expectedRate, createTenPercentOffset(expectedRate));
    }
    assertThat(partitions.measureRate("low-rate", 8000, 38_000))
        .isCloseTo(rate * 0.065, createTenPercentOffset(rate * 0.065));
    partitions.assertCapBound();
  }

  @Test
  void redistributesShareThatTenantLimitLeavesUnused() {
    CapHarness partitions =
        startPartitions(
            4,
            createCap("1000/s", 1000),
            Policy.named("slow").tenants("slow").limits(Limit.tokenBucket("100/s", 100)),
            LimiterHarness.policyBuilder().unlimited());
    partitions.startSender("slow", 0, 2000);
    partitions.startSender("a", 1, 2000);
    partitions.startSender("b", 2, 2000);
    partitions.runFor(13_000);
    assertThat(partitions.measureRate("slow", 8000, 18_000)).isBetween(98.0, 101.0);
    assertThat(partitions.measureRate("a", 8000, 18_000)).isCloseTo(450, Offset.offset(15.0));
  }

  @Test
  @Tag("slow")
  void sharesCapEquallyAmongThousandTenants() {
    CapHarness partitions =
        startPartitions(
            6,
            createCap("5000/s", 5000),
            LimiterHarness.policyBuilder().limits(Limit.tokenBucket("100/s", 100)));
    IntStream.range(0, 1000)
        .forEach(i -> partitions.sendBurst("t" + i, i < 900 ? 0 : 1 + i % 5, 250));
    partitions.runFor(13_000);
    Map<String, Long> releaseCounts =
        partitions.getReleases().stream()
            .filter(release -> release.atMs() > 7500 && release.atMs() <= 17_500)
            .collect(Collectors.groupingBy(CapHarness.Release::tenant, Collectors.counting()));
    assertThat(releaseCounts.values())
        .hasSize(1000)
        .allMatch(releaseCount -> releaseCount >= 47 && releaseCount <= 53);
  }

  @Test
  void sharesCapByCostNotByEventCount() {
    CapHarness partitions =
        startPartitions(
            4, Downstream.cappedAt(Limit.tokenBucket("10000/s", 10_000).withCost(TestEvent.COST)));
    partitions.startSender("small", 1, 1000).cost = () -> 10;
    partitions.startSender("large", 1, 100).cost = () -> 200;
    partitions.startSender("other", 2, 100).cost = () -> 500;
    partitions.runFor(23_000);
    Stream.of("small", "large", "other")
        .forEach(tenant ->
            assertThat(partitions.measureRate(tenant, 8000, 28_000))
                .as(tenant)
                .isCloseTo(3333, createTenPercentOffset(3333)));
    partitions.assertCapBound();
  }

  @ParameterizedTest
  @CsvSource({
    "4,500,9800",
    "1,8000,9800",
    "32,8000,9500",
    "10,1000,8700",
    "4,2000,8700",
    "2,10000,7000"
  })
  void keepsUtilizationHighWithUnevenCostsNearBurst(
      int activePartitionCount, int maxCost, int minReleaseRate) {
    CapHarness partitions =
        startPartitions(
            32, Downstream.cappedAt(Limit.tokenBucket("10000/s", 10_000).withCost(TestEvent.COST)));
    Random random = new Random(2);
    IntStream.range(0, activePartitionCount)
        .forEach(
            i -> partitions.startSender("t" + i, i, 20).cost = () -> 1 + random.nextInt(maxCost));
    partitions.runFor(63_000);

    assertThat(partitions.measureRate("", 8000, 68_000)).isGreaterThan(minReleaseRate);
    partitions.assertCapBound();
  }

  @Test
  void releasesCostEqualToBurstAndDeadLettersLargerCost() {
    CapHarness partitions =
        startPartitions(
            4, Downstream.cappedAt(Limit.tokenBucket("100/s", 100).withCost(TestEvent.COST)));
    LimiterHarness harness = partitions.harnesses.get(2);
    Stream.of("101", "100", "abc", "1", "0")
        .forEach(cost -> harness.send("a", 0, harness.wallMs, cost, 8));
    partitions.startSender("b", 3, 40);
    partitions.runFor(6000);
    assertThat(harness.getReleasedIds()).containsExactly(1L, 3L, 4L);
    assertThat(harness.getDeadLetterReasons()).containsExactly("too-large", "bad-cost");
    partitions.assertCapBound();
  }

  @ParameterizedTest
  @CsvSource({"4,20", "32,20", "32,200"})
  void doesNotDelayTenantBelowFairShareDuringFloods(int partitionCount, int offeredRate) {
    CapHarness partitions = startPartitions(partitionCount, createCap("1000/s", 1000));
    partitions.startSender("colocated", 1, offeredRate);
    partitions.startSender("isolated", 2, offeredRate);
    partitions.runFor(2000);
    partitions.startSender("flood", 1, 5000);
    partitions.startSender("other", 3, 5000);
    partitions.runFor(15_000);
    assertThat(partitions.getDelays("colocated", 0))
        .hasSizeGreaterThan(16 * offeredRate)
        .allMatch(delayMs -> delayMs < 100);
    assertThat(partitions.getDelays("colocated", 9000)).containsOnly(EventSink.NOT_DELAYED);
    assertThat(partitions.getDelays("isolated", 0))
        .hasSizeGreaterThan(16 * offeredRate)
        .containsOnly(EventSink.NOT_DELAYED);
    assertThat(partitions.measureRate("", 10_000, 22_000)).isGreaterThan(970);
  }

  @Test
  void stopsReleasingWhileCoordinatorIsUnresponsive() {
    CapHarness partitions = startPartitions(4, createCap("1000/s", 1000));
    partitions.startSender("a", 1, 2000);
    partitions.startSender("b", 2, 2000);
    partitions.runFor(5000);
    partitions.frozenHarnesses.add(partitions.harnesses.get(0));
    partitions.runFor(10_000);
    assertThat(partitions.measureRate("a", 10_000, 11_000)).isLessThan(510);
    assertThat(partitions.measureRate("", 12_000, 20_000)).isZero();
    assertThat(partitions.harnesses.get(1).getTenantReport("a").heldBy()).isEqualTo(Hold.CAP);
    partitions.frozenHarnesses.clear();
    partitions.runFor(4000);
    assertThat(partitions.measureRate("", 22_000, 24_000)).isGreaterThan(900);
    partitions.assertCapBound();
  }

  @ParameterizedTest
  @CsvSource({"0,3600000", "0,-3600000", "1,3600000", "1,-3600000", "1,700"})
  void grantsFairShareDespiteClockSkew(int skewedPartition, long clockSkewMs) {
    CapHarness partitions = startPartitions(3, createCap("1000/s", 1000));
    partitions.harnesses.get(skewedPartition).wallMs += clockSkewMs;
    partitions.startSender("a", 1, 2000);
    partitions.startSender("b", 2, 2000);
    partitions.runFor(13_000);
    assertThat(partitions.measureRate("a", 8000, 18_000))
        .isCloseTo(500, createTenPercentOffset(500));
    assertThat(partitions.measureRate("", 8000, 18_000)).isBetween(950.0, 1020.0);
  }

  @ParameterizedTest
  @EnumSource(Excess.class)
  void doesNotTreatEventsHeldByCapAsExcess(Excess excess) {
    Policy.Builder policy =
        LimiterHarness.policyBuilder().excess(excess).waitInPlace(WaitInPlace.NONE);
    CapHarness partitions =
        startPartitions(2, createCap("20/s", 20), policy.limits(Limit.tokenBucket("100/s", 5)));
    LimiterHarness harness = partitions.harnesses.get(1);
    partitions.startSender("a", 1, 50);
    partitions.runFor(10_000);
    harness.changePolicy(policy.limits(Limit.tokenBucket("90/s", 5)));
    partitions.runFor(5000);
    partitions.stopSending();
    TenantReport report = harness.getTenantReport("a");
    partitions.runFor(30_000);
    assertThat(report.heldBy()).isEqualTo(Hold.CAP);
    assertThat((double) report.drainMs())
        .isCloseTo(report.waitingEvents() * 50.0, Offset.offset(1000.0));
    assertThat(harness.getReleasedIds()).hasSize(harness.history.sentEvents.size()).isSorted();
    assertThat(harness.countRetried()).isZero();
  }

  @Test
  void expiresEventsHeldByCap() {
    CapHarness partitions =
        startPartitions(
            2,
            createCap("1/min", 1),
            LimiterHarness.policyBuilder().maxAge(Duration.ofSeconds(2)).unlimited());
    partitions.sendBurst("a", 1, 3);
    partitions.runFor(2100);
    assertThat(partitions.harnesses.get(1).getDeadLetterReasons())
        .containsExactly("expired", "expired");
  }

  @ParameterizedTest
  @CsvSource({"3000,3000", "2,2"})
  void warmsUpFromOneThirdAfterStartAndAfterIdlePeriod(int rate, int burst) {
    CapHarness partitions =
        new CapHarness(4, createCap(rate + "/s", burst).warmUp(Duration.ofSeconds(30)));
    for (long startMs : new long[] {0, 100_000}) {
      partitions.sendBurst("a", 1, 35 * rate);
      partitions.runFor(100_000);
      assertThat(partitions.measureRate("", startMs + 1000, startMs + 7000))
          .isCloseTo(0.42 * rate, Offset.offset(0.05 * rate + 0.3));
      assertThat(partitions.measureRate("", startMs + 13_000, startMs + 19_000))
          .isCloseTo(0.67 * rate, Offset.offset(0.05 * rate + 0.2));
      assertThat(partitions.measureRate("", startMs + 32_000, startMs + 42_000))
          .isGreaterThan(0.94 * rate);
    }
  }

  @Test
  void warmsUpBelowCapAndStaysWarmAfterCoordinatorFailover() {
    CapHarness partitions =
        startPartitions(4, createCap("100/s", 100).warmUp(Duration.ofSeconds(10)));
    partitions.startSender("a", 1, 20);
    partitions.runFor(5000);
    assertThat(partitions.getDownstreamReport().state())
        .isEqualTo(DownstreamReport.State.WARMING_UP);
    partitions.runFor(6000);
    partitions.harnesses.get(0).crashAndRestart(0);
    partitions.runFor(1000);
    assertThat(partitions.getDownstreamReport().cap()).isEqualTo(100);
  }
}
