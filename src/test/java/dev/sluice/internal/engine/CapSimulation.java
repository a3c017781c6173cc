package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * A deterministic simulation of several partitions that share a random downstream cap, with random
 * faults. The cap's rate bound must hold throughout. After the faults stop, the cap must be
 * utilized and shared by weight.
 */
public final class CapSimulation {
  private static final long FAULT_PHASE_MS = 25_000;
  private static final int TENANT_COUNT = 6;

  private final Random random;
  private final int capRate;
  private final int maxCost;
  private final CapHarness partitions;
  private final List<CapHarness.Sender> senders = new ArrayList<>();

  private CapSimulation(long seed) {
    random = new Random(seed);
    maxCost = random.nextInt(3) == 0 ? 20 : 1;
    capRate = maxCost * List.of(20, 100, 400).get(random.nextInt(3));
    Limit cap =
        Limit.tokenBucket(
            capRate + "/s", List.of(maxCost, capRate, capRate, 2 * capRate).get(random.nextInt(4)));
    Downstream downstream =
        Downstream.cappedAt(maxCost == 1 ? cap : cap.withCost(TestEvent.COST))
            .breakAboveLoad(1)
            .warmUp(Duration.ofSeconds(random.nextInt(3)));
    partitions =
        new CapHarness(
            1 + random.nextInt(8),
            downstream,
            Policy.named("gold").tenants("t0").weight(3).limits(Limit.tokenBucket("1000/s", 1000)),
            LimiterHarness.policyBuilder().unlimited());
    partitions.health = Health.ofLoad(0, partitions.getWallMs());
    long heapBudget = seed % 2 == 0 ? Long.MAX_VALUE : 0;
    partitions.harnesses.forEach(harness -> harness.maxPageableHeapBytes = heapBudget);
    for (int i = 0; i < TENANT_COUNT; i++) {
      senders.add(partitions.startSender("t" + i, random.nextInt(partitions.harnesses.size()), 0));
      senders.get(i).cost = () -> 1 + random.nextInt(maxCost);
    }
  }

  /**
   * Runs the simulation for {@code seed}.
   *
   * @throws AssertionError if a guarantee is violated. The message names the seed
   */
  public static void run(long seed) {
    CapSimulation simulation = new CapSimulation(seed);
    try {
      simulation.runWithFaults();
      simulation.verifyWithoutFaults();
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("seed " + seed + ": " + e, e);
    }
  }

  private void runWithFaults() {
    while (partitions.nowMs < FAULT_PHASE_MS) {
      partitions.runFor(CapHarness.STEP_MS * (1L + random.nextInt(40)));
      LimiterHarness harness =
          partitions.harnesses.get(
              random.nextBoolean() ? 0 : random.nextInt(partitions.harnesses.size()));
      switch (random.nextInt(40)) {
        case 0, 1, 2 -> harness.crashAndRestart(0);
        case 3 -> {
          harness.commit();
          harness.crashAndRestart(0);
        }
        case 4 -> partitions.frozenHarnesses.add(harness);
        case 5 -> harness.capMessagesStalled = true;
        case 6 -> harness.commitsWithheld = true;
        case 7, 8, 9, 10, 11, 12 -> clearFaults(harness);
        case 13, 14 ->
            partitions.health =
                Health.ofLoad(random.nextInt(5) == 0 ? 2 : 0, partitions.getWallMs());
        case 15, 16, 17, 18 ->
            senders.get(random.nextInt(TENANT_COUNT)).perSecond =
                random.nextBoolean() ? 0 : random.nextDouble() * capRate / maxCost;
        case 19 ->
            partitions.sendBurst(
                "t" + TENANT_COUNT, random.nextInt(partitions.harnesses.size()), capRate / maxCost);
        case 20 -> sendBurstAfterIdlePeriod();
        default -> {}
      }
    }
  }

  private void sendBurstAfterIdlePeriod() {
    senders.forEach(sender -> sender.perSecond = 0);
    partitions.harnesses.forEach(this::clearFaults);
    partitions.runFor(4000);
    IntStream.range(0, partitions.harnesses.size())
        .forEach(
            partition -> partitions.sendBurst("t" + TENANT_COUNT, partition, capRate / maxCost));
  }

  private void clearFaults(LimiterHarness harness) {
    partitions.frozenHarnesses.remove(harness);
    harness.capMessagesStalled = false;
    harness.commitsWithheld = false;
  }

  private void verifyWithoutFaults() {
    partitions.harnesses.forEach(this::clearFaults);
    partitions.afterStep = () -> partitions.health = Health.ofLoad(0, partitions.getWallMs());
    partitions.runFor(500);
    partitions.harnesses.forEach(
        harness -> harness.issueCommand(Controls.Action.PURGE, "t" + TENANT_COUNT));
    senders.forEach(sender -> sender.perSecond = 1.2 * capRate / maxCost);
    long fromMs = partitions.nowMs + 10_000;
    long toMs = fromMs + 30_000;
    partitions.runFor(toMs - partitions.nowMs);
    double releaseRate = partitions.measureRate("", fromMs, toMs);
    partitions.assertCapBound();
    // If the burst equals one event's maximum cost, a partition's leftover tokens are discarded.
    boolean canAccumulateTokens =
        maxCost == 1 || partitions.downstream.getSharedBucket().burst() >= capRate;
    assertThat(releaseRate)
        .as("Progress: the total release rate under the cap")
        .isGreaterThan((canAccumulateTokens ? 0.9 : 0.5) * capRate);
    for (int i = 0; i < TENANT_COUNT && canAccumulateTokens; i++) {
      assertThat(partitions.measureRate("t" + i, fromMs, toMs))
          .as("Fairness: the release rate of tenant t%d", i)
          .isCloseTo(releaseRate * (i == 0 ? 3 : 1) / (TENANT_COUNT + 2), withinPercentage(10));
    }
    partitions.stopSending();
    partitions.harnesses.forEach(harness -> harness.issueCommand(Controls.Action.PURGE, null));
    partitions.runFor(2000);
    for (LimiterHarness harness : partitions.harnesses) {
      GuaranteeAssertions.assertExactlyOnce(harness.history);
      // A partition without a sender can have fewer than two releases.
      if (harness.history.releases.size() > 1) {
        GuaranteeAssertions.assertOrder(harness.history);
      }
    }
  }
}
