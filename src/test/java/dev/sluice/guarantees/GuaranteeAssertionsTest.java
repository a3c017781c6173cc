package dev.sluice.guarantees;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.guarantees.EventHistory.ReleasedEvent;
import dev.sluice.guarantees.EventHistory.SentEvent;
import dev.sluice.limit.Limit;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Verifies that each assertion fails on a violation, and when it has nothing to check. */
class GuaranteeAssertionsTest {
  /** Creates a history in which tenant "a" sent one event at time 0 for each release time. */
  private static EventHistory createHistory(long... releaseTimesMs) {
    EventHistory history = new EventHistory();
    for (int id = 0; id < releaseTimesMs.length; id++) {
      history.addSentEvent(new SentEvent(id, "a", 0, 1, 0, "x"));
      history.releases.add(
          new ReleasedEvent(
              id, 0, releaseTimesMs[id], releaseTimesMs[id] == 0 ? -1 : releaseTimesMs[id], "x"));
    }
    return history;
  }

  @Test
  void exactlyOnceDetectsLostDuplicatedAndModifiedEvents() {
    EventHistory withLoss = createHistory(0, 0);
    withLoss.releases.remove(1);
    EventHistory withDuplicate = createHistory(0, 0);
    withDuplicate.deadLetters.add(new EventHistory.DeadLetter(1, "expired", "x"));
    EventHistory withModifiedContent = createHistory(0);
    withModifiedContent.releases.set(0, new ReleasedEvent(0, 0, 0, -1, "y"));

    assertThatThrownBy(() -> GuaranteeAssertions.assertExactlyOnce(withLoss))
        .hasMessageContaining("1 events are missing");
    assertThatThrownBy(() -> GuaranteeAssertions.assertExactlyOnce(withDuplicate))
        .hasMessageContaining("delivered twice");
    assertThatThrownBy(() -> GuaranteeAssertions.assertExactlyOnce(withModifiedContent))
        .hasMessageContaining("changed to y");
  }

  @Test
  void orderDetectsReorderingAndPartitionChange() {
    EventHistory withReordering = createHistory(0, 0);
    Collections.reverse(withReordering.releases);
    EventHistory withPartitionChange = createHistory(0, 0);
    withPartitionChange.releases.set(1, new ReleasedEvent(1, 1, 0, -1, "x"));

    assertThatThrownBy(() -> GuaranteeAssertions.assertOrder(withReordering))
        .hasMessageContaining("was released after");
    assertThatThrownBy(() -> GuaranteeAssertions.assertOrder(withPartitionChange))
        .hasMessageContaining("to another partition");
  }

  @Test
  void orderFailsWithoutTwoReleasesToCompare() {
    EventHistory withTwoTenants = createHistory(0, 0);
    GuaranteeAssertions.assertOrder(withTwoTenants);
    withTwoTenants.addSentEvent(new SentEvent(1, "b", 0, 1, 0, "x"));

    for (EventHistory history : List.of(createHistory(), createHistory(0), withTwoTenants)) {
      assertThatThrownBy(() -> GuaranteeAssertions.assertOrder(history))
          .hasMessageStartingWith("Order: nothing to check");
    }
  }

  @Test
  void rateBoundFailsForTenantWithoutReleases() {
    for (Limit limit : List.of(Limit.tokenBucket("1/s", 2), Limit.fixedWindow("2/s"))) {
      assertThatThrownBy(
              () -> GuaranteeAssertions.assertRateBound(createHistory(0, 0), "mistyped", limit))
          .hasMessageStartingWith("Rate: nothing to check");
    }
  }

  @Test
  void isolationFailsForUnknownTenantOrOnlyExemptEvents() {
    EventHistory history = createHistory(0, 0);

    assertThatThrownBy(
            () -> GuaranteeAssertions.assertIsolation(history, "mistyped", 100, _ -> false))
        .hasMessageContaining("0 sent events");
    assertThatThrownBy(() -> GuaranteeAssertions.assertIsolation(history, "a", 100, _ -> true))
        .hasMessageStartingWith("Isolation: nothing to check");
  }

  @Test
  void progressFailsWithoutBacklog() {
    Limit limit = Limit.tokenBucket("10/s", 10);

    for (EventHistory history : List.of(createHistory(), createHistory(0, 0, 0))) {
      assertThat(GuaranteeAssertions.assertProgressIfBacklogged(history, history.releases, limit))
          .isZero();
      assertThatThrownBy(() -> GuaranteeAssertions.assertProgress(history, history.releases, limit))
          .hasMessageStartingWith("Progress: nothing to check");
    }
  }

  @Test
  void rateBoundDetectsOneExcessEvent() {
    assertBoundIsBetween(
        Limit.tokenBucket("1/s", 2), createHistory(0, 0, 950), createHistory(0, 0, 949));
    assertBoundIsBetween(Limit.leakyBucket("1/s"), createHistory(0, 950), createHistory(0, 949));
    assertBoundIsBetween(Limit.fixedWindow("1/s"), createHistory(999, 1000), createHistory(0, 999));
    assertBoundIsBetween(
        Limit.slidingLog("1/s"), createHistory(500, 1500), createHistory(500, 1499));
  }

  private static void assertBoundIsBetween(
      Limit limit, EventHistory withinBound, EventHistory aboveBound) {
    GuaranteeAssertions.assertRateBound(withinBound, "a", limit);
    assertThatThrownBy(() -> GuaranteeAssertions.assertRateBound(aboveBound, "a", limit))
        .hasMessageStartingWith("Rate")
        .hasMessageNotContaining("nothing to check");
  }

  @Test
  void isolationDetectsDelayedEvent() {
    assertThatThrownBy(
            () -> GuaranteeAssertions.assertIsolation(createHistory(0, 5), "a", 100, _ -> false))
        .hasMessageContaining("was delayed");
  }

  @Test
  void progressDetectsDrainAtNinetySevenPercentOfRate() {
    Limit limit = Limit.leakyBucket("10/s");
    EventHistory fullRateDrain =
        createHistory(LongStream.range(0, 1000).map(i -> i * 100).toArray());
    EventHistory slowDrain = createHistory(LongStream.range(0, 1000).map(i -> i * 103).toArray());

    assertThat(GuaranteeAssertions.assertProgress(fullRateDrain, fullRateDrain.releases, limit))
        .isEqualTo(99_900);
    assertThatThrownBy(
            () -> GuaranteeAssertions.assertProgress(slowDrain, slowDrain.releases, limit))
        .hasMessageContaining("released a cost of only");
  }
}
