package dev.sluice.guarantees;

import dev.sluice.guarantees.EventHistory.ReleasedEvent;
import dev.sluice.guarantees.EventHistory.SentEvent;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/**
 * Asserts each of Sluice's five guarantees over an {@link EventHistory}. The bounds are computed
 * from their definitions, and share no code with the limiter. A failure message starts with the
 * guarantee's name. The order, rate, isolation and progress assertions also fail if they have
 * nothing to check, so that a mistyped tenant cannot pass.
 */
public final class GuaranteeAssertions {
  private static final double SLACK_MS = 50;
  private static final double ROUNDING_TOLERANCE = 1e-6;

  private GuaranteeAssertions() {}

  /**
   * Asserts that each sent event is released or dead-lettered exactly once and unmodified, except
   * for exactly {@link EventHistory#discardedCount} events.
   */
  public static void assertExactlyOnce(EventHistory history) {
    Set<Long> completedIds = new HashSet<>();
    BiConsumer<Long, String> recordCompletion =
        (id, content) -> {
          SentEvent sentEvent = history.sentEvents.get(id);
          require(sentEvent != null, "Once: event %d was never sent", id);
          require(completedIds.add(id), "Once: event %d was delivered twice", id);
          require(
              sentEvent.content().equals(content),
              "Once: the content of %s changed to %s",
              sentEvent,
              content);
        };
    history.releases.forEach(release -> recordCompletion.accept(release.id(), release.content()));
    history.deadLetters.forEach(
        deadLetter -> recordCompletion.accept(deadLetter.id(), deadLetter.content()));
    int missingCount = history.sentEvents.size() - completedIds.size();
    require(
        missingCount == history.discardedCount,
        "Once: %d events are missing, and %d were counted as discarded",
        missingCount,
        history.discardedCount);
  }

  /**
   * Asserts that a tenant's events from one input partition reach one output partition, in the
   * order of sending. Fails if no two releases share a tenant and an input partition.
   */
  public static void assertOrder(EventHistory history) {
    Map<String, ReleasedEvent> lastReleaseByQueue = new HashMap<>();
    for (ReleasedEvent release : history.releases) {
      SentEvent sentEvent = history.getSentEvent(release);
      ReleasedEvent previous =
          lastReleaseByQueue.put(sentEvent.partition() + "/" + sentEvent.tenant(), release);
      require(
          previous == null
              || (previous.id() <= release.id() && previous.partition() == release.partition()),
          "Order: %s of tenant %s was released after, or to another partition than, %s",
          release,
          sentEvent.tenant(),
          previous);
    }
    require(
        history.releases.size() > lastReleaseByQueue.size(),
        "Order: nothing to check: no two of the %d releases share a tenant and an input partition",
        history.releases.size());
  }

  /**
   * Asserts that {@code tenant} has releases, and that they respect {@code limit} in every
   * interval.
   */
  public static void assertRateBound(EventHistory history, String tenant, Limit limit) {
    assertRateBound(history, history.getReleases(tenant), limit);
  }

  /** Asserts that {@code releases}, sorted by time, are not empty and respect {@code limit}. */
  public static void assertRateBound(
      EventHistory history, List<ReleasedEvent> releases, Limit limit) {
    long[] timestampsMs = releases.stream().mapToLong(ReleasedEvent::releasedAtMs).toArray();
    long[] costs =
        releases.stream().mapToLong(release -> getCost(history, release, limit)).toArray();
    assertRateBound(timestampsMs, costs, limit);
  }

  /**
   * Asserts that the releases at the ascending {@code timestampsMs}, with the given {@code costs},
   * are not empty and respect {@code limit}.
   */
  public static void assertRateBound(long[] timestampsMs, long[] costs, Limit limit) {
    require(timestampsMs.length > 0, "Rate: nothing to check: there are no releases for %s", limit);
    switch (limit.algorithm()) {
      case TOKEN_BUCKET, LEAKY_BUCKET -> assertBucketBound(timestampsMs, costs, limit);
      case FIXED_WINDOW, SLIDING_WINDOW, SLIDING_LOG ->
          assertWindowBound(timestampsMs, costs, limit);
    }
  }

  private static void assertBucketBound(long[] timestampsMs, long[] costs, Limit limit) {
    double ratePerMs = getRatePerMs(limit);
    boolean isLeakyBucket = limit.algorithm() == Algorithm.LEAKY_BUCKET;
    // The maximum of (released cost - rate × length) over all intervals that end at release i.
    double excessCost = 0;
    for (int i = 0; i < timestampsMs.length; i++) {
      long elapsedMs = i == 0 ? 0 : timestampsMs[i] - timestampsMs[i - 1];
      excessCost = Math.max(0, excessCost - ratePerMs * elapsedMs) + costs[i];
      double maxExcessCost = (isLeakyBucket ? costs[i] : limit.burst()) + ratePerMs * SLACK_MS;
      require(
          costs[i] == 0 || excessCost <= maxExcessCost + ROUNDING_TOLERANCE,
          "Rate: releases exceed the rate of %s by a cost of %.1f at %d ms; the maximum is %.1f",
          limit,
          excessCost,
          timestampsMs[i],
          maxExcessCost);
    }
  }

  private static void assertWindowBound(long[] timestampsMs, long[] costs, Limit limit) {
    long periodMs = limit.rate().periodMs();
    boolean isFixedWindow = limit.algorithm() == Algorithm.FIXED_WINDOW;
    long windowCost = 0;
    int startIndex = 0;
    for (int i = 0; i < timestampsMs.length; i++) {
      windowCost += costs[i];
      long windowStartMs =
          isFixedWindow ? timestampsMs[i] / periodMs * periodMs : timestampsMs[i] - periodMs + 1;
      while (timestampsMs[startIndex] < windowStartMs) {
        windowCost -= costs[startIndex++];
      }
      require(
          windowCost <= limit.rate().amount().longValueExact(),
          "Rate: %s released a cost of %d in the window that ends at %d ms",
          limit,
          windowCost,
          timestampsMs[i]);
    }
  }

  /**
   * Asserts that every event of a compliant {@code tenant} is released without queueing, at most
   * {@code maxLatencyMs} after it was sent.
   *
   * @param isExempt selects the events that were sent during an outage or a rebalance. They must be
   *     released, but may be late
   */
  public static void assertIsolation(
      EventHistory history, String tenant, long maxLatencyMs, Predicate<SentEvent> isExempt) {
    List<ReleasedEvent> releases = history.getReleases(tenant);
    long sentCount =
        history.sentEvents.values().stream().filter(event -> event.tenant().equals(tenant)).count();
    require(
        sentCount > 0 && releases.size() == sentCount,
        "Isolation: tenant %s has %d releases for %d sent events",
        tenant,
        releases.size(),
        sentCount);
    long checkedCount = 0;
    for (ReleasedEvent release : releases) {
      SentEvent event = history.getSentEvent(release);
      if (!isExempt.test(event)) {
        checkedCount++;
        require(
            release.delayedMs() < 0 && release.releasedAtMs() - event.sentAtMs() <= maxLatencyMs,
            "Isolation: %s was delayed: %s",
            event,
            release);
      }
    }
    require(
        checkedCount > 0,
        "Isolation: nothing to check: every event of tenant %s is exempt",
        tenant);
  }

  /**
   * Asserts that a tenant had a backlog, and that the backlog drained at 98% or more of the rate of
   * {@code limit}, the tenant's only limit.
   *
   * @param releases consecutive releases of the tenant, sorted by time, with no outage between them
   * @return the total time in milliseconds during which the tenant had a backlog
   */
  public static long assertProgress(
      EventHistory history, List<ReleasedEvent> releases, Limit limit) {
    long backloggedMs = assertProgressIfBacklogged(history, releases, limit);
    require(
        backloggedMs > 0,
        "Progress: nothing to check: the %d releases under %s show no backlog",
        releases.size(),
        limit);
    return backloggedMs;
  }

  /**
   * Like {@link #assertProgress}, but returns 0 if the tenant had no backlog. For random traffic,
   * where the caller must assert that some other tenant had a backlog.
   */
  public static long assertProgressIfBacklogged(
      EventHistory history, List<ReleasedEvent> releases, Limit limit) {
    long backloggedMs = 0;
    int startIndex = 0;
    long releasedCost = 0;
    for (int i = 1; i < releases.size(); i++) {
      ReleasedEvent release = releases.get(i);
      // A backlogged interval ends if this event was not yet waiting at the previous release.
      if (release.delayedMs() < release.releasedAtMs() - releases.get(i - 1).releasedAtMs()) {
        startIndex = i;
        releasedCost = 0;
        continue;
      }
      long cost = getCost(history, release, limit);
      releasedCost += cost;
      backloggedMs += release.releasedAtMs() - releases.get(i - 1).releasedAtMs();
      long spanMs = release.releasedAtMs() - releases.get(startIndex).releasedAtMs();
      // Releases are uneven by up to one burst or window amount, plus the cost of the interval's
      // first event, which a leaky bucket charges after the release.
      long burstAllowance = limit.burst() + getCost(history, releases.get(startIndex), limit);
      require(
          releasedCost + burstAllowance >= 0.98 * getRatePerMs(limit) * (spanMs - SLACK_MS),
          "Progress: %s released a cost of only %d in the %d ms that end at %d ms",
          limit,
          releasedCost,
          spanMs,
          release.releasedAtMs());
    }
    return backloggedMs;
  }

  private static long getCost(EventHistory history, ReleasedEvent release, Limit limit) {
    return limit.countsEvents() ? 1 : history.getSentEvent(release).cost();
  }

  private static double getRatePerMs(Limit limit) {
    return limit.rate().amount().doubleValue() / limit.rate().periodMs();
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
  private static void require(boolean condition, String messageFormat, Object... arguments) {
    if (!condition) {
      throw new AssertionError(messageFormat.formatted(arguments));
    }
  }
}
