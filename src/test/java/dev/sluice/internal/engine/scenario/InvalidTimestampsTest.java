package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.Count;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Tests that invalid record timestamps do not change which events are excess while there is no
 * input lag.
 */
class InvalidTimestampsTest {
  private static final Limit LIMIT = Limit.leakyBucket("10/s").withCost(TestEvent.COST);

  enum TimestampFault {
    UNIX_SECONDS,
    MICROSECONDS,
    ZERO,
    CONSTANT,
    WHOLE_MINUTES,
    RUNNING_BACKWARDS;

    long toTimestamp(long wallMs) {
      return switch (this) {
        case UNIX_SECONDS -> wallMs / 1000;
        case MICROSECONDS -> wallMs * 1000;
        case ZERO -> 0;
        case CONSTANT -> LimiterHarness.START_MS;
        case WHOLE_MINUTES -> wallMs - wallMs % 60_000;
        case RUNNING_BACKWARDS -> 2 * LimiterHarness.START_MS - wallMs;
      };
    }
  }

  private static Policy.Builder createRejectingPolicy() {
    return policyBuilder().excess(Excess.REJECT).waitInPlace(WaitInPlace.of(Duration.ofSeconds(2)));
  }

  /** Sends one burst per second for 20 s, spread over two partitions. */
  private static void sendBursts(
      LimiterHarness harness, TimestampFault fault, int eventsPerSecond) {
    for (int second = 0; second < 20; second++) {
      for (int i = 0; i < eventsPerSecond; i++) {
        harness.send("a", i % 2, fault.toTimestamp(harness.wallMs), "1", 8);
      }
      harness.runFor(1000, 10);
    }
    harness.runFor(5000, 10);
  }

  @ParameterizedTest
  @EnumSource
  void releasesAllEventsOfCompliantTenant(TimestampFault fault) {
    LimiterHarness harness = LimiterHarness.of(createRejectingPolicy().limits(LIMIT));

    sendBursts(harness, fault, 5);

    assertThat(harness.history.releases).hasSize(100);
  }

  @ParameterizedTest
  @EnumSource
  void releasesAllEventsOfCompliantTenantAfterPause(TimestampFault fault) {
    LimiterHarness harness = LimiterHarness.of(createRejectingPolicy().limits(LIMIT));
    harness.sendBack("a", 1, 8000);

    sendBursts(harness, fault, 5);

    assertThat(harness.history.releases).hasSize(101);
  }

  /** The last burst arrives at 19 s, and its last admitted event is released at 21 s. */
  @ParameterizedTest
  @EnumSource
  void rejectsExcessOfFloodingTenant(TimestampFault fault) {
    LimiterHarness harness = LimiterHarness.of(createRejectingPolicy().limits(LIMIT));

    sendBursts(harness, fault, 100);

    assertThat(harness.history.releases).hasSize(211);
    assertThat(harness.getDeadLetterReasons()).hasSize(1789).containsOnly("over-limit");
    assertThat(harness.throttleDetails.values())
        .allMatch(details -> details.retryAfterMs() <= 2100);
  }

  @ParameterizedTest
  @EnumSource
  void shadowModeCountsNoRejectionsForCompliantTenant(TimestampFault fault) {
    LimiterHarness harness = LimiterHarness.of(createRejectingPolicy().shadow().limits(LIMIT));

    sendBursts(harness, fault, 5);

    assertThat(harness.limiter.getCounts().total(Count.WOULD_DEAD_LETTER)).isZero();
    assertThat(harness.limiter.getCounts().total(Count.WOULD_WAIT)).isEqualTo(80);
  }
}
