package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Tenant;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.EventHistory.ReleasedEvent;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A deterministic simulation of one {@link PartitionLimiter} with its real state cache and codecs.
 * It sends random traffic and injects random faults, then stops the faults, waits until every
 * backlog has drained, and asserts the five guarantees.
 */
public final class LimiterSimulation {
  private static final long FAULT_PHASE_MS = 30_000;
  private static final long MAX_DRAIN_MS = 3_600_000;
  private static final int MAX_STEP_MS = 10;
  private static final int PARTITION_COUNT = 3;

  /** A range of releases with one set of policies and no wall-clock step. */
  private record PolicyEpoch(int firstReleaseIndex, Policies policies, boolean afterClockStep) {}

  private final Random random;
  private final RandomPolicyGenerator randomPolicies;
  private final LimiterHarness harness;
  private final boolean clockStepsEnabled;
  private final List<PolicyEpoch> epochs = new ArrayList<>();
  private final Set<Long> outageEventIds = new HashSet<>();
  private final List<List<Long>> unreadTimestamps =
      Stream.<List<Long>>generate(ArrayList::new).limit(PARTITION_COUNT).toList();
  private long elapsedMs;
  private long outageEndMs;
  private long nextCompliantSendMs;

  private LimiterSimulation(long seed) {
    random = new Random(seed);
    randomPolicies = new RandomPolicyGenerator(random);
    harness = new LimiterHarness(randomPolicies.generatePolicies(), random.nextBoolean() ? 2 : 100);
    clockStepsEnabled = random.nextInt(3) == 0;
    harness.maxPageableHeapBytes = pickHeapBudget();
    startEpoch(false);
  }

  /** Returns a budget for no backlog, for a few backlogs, or for all of them. */
  private long pickHeapBudget() {
    return List.of(0L, 4000L, Long.MAX_VALUE).get(random.nextInt(3));
  }

  /**
   * Runs the simulation for {@code seed}, and returns its history.
   *
   * @throws AssertionError if a guarantee is violated. The message names the seed
   */
  public static EventHistory run(long seed) {
    LimiterSimulation simulation = new LimiterSimulation(seed);
    try {
      simulation.runWithFaults();
      simulation.drainAndVerify();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ": " + e, e);
    }
    return simulation.harness.history;
  }

  private void runWithFaults() {
    while (elapsedMs < FAULT_PHASE_MS) {
      int stepMs = 1 + random.nextInt(MAX_STEP_MS);
      elapsedMs += stepMs;
      harness.runStep(stepMs);
      sendTraffic();
      injectFault();
    }
  }

  private void sendTraffic() {
    if (elapsedMs >= nextCompliantSendMs) {
      nextCompliantSendMs = elapsedMs + 40;
      produceCompliantEvent();
      long id = harness.send(RandomPolicyGenerator.LOW_RATE_TENANT, 0, harness.wallMs, "1", 8);
      if (elapsedMs <= outageEndMs) {
        outageEventIds.add(id);
      }
    }
    if (random.nextInt(3) == 0) {
      boolean toTokenBucketTenant = random.nextInt(8) == 0;
      String tenant =
          toTokenBucketTenant
              ? RandomPolicyGenerator.TOKEN_BUCKET_TENANT
              : randomPolicies.pickTenant();
      int eventCount = random.nextInt(60) == 0 ? random.nextInt(300) : 1;
      for (int i = 0; i < eventCount; i++) {
        String cost =
            switch (random.nextInt(200)) {
              case 0 -> "abc";
              case 1 -> "150";
              default -> Integer.toString(random.nextInt(10));
            };
        int valueBytes = random.nextInt(100) == 0 ? random.nextInt(20_000) : random.nextInt(100);
        harness.send(
            tenant,
            random.nextInt(PARTITION_COUNT),
            harness.wallMs - random.nextInt(20),
            cost,
            valueBytes);
      }
    }
  }

  /**
   * Produces one event of the compliant tenant to a random partition. Each partition is consumed
   * with a different lag, so the tenant's timestamps arrive out of order.
   */
  private void produceCompliantEvent() {
    unreadTimestamps.get(random.nextInt(PARTITION_COUNT)).add(harness.wallMs);
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
      if (random.nextInt(1 + 20 * partition) == 0) {
        deliverCompliantEvents(partition);
      }
    }
  }

  private void deliverCompliantEvents(int partition) {
    for (long timestampMs : unreadTimestamps.get(partition)) {
      harness.send(RandomPolicyGenerator.COMPLIANT_TENANT, partition, timestampMs, "1", 8);
    }
    unreadTimestamps.get(partition).clear();
  }

  private void injectFault() {
    switch (random.nextInt(1200)) {
      case 0, 1 -> crashAndRestart(0);
      case 2 -> crashAndRestart(random.nextInt(4000));
      case 3, 4 -> {
        harness.commit();
        crashAndRestart(random.nextInt(300));
      }
      case 5, 6, 7, 8, 9, 10 -> harness.commit();
      case 11, 12 -> harness.retryTopicStalled = !harness.retryTopicStalled;
      case 13 -> changePolicies(randomPolicies.generatePolicies());
      case 14 -> {
        if (clockStepsEnabled) {
          stepClock();
        }
      }
      case 15 -> {
        if (random.nextInt(4) == 0) {
          harness.commit();
          harness.destroyUnreadRetries();
        }
      }
      case 16 -> {
        // Simulates a cache eviction: state is flushed in a transaction that can still abort.
        harness.limiter.flush();
      }
      case 17 -> {
        // Simulates a process pause that is shorter than the session timeout.
        outageEndMs = Math.max(outageEndMs, elapsedMs + MAX_STEP_MS);
        outageEventIds.addAll(harness.getUncommittedIds());
        harness.advanceTime(random.nextInt(5000));
      }
      case 18 -> {
        // Simulates an offset reset after the retry topic is recreated.
        harness.rereadRetries();
      }
      case 19, 20 -> {
        harness.commit();
        harness.setControls(randomPolicies.pickTenants(), randomPolicies.generateOverrides());
        startEpoch(false);
      }
      case 21 -> harness.issueCommand(Controls.Action.PURGE, randomPolicies.pickTenant());
      case 22, 23 ->
          harness.issueCommand(
              Controls.Action.RESUME, random.nextBoolean() ? null : randomPolicies.pickTenant());
      case 24, 25 ->
          harness.sendBack(
              randomPolicies.pickTenant(), 1 + random.nextInt(10), random.nextInt(3000));
      case 26, 27, 28 -> harness.inputLagging = !harness.inputLagging;
      case 29, 30 -> harness.maxPageableHeapBytes = pickHeapBudget();
      default -> {}
    }
  }

  /**
   * Simulates an outage of {@code downtimeMs} during which producers keep sending. The outage
   * includes the second for which the partition's new owner may hold events.
   */
  private void crashAndRestart(long downtimeMs) {
    outageEventIds.addAll(harness.getUncommittedIds());
    outageEndMs = elapsedMs + downtimeMs + 1100;
    for (long elapsedDowntimeMs = 0;
        elapsedDowntimeMs < downtimeMs;
        elapsedDowntimeMs += MAX_STEP_MS) {
      harness.advanceTime(MAX_STEP_MS);
      elapsedMs += MAX_STEP_MS;
      sendTraffic();
    }
    harness.crashAndRestart(0);
  }

  private void changePolicies(Policies policies) {
    harness.commit();
    harness.policies = policies.with(harness.policies.controls(), harness.wallMs);
    startEpoch(false);
  }

  private void stepClock() {
    harness.pollRecords();
    harness.commit();
    long stepMs = random.nextBoolean() ? random.nextInt(5000) : random.nextInt(3_600_000);
    harness.wallMs += random.nextBoolean() ? stepMs : -stepMs;
    startEpoch(true);
  }

  private void startEpoch(boolean afterClockStep) {
    epochs.add(new PolicyEpoch(harness.history.releases.size(), harness.policies, afterClockStep));
  }

  private void drainAndVerify() {
    harness.retryTopicStalled = false;
    IntStream.range(0, PARTITION_COUNT).forEach(this::deliverCompliantEvents);
    harness.setControls(Set.of(), Map.of());
    harness.issueCommand(Controls.Action.RESUME, null);
    changePolicies(randomPolicies.removeBlocksAndPauses(harness.policies));
    // Allows the return of a probe, and recovery from a backward clock step.
    harness.runFor(11_000, MAX_STEP_MS);
    int firstFaultFreeReleaseIndex = harness.history.releases.size();
    // The random traffic may leave no backlog, so create one for the progress assertion.
    harness.offer(
        RandomPolicyGenerator.TOKEN_BUCKET_TENANT,
        RandomPolicyGenerator.TOKEN_BUCKET_MAX_BURST
            + 2 * RandomPolicyGenerator.TOKEN_BUCKET_MAX_RATE);
    for (long drainMs = 0; harness.limiter.getStats().waitingEvents() > 0; drainMs += 5) {
      if (drainMs > MAX_DRAIN_MS) {
        throw new AssertionError(
            "Progress: a backlog did not drain within "
                + MAX_DRAIN_MS
                + " ms: "
                + harness.limiter.getStats());
      }
      harness.runStep(5);
    }
    harness.commit();

    EventHistory history = harness.history;
    GuaranteeAssertions.assertExactlyOnce(history);
    GuaranteeAssertions.assertOrder(history);
    assertRateBounds(history);
    GuaranteeAssertions.assertIsolation(
        history,
        RandomPolicyGenerator.LOW_RATE_TENANT,
        MAX_STEP_MS,
        event -> outageEventIds.contains(event.id()));
    assertBacklogProgress(
        history, history.releases.subList(firstFaultFreeReleaseIndex, history.releases.size()));
    if (!clockStepsEnabled) {
      assertThat(history.getReleases(RandomPolicyGenerator.COMPLIANT_TENANT))
          .as("releases of the compliant tenant, which must lose no event during a catch-up")
          .hasSameSizeAs(history.getReleases(RandomPolicyGenerator.LOW_RATE_TENANT));
    }
    assertThat(harness.limiter.getStats().lost()).isZero();
    assertThat(Set.copyOf(harness.retriedIds).size())
        .as("Retry records: the number of events that have one")
        .isEqualTo(harness.retriedIds.size())
        .isEqualTo(harness.excessCount);
    harness.runFor(120_000, 100);
    assertThat(harness.isEmpty()).as("the cache and the stores are empty").isTrue();
    assertThat(harness.limiter.getStats().waitingBytes()).isZero();
    assertThat(harness.getTickDelayMs())
        .as("the tick delay of an idle limiter")
        .isEqualTo(PartitionLimiter.NO_TICK);
  }

  private void assertRateBounds(EventHistory history) {
    // A policy change recreates a full bucket, so one interval can include the slack of two limits.
    long slackTokens = RandomPolicyGenerator.TOKEN_BUCKET_MAX_RATE * Limit.SLACK_MS / 1000;
    Limit upperBoundLimit =
        Limit.tokenBucket(
            RandomPolicyGenerator.TOKEN_BUCKET_MAX_RATE + "/s",
            RandomPolicyGenerator.TOKEN_BUCKET_MAX_BURST + slackTokens);
    int clockStepReleaseIndex = 0;
    for (int i = 0; i < epochs.size(); i++) {
      PolicyEpoch epoch = epochs.get(i);
      int endIndex =
          i + 1 < epochs.size() ? epochs.get(i + 1).firstReleaseIndex() : history.releases.size();
      groupByTenant(history, history.releases.subList(epoch.firstReleaseIndex(), endIndex))
          .forEach((tenant, releases) -> {
            Policy policy = epoch.policies().getEffectivePolicy(Tenant.of(tenant), null);
            assertThat(epoch.policies().controls().paused())
                .as("Rate: a paused tenant was released")
                .doesNotContain(Tenant.of(tenant));
            assertThat(policy.blocked())
                .as("Rate: blocked tenant %s was released", tenant)
                .isFalse();
            policy
                .limits()
                .forEach(limit -> GuaranteeAssertions.assertRateBound(history, releases, limit));
            assertSubkeyRateBounds(history, releases, policy);
          });
      clockStepReleaseIndex =
          epoch.afterClockStep() ? epoch.firstReleaseIndex() : clockStepReleaseIndex;
      List<ReleasedEvent> bucketReleases =
          groupByTenant(history, history.releases.subList(clockStepReleaseIndex, endIndex))
              .get(RandomPolicyGenerator.TOKEN_BUCKET_TENANT);
      // A short interval between two clock steps can have no releases of this tenant.
      if (bucketReleases != null) {
        GuaranteeAssertions.assertRateBound(history, bucketReleases, upperBoundLimit);
      }
    }
  }

  private static void assertSubkeyRateBounds(
      EventHistory history, List<ReleasedEvent> releases, Policy policy) {
    if (policy.getQueueSubkeySource() != null) {
      int subkeyCount = Integer.parseInt(policy.getQueueSubkeySource());
      releases.stream()
          .collect(Collectors.groupingBy(release -> release.partition() % subkeyCount))
          .values()
          .forEach(subkeyReleases ->
              GuaranteeAssertions.assertRateBound(
                  history, subkeyReleases, policy.ofSubkey().limits().getFirst()));
    }
  }

  private void assertBacklogProgress(EventHistory history, List<ReleasedEvent> faultFreeReleases) {
    long backloggedMs = 0;
    for (var entry : groupByTenant(history, faultFreeReleases).entrySet()) {
      String tenant = entry.getKey();
      List<Limit> limits = harness.policies.findMatch(Tenant.of(tenant)).policy().limits();
      // There is no single expected rate for several limits, or for uneven costs in a window.
      if (limits.size() == 1
          && !tenant.equals(RandomPolicyGenerator.SUBKEY_TENANT)
          && (limits.getFirst().countsEvents() || !limits.getFirst().algorithm().isWindow())) {
        backloggedMs +=
            GuaranteeAssertions.assertProgressIfBacklogged(
                history, entry.getValue(), limits.getFirst());
      }
    }
    assertThat(backloggedMs)
        .as("milliseconds of backlog whose drain rate was checked")
        .isPositive();
  }

  private static Map<String, List<ReleasedEvent>> groupByTenant(
      EventHistory history, List<ReleasedEvent> releases) {
    return releases.stream()
        .collect(Collectors.groupingBy(release -> history.getSentEvent(release).tenant()));
  }
}
