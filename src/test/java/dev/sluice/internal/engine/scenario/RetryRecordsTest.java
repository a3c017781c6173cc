package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Tests when the retry records of excess events are written, and that each is written once. */
class RetryRecordsTest {
  /** Every event after the first is excess, and waits for a second longer than the one before. */
  private final LimiterHarness harness =
      LimiterHarness.of(
          policyBuilder().waitInPlace(WaitInPlace.NONE).limits(Limit.tokenBucket("1/s", 1)));

  private void assertRetriedInOrder(long eventCount) {
    assertThat(harness.retriedIds).isEqualTo(LongStream.range(1, eventCount).boxed().toList());
  }

  @Test
  void writesRecordsOnArrivalWhileInputIsCaughtUp() {
    harness.offer("a", 100);
    assertRetriedInOrder(100);
  }

  @Test
  void defersRecordsUntilInputIsCaughtUp() {
    harness.inputLagging = true;
    harness.offer("a", 5000);
    harness.runFor(900);
    assertThat(harness.retriedIds).isEmpty();

    harness.inputLagging = false;
    harness.runFor(60);
    assertRetriedInOrder(5000);
  }

  @Test
  void writesRecordsAfterTenSecondsOfLag() {
    harness.inputLagging = true;
    harness.offer("a", 100);
    harness.runFor(9900);
    assertRetriedInOrder(10);

    harness.runFor(200);
    assertRetriedInOrder(100);
  }

  @Test
  void deferredRecordDescribesPolicyAtArrival() {
    harness.inputLagging = true;
    harness.offer("a", 4);
    harness.changePolicy(Policy.named("other").limits(Limit.leakyBucket("1/h")));
    harness.inputLagging = false;
    harness.runFor(100);

    assertThat(harness.excessDetails.get(3L))
        .isEqualTo(new ExcessDetails(3000, "token-bucket 1/s;default"));
  }

  @Test
  void newOwnerContinuesAfterLastCommittedRecord() {
    harness.inputLagging = true;
    harness.offer("a", 20_000);
    harness.inputLagging = false;
    harness.runStep(60);
    harness.commit();
    assertThat(harness.retriedIds).hasSizeBetween(1, 10_000);
    harness.runStep(1);
    harness.limiter.flush();
    harness.crashAndRestart(0);
    harness.runFor(1000);

    assertRetriedInOrder(20_000);
  }

  @Test
  void purgedEventsGetTheirRecords() {
    harness.inputLagging = true;
    harness.offer("a", 100);
    harness.issueCommand(Controls.Action.PURGE, "a");
    harness.runFor(500);

    assertThat(harness.getDeadLetterReasons()).hasSize(99);
    assertRetriedInOrder(100);
  }

  @Test
  void pagedBacklogGetsItsRecords() {
    harness.changePolicy(
        policyBuilder().waitInPlace(WaitInPlace.NONE).limits(Limit.tokenBucket("1/h", 1)));
    harness.maxPageableHeapBytes = 0;
    harness.inputLagging = true;
    harness.offer("a", 5000);
    harness.runFor(1000);

    assertRetriedInOrder(5000);
    assertThat(harness.limiter.getBacklogHeapBytes()).isZero();
  }

  @Test
  void releasesBacklogWhileRetryTopicIsNotRead() {
    harness.retryTopicStalled = true;
    harness.offer("a", 10);
    harness.runFor(9000);

    assertThat(harness.getReleaseTimes()).hasSize(10).endsWith(9000L);
  }
}
