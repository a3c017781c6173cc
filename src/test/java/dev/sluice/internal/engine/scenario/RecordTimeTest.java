package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static dev.sluice.internal.engine.TestLimits.createLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests that {@code reject} and {@code drop} classify excess by record timestamps, so that a
 * catch-up after an outage discards no event of a compliant tenant.
 */
class RecordTimeTest {
  private static final long OUTAGE_MS = 15_000;

  private static LimiterHarness createDroppingHarness(Limit limit) {
    return LimiterHarness.of(policyBuilder().excess(Excess.DROP).limits(limit));
  }

  /**
   * Sends {@code eventCount} events with timestamps spread evenly over {@code spanMs}, grouped by
   * partition as in a consumer fetch.
   */
  private static void sendFetchedBatch(
      LimiterHarness harness, int partitionCount, long fromMs, long spanMs, int eventCount) {
    for (int partition = 0; partition < partitionCount; partition++) {
      harness.send("neighbour", partition, harness.wallMs + 60_000, "1", 8);
      for (int eventIndex = partition; eventIndex < eventCount; eventIndex += partitionCount) {
        harness.send("a", partition, fromMs + eventIndex * spanMs / eventCount, "1", 8);
      }
    }
  }

  private static void sendInRealTime(
      LimiterHarness harness, int partitionCount, int eventsPerSecond, int seconds) {
    for (int batch = 0; batch < seconds * 5; batch++) {
      harness.runFor(200, 5);
      sendFetchedBatch(harness, partitionCount, harness.wallMs - 200, 200, eventsPerSecond / 5);
    }
    harness.runFor(5);
  }

  static Stream<Arguments> createAlgorithmAndPartitionCounts() {
    return Stream.of(Algorithm.values())
        .flatMap(algorithm ->
            Stream.of(1, 4).map(partitionCount -> Arguments.of(algorithm, partitionCount)));
  }

  @ParameterizedTest
  @MethodSource("createAlgorithmAndPartitionCounts")
  void dropsNothingOfCompliantTenantDuringOrAfterCatchUp(Algorithm algorithm, int partitionCount) {
    for (int eventsPerSecond : new int[] {50, 100}) {
      LimiterHarness harness = createDroppingHarness(createLimit(algorithm, "100/s"));
      harness.crashAndRestart(OUTAGE_MS);
      sendFetchedBatch(
          harness, partitionCount, LimiterHarness.START_MS, OUTAGE_MS, 15 * eventsPerSecond);
      sendInRealTime(harness, partitionCount, eventsPerSecond, 20);
      harness.runFor(20_000, 10);

      assertThat(harness.history.getReleases("a")).hasSize(35 * eventsPerSecond);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, Long.MAX_VALUE})
  void oneInvalidTimestampDropsNoEvents(long timestampMs) {
    LimiterHarness harness = createDroppingHarness(Limit.tokenBucket("100/s", 100));
    harness.crashAndRestart(OUTAGE_MS);
    for (int eventIndex = 0; eventIndex < 750; eventIndex++) {
      harness.send(
          "a",
          0,
          eventIndex == 3 ? timestampMs : LimiterHarness.START_MS + eventIndex * 20L,
          "1",
          8);
    }
    harness.runFor(10_000, 10);

    assertThat(harness.history.releases).hasSize(750);
  }

  @Test
  void dropsExcessOfFloodDuringCatchUp() {
    LimiterHarness harness = createDroppingHarness(Limit.tokenBucket("100/s", 100));
    harness.crashAndRestart(OUTAGE_MS);
    sendFetchedBatch(harness, 1, LimiterHarness.START_MS, OUTAGE_MS, 15_000);
    harness.runFor(30_000, 10);

    assertThat(harness.history.getReleases("a").size()).isBetween(1599, 1600);
  }

  @Test
  void multiPartitionFloodQueuesAtMostOutageAllowance() {
    LimiterHarness harness = createDroppingHarness(Limit.tokenBucket("100/s", 100));
    harness.crashAndRestart(OUTAGE_MS);
    sendFetchedBatch(harness, 4, LimiterHarness.START_MS, OUTAGE_MS, 15_000);
    sendInRealTime(harness, 4, 1000, 60);

    assertThat(harness.limiter.getStats().waitingEvents()).isBetween(1400L, 1600L);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void oneVeryOldTimestampDoesNotAdmitFlood(int partitionCount) {
    LimiterHarness harness = createDroppingHarness(Limit.tokenBucket("10/s", 10));
    harness.offer("a", 10);
    harness.send("a", 7, 1, "1", 8);
    sendInRealTime(harness, partitionCount, 1000, 60);

    assertThat(harness.limiter.getStats().waitingEvents()).isLessThan(10);
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "1, 10"})
  void veryOldTimestampsAdmitNothingInSamePartitionAndOneBurstInAnother(
      int partition, int expectedWaitingCount) {
    LimiterHarness harness = createDroppingHarness(Limit.tokenBucket("10/s", 10));
    harness.offer("a", 10);
    for (int i = 0; i < 100; i++) {
      harness.send("a", partition, i, "1", 8);
    }
    harness.runFor(1);

    assertThat(harness.limiter.getStats().waitingEvents()).isEqualTo(expectedWaitingCount);
  }

  @Test
  void raisedLimitFreesWaitInPlaceCapacity() {
    Policy.Builder policy =
        policyBuilder().excess(Excess.DROP).waitInPlace(WaitInPlace.ofEvents(500));
    LimiterHarness harness = LimiterHarness.of(policy.limits(Limit.leakyBucket("1/min")));
    harness.offer("a", 501);
    harness.changePolicy(policy.limits(Limit.leakyBucket("10/s")));
    for (int second = 0; second < 60; second++) {
      harness.runFor(1000, 10);
      harness.offer("a", 1);
    }

    assertThat(harness.limiter.getStats().dropped()).isZero();
  }
}
