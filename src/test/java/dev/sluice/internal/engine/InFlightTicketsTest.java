package dev.sluice.internal.engine;

import static dev.sluice.internal.engine.LimiterHarness.START_MS;
import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import dev.sluice.report.Hold;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Tests the events that a released version left on the retry topic. In the frozen sample, tenant
 * {@code waiting} has events 3 to 5 in the store, and event 7 in flight with ticket 2.
 */
class InFlightTicketsTest {
  private static final Limit LIMIT = Limit.tokenBucket("1/s", 1);
  private static final long QUEUE_ID = START_MS * 1000;

  private LimiterHarness harness;
  private LimiterHarness.RetryRecord inFlightRecord;

  private void openSample(Policy policy) throws IOException {
    harness = LimiterHarness.of(policy);
    harness.maxPageableHeapBytes = 0;
    inFlightRecord =
        new LimiterHarness.RetryRecord(
            StoredSample.load(StoredSample.getPath("1"), harness),
            new RetryTicket(QUEUE_ID, 2, START_MS + 1500),
            0);
    harness.crashAndRestart(1500);
  }

  @Test
  void newEventNeverOvertakesEventOnRetryTopic() throws IOException {
    openSample(policyBuilder().limits(LIMIT));
    harness.retryTopic.add(inFlightRecord);
    harness.retryTopicStalled = true;
    harness.offer("waiting", 1);
    harness.runFor(60_000, 10);
    assertThat(harness.getReleasedIds()).containsExactly(3L, 4L, 5L);
    assertThat(harness.getTenantReport("waiting").heldBy()).isEqualTo(Hold.RETRY_TOPIC);

    harness.crashAndRestart(0);
    harness.retryTopicStalled = false;
    harness.runFor(3000);
    assertThat(harness.getReleasedIds()).containsExactly(3L, 4L, 5L, 7L, 0L);
    assertThat(harness.reportedLostCount).isZero();
  }

  @Test
  void ignoresDuplicateRecords() throws IOException {
    openSample(policyBuilder().limits(LIMIT));
    harness.retryTopic.addAll(List.of(inFlightRecord, inFlightRecord));
    harness.runFor(10_000, 10);
    harness.retryTopic.add(inFlightRecord);
    harness.runFor(10_000, 10);

    assertThat(harness.getReleasedIds()).containsExactly(3L, 4L, 5L, 7L);
    assertThat(harness.limiter.getStats().ignored()).isEqualTo(2);
  }

  @Test
  void deadLettersEventThatExpiredInFlight() throws IOException {
    openSample(policyBuilder().maxAge(Duration.ofSeconds(10)).limits(LIMIT));
    harness.retryTopic.add(inFlightRecord);
    harness.retryTopicStalled = true;
    harness.offer("other", 1);
    harness.runFor(11_000, 10);
    harness.offer("waiting", 1);
    harness.retryTopicStalled = false;
    harness.runFor(100);

    assertThat(harness.history.deadLetters)
        .extracting(EventHistory.DeadLetter::id)
        .containsExactly(7L);
    assertThat(harness.getDeadLetterReasons()).containsExactly("expired");
    assertThat(harness.getReleasedIds()).endsWith(5L, 1L);
  }

  @Test
  void reportsDeletedRecordAndReleasesLaterEvents() throws IOException {
    openSample(policyBuilder().limits(LIMIT));
    harness.offer("waiting", 1);
    harness.runFor(10_000, 10);

    assertThat(harness.reportedLostCount).isEqualTo(1);
    assertThat(harness.getReleasedIds()).containsExactly(3L, 4L, 5L, 0L);
    assertThat(harness.limiter.getStats().waitingBytes()).isZero();
  }

  @Test
  void lostRecordPausesTenant() throws IOException {
    openSample(policyBuilder().pauseOnDeadLetter().limits(LIMIT));
    harness.runFor(11_000, 10);

    assertThat(harness.offer("waiting", 1)).isZero();
    assertThat(harness.getTenantReport("waiting").pausedAfter()).isEqualTo("lost");
  }

  /** The sample of version 2 has tickets 0 to 2 in flight. */
  @Test
  void detectsLossFromGapInTickets() throws IOException {
    harness = LimiterHarness.of(LIMIT);
    TestEvent lastEvent = StoredSample.load(StoredSample.getPath("2"), harness);
    harness.retryTopic.add(
        new LimiterHarness.RetryRecord(lastEvent, new RetryTicket(QUEUE_ID, 2, START_MS + 1), 0));
    harness.crashAndRestart(0);
    harness.pollRecords();
    harness.commit();

    assertThat(harness.reportedLostCount).isEqualTo(2);
    assertThat(harness.limiter.getStats().waitingEvents()).isEqualTo(1);
  }
}
