package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static dev.sluice.internal.engine.TestLimits.createLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests in-place queueing, the retry topic, and the bounds on backlog size and age. */
class BacklogTest {
  private static final Limit TEN_PER_SECOND = Limit.tokenBucket("10/s", 10);

  private static void sendAtConstantRate(LimiterHarness harness, int eventsPerSecond, int seconds) {
    for (int tick = 0; tick < seconds * 100; tick++) {
      for (int i = 0; i < eventsPerSecond / 100; i++) {
        harness.send("a", 0, harness.wallMs, "1", 8);
      }
      harness.runStep(10);
    }
  }

  @Test
  void queuesShortWaitsInPlaceAndChargesExcessOnce() {
    LimiterHarness harness = LimiterHarness.of(TEN_PER_SECOND);
    harness.offer("a", 50);
    harness.runFor(4000);

    assertThat(harness.countRetried()).isEqualTo(30);
    assertThat(harness.excessDetails.get(20L).retryAfterMs()).isEqualTo(1100);
    assertThat(harness.getReleasedIds()).hasSize(50).isSorted();
    assertThat(harness.getReleaseTimes().get(49)).isEqualTo(4000);
  }

  @ParameterizedTest
  @EnumSource
  void waitInPlaceCountQueuesExactlyThatManyEvents(Algorithm algorithm) {
    Limit limit = createLimit(algorithm, "10/min");
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder()
                .excess(Excess.REJECT)
                .waitInPlace(WaitInPlace.ofEvents(5))
                .limits(limit));
    int passedCount = harness.offer("a", 30);
    assertThat(harness.getDeadLetterReasons()).hasSize(30 - passedCount - 5);

    harness.crashAndRestart(0);
    int releasedCount = harness.runFor(30_000, 10);
    harness.offer("a", 30);
    assertThat(harness.limiter.getStats().waitingEvents())
        .as("waiting events after %d releases", releasedCount)
        .isEqualTo(5);
  }

  @Test
  void countsDroppedEventsOnceAcrossCrash() {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().excess(Excess.DROP).limits(Limit.tokenBucket("10/h", 10)));
    harness.offer("a", 15);
    harness.send("a", 0, harness.wallMs, "1", 8);
    harness.pollRecords();
    harness.crashAndRestart(0);
    harness.runFor(100);

    assertThat(harness.limiter.getStats().dropped()).isEqualTo(6);
  }

  @ParameterizedTest
  @CsvSource({"LEAKY_BUCKET, 10000/s, 1000, 20000, 8000", "TOKEN_BUCKET, 1000/s, 0, 5000, 200"})
  void stopsUsingRetryTopicAfterSpikeDrains(
      Algorithm algorithm, String rate, long waitMs, int spikeSize, int eventsPerSecond) {
    WaitInPlace waitInPlace = WaitInPlace.of(Duration.ofMillis(waitMs));
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().waitInPlace(waitInPlace).limits(createLimit(algorithm, rate)));
    harness.offer("a", spikeSize);
    sendAtConstantRate(harness, eventsPerSecond, 12);
    long retriedCount = harness.countRetried();
    sendAtConstantRate(harness, eventsPerSecond, 5);

    assertThat(retriedCount).isPositive();
    assertThat(harness.countRetried()).isEqualTo(retriedCount);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void stopsUsingRetryTopicAfterSpikeExpiresOrLimitIsRaised(boolean isLimitRaised) {
    LimiterHarness harness =
        LimiterHarness.of(
            policyBuilder().maxAge(Duration.ofSeconds(3)).limits(Limit.tokenBucket("200/s", 200)));
    harness.offer("a", 50_000);
    if (isLimitRaised) {
      harness.changePolicy(Limit.tokenBucket("20000/s", 200));
    }
    sendAtConstantRate(harness, 100, 8);
    long retriedCount = harness.countRetried();
    sendAtConstantRate(harness, 100, 3);

    assertThat(harness.countRetried()).isEqualTo(retriedCount);
  }

  static Stream<MaxBacklog> createFortyEventBounds() {
    return Stream.of(MaxBacklog.ofEvents(40), MaxBacklog.ofBytes(40 * 9));
  }

  @ParameterizedTest
  @MethodSource("createFortyEventBounds")
  void fullBacklogDeadLettersOverflowAndKeepsRateBound(MaxBacklog maxBacklog) {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().maxBacklog(maxBacklog).limits(TEN_PER_SECOND));

    assertThat(harness.offer("a", 100)).isEqualTo(10);
    assertThat(harness.getDeadLetterReasons()).hasSize(50).containsOnly("backlog-full");
    assertThat(harness.runFor(10_000)).isEqualTo(40);
    GuaranteeAssertions.assertRateBound(harness.history, "a", TEN_PER_SECOND);
  }

  @Test
  void nearlyFullDiskRejectsOnlyForLargestBacklogs() {
    LimiterHarness harness = LimiterHarness.of(Limit.tokenBucket("1/h", 1));
    for (int i = 0; i < 30; i++) {
      harness.send("large", 0, harness.wallMs, "1", 100_000);
    }
    harness.offer("small", 100);
    harness.diskNearlyFull = true;
    harness.offer("small", 1);
    assertThat(harness.getDeadLetterReasons()).isEmpty();

    harness.offer("large", 1);
    assertThat(harness.getDeadLetterReasons()).containsExactly("backlog-full");
  }

  @Test
  void largeBacklogDoesNotDelayOtherTenants() {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(
                Policy.named("flood")
                    .tenants("flood")
                    .waitInPlace(WaitInPlace.UNLIMITED)
                    .limits(Limit.tokenBucket("1/h", 1)),
                policyBuilder().limits(Limit.leakyBucket("100/s"))),
            1000);
    harness.offer("flood", 100_000);
    harness.offer("paced", 5);
    harness.policies =
        Policies.of(
            Policy.named("flood").tenants("flood").unlimited(), harness.policies.all().get(1));
    harness.runFor(50, 10);

    assertThat(harness.history.getReleases("flood").size()).isBetween(10_000, 60_000);
    assertThat(harness.history.getReleases("paced"))
        .extracting(EventHistory.ReleasedEvent::delayedMs)
        .containsExactly(-1L, 10L, 20L, 30L, 40L);
  }
}
