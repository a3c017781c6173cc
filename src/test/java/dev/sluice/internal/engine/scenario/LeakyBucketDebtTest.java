package dev.sluice.internal.engine.scenario;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.limit.Limit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests the maximum cost that a leaky bucket accepts: its rate times the longer of one day and its
 * period.
 */
class LeakyBucketDebtTest {
  @ParameterizedTest
  @CsvSource({"1000/s, 86400000", "0.5/s, 43200", "70/7d, 70", "0.001/d, 1"})
  void deadLettersCostAboveMaxDebtWithoutCharging(String rate, long maxCost) {
    LimiterHarness harness = LimiterHarness.of(Limit.leakyBucket(rate).withCost(TestEvent.COST));

    harness.offer("a", "1000000000000000", Long.toString(maxCost + 1), Long.toString(maxCost));

    assertThat(harness.getDeadLetterReasons()).containsExactly("too-large", "too-large");
    assertThat(harness.getReleasedIds()).containsExactly(2L);
  }

  @Test
  void loweringRateDoesNotDeadLetterWaitingEvent() {
    LimiterHarness harness =
        LimiterHarness.of(Limit.leakyBucket("1000/s").withCost(TestEvent.COST));
    harness.offer("a", "100", "500000");
    harness.changePolicy(Limit.leakyBucket("1/s").withCost(TestEvent.COST));

    harness.runFor(101_000, 100);

    assertThat(harness.getReleasedIds()).containsExactly(0L, 1L);
  }
}
