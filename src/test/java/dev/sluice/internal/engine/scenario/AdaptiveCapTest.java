package dev.sluice.internal.engine.scenario;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.internal.engine.CapHarness;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Health;
import dev.sluice.report.Hold;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the adaptive cap and the circuit breaker in a closed loop with a simulated downstream. */
class AdaptiveCapTest {
  private static final Downstream CAP = CapHarness.createCap("5000/s", 5000);

  /** Consumes up to {@code capacityPerSecond} events, and reports its lag only when it commits. */
  private static final class SimulatedConsumer {
    final CapHarness partitions;
    double capacityPerSecond;
    double consumedCount;
    long commitIntervalMs = 250;
    final List<Double> lagSamples = new ArrayList<>();
    final List<Double> utilizationSamples = new ArrayList<>();
    private double consumedCountAtLastSample;

    SimulatedConsumer(Downstream downstream) {
      partitions = new CapHarness(4, downstream);
      partitions.afterStep = this::consumeForOneStep;
    }

    void consumeForOneStep() {
      consumedCount =
          Math.min(
              (double) partitions.countReleased(),
              consumedCount + capacityPerSecond * CapHarness.STEP_MS / 1000);
      if (partitions.nowMs % commitIntervalMs == 0) {
        partitions.health =
            Health.ofLag(
                (long) (partitions.countReleased() - consumedCount), partitions.getWallMs());
      }
      if (partitions.nowMs % 1000 == 0) {
        lagSamples.add(partitions.countReleased() - consumedCount);
        utilizationSamples.add((consumedCount - consumedCountAtLastSample) / capacityPerSecond);
        consumedCountAtLastSample = consumedCount;
        refillBacklogs(partitions);
      }
    }

    void runAtCapacity(double eventsPerSecond, int seconds) {
      capacityPerSecond = eventsPerSecond;
      lagSamples.clear();
      utilizationSamples.clear();
      partitions.runFor(seconds * 1000L);
    }
  }

  private static void refillBacklogs(CapHarness partitions) {
    for (int i = 0; i < partitions.harnesses.size() && partitions.countWaiting() < 20_000; i++) {
      partitions.sendBurst("t" + i, i, 3000);
    }
  }

  @Test
  void lagRecoversWithinTwentySecondsOfCapacityChange() {
    assertLagRecovers(5000);
  }

  @Test
  @Tag("slow")
  void lagRecoversWhenMaxRateIsFarAboveCapacity() {
    assertLagRecovers(20_000);
  }

  private static void assertLagRecovers(int rate) {
    SimulatedConsumer consumer =
        new SimulatedConsumer(CapHarness.createCap(rate + "/s", rate).followLag("200/s", 2000));
    consumer.runAtCapacity(5000, 25);
    for (int capacity : new int[] {1000, 5000}) {
      consumer.runAtCapacity(capacity, 35);

      assertThat(consumer.lagSamples.subList(17, 35)).allMatch(lag -> lag < 3000);
      assertThat(consumer.utilizationSamples.subList(17, 35))
          .allMatch(utilization -> utilization > 0.95);
    }
  }

  @Test
  @Tag("slow")
  void lagStabilizesWithFiveSecondCommitInterval() {
    SimulatedConsumer consumer = new SimulatedConsumer(CAP.followLag("200/s", 2000));
    consumer.commitIntervalMs = 5000;
    consumer.runAtCapacity(5000, 10);
    for (int capacity : new int[] {1000, 4000}) {
      consumer.runAtCapacity(capacity, 80);

      assertThat(consumer.lagSamples.subList(60, 80)).allMatch(lag -> lag < 4000);
      assertThat(consumer.utilizationSamples.subList(60, 80))
          .allMatch(utilization -> utilization > 0.95);
    }
  }

  @Test
  void loadConvergesToTargetRange() {
    assertLoadConverges(1, 2, 30);
  }

  @ParameterizedTest
  @Tag("slow")
  @CsvSource({"5,20,200", "15,60,500"})
  void loadConvergesToTargetRangeDespiteSignalDelay(
      int sampleIntervalSeconds, int windowSeconds, int settlingSeconds) {
    assertLoadConverges(sampleIntervalSeconds, windowSeconds, settlingSeconds);
  }

  /**
   * The load signal is the release rate divided by the capacity, averaged over {@code
   * windowSeconds} and sampled every {@code sampleIntervalSeconds}.
   */
  private static void assertLoadConverges(
      int sampleIntervalSeconds, int windowSeconds, int settlingSeconds) {
    CapHarness partitions =
        new CapHarness(1, CapHarness.createCap("500/s", 500).followLoad("20/s", 0.3, 0.7));
    List<Long> cumulativeReleaseCounts = new ArrayList<>();
    for (int capacity : new int[] {100, 500}) {
      List<Double> loads = new ArrayList<>();
      for (int second = 0; second < settlingSeconds + 60; second++) {
        cumulativeReleaseCounts.add(partitions.countReleased());
        int windowStartIndex = Math.max(0, cumulativeReleaseCounts.size() - 1 - windowSeconds);
        long windowCount =
            partitions.countReleased() - cumulativeReleaseCounts.get(windowStartIndex);
        double load = (double) windowCount / windowSeconds / capacity;
        loads.add(load);
        if (second % sampleIntervalSeconds == 0) {
          partitions.health = Health.ofLoad(load, partitions.getWallMs());
        }
        refillBacklogs(partitions);
        partitions.runFor(1000);
      }

      assertThat(loads.subList(settlingSeconds, loads.size()))
          .allMatch(load -> load > 0.28 && load < 0.72);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void missingStaleOrNanSignalNeverRaisesRate(boolean usesLagSignal) {
    Downstream capWithWarmUp = CAP.warmUp(Duration.ofSeconds(20));
    CapHarness partitions =
        new CapHarness(
            2,
            usesLagSignal
                ? capWithWarmUp.followLag("200/s", 2000)
                : capWithWarmUp.followLoad("200/s", 0.3, 0.7));
    BiFunction<Double, Long, Health> createHealth =
        (value, atMs) ->
            usesLagSignal
                ? new Health(new Health.Reading(value, atMs), null)
                : Health.ofLoad(value, atMs);
    partitions.startSender("a", 1, 5000);
    partitions.runFor(3000);
    assertThat(partitions.getDownstreamReport().cap()).isEqualTo(200);
    assertThat(partitions.getDownstreamReport().signalMissing()).isTrue();
    Health healthy = createHealth.apply(0.0, partitions.getWallMs());
    partitions.health = healthy;
    partitions.runFor(500);
    double initialCap = partitions.getDownstreamReport().cap();
    assertThat(initialCap).isGreaterThan(1666);
    List<Supplier<Health>> unusableSignals =
        List.of(
            () -> healthy,
            () -> Health.UNKNOWN,
            () -> createHealth.apply(Double.NaN, partitions.getWallMs()),
            () -> createHealth.apply(0.0, partitions.getWallMs() - 61_000));
    for (Supplier<Health> signal : unusableSignals) {
      partitions.afterStep = () -> partitions.health = signal.get();
      partitions.runFor(4000);
      assertThat(partitions.getDownstreamReport().cap()).isEqualTo(initialCap);
    }
    partitions.harnesses.getFirst().crashAndRestart(0);
    partitions.runFor(1000);
    assertThat(partitions.getDownstreamReport().cap()).isEqualTo(initialCap);
  }

  @Test
  void openBreakerReleasesOnlyProbesAndWarmsUpAfterClosing() {
    SimulatedConsumer consumer =
        new SimulatedConsumer(
            CapHarness.createCap("3000/s", 3000)
                .warmUp(Duration.ofSeconds(10))
                .breakAboveLag(5000));
    CapHarness partitions = consumer.partitions;
    consumer.runAtCapacity(5000, 15);
    consumer.runAtCapacity(0, 5);
    assertThat(consumer.lagSamples.get(4)).isBetween(5000.0, 7000.0);
    assertThat(partitions.harnesses.get(2).getTenantReport("t2").heldBy()).isEqualTo(Hold.BREAKER);
    partitions.harnesses.forEach(harness -> harness.crashAndRestart(0));
    consumer.runAtCapacity(0, 100);
    assertThat(partitions.measureRate("", 20_000, 120_000)).isBetween(0.8, 1.05);
    consumer.runAtCapacity(5000, 15);
    assertThat(partitions.measureRate("", 121_000, 123_000)).isBetween(700.0, 1700.0);
    assertThat(partitions.measureRate("", 133_000, 135_000)).isGreaterThan(2900);
    partitions.assertCapBound();
  }

  @Test
  void breakerWithoutCapStaysOpenWhileSignalIsMissing() {
    CapHarness partitions =
        new CapHarness(
            4,
            Downstream.uncapped().breakAboveLoad(0.9),
            LimiterHarness.policyBuilder()
                .excess(Excess.DROP)
                .limits(Limit.tokenBucket("200/s", 10)));
    partitions.health = Health.ofLoad(0.5, partitions.getWallMs());
    partitions.startSender("a", 1, 100);
    partitions.runFor(5000);
    assertThat(partitions.getDelays("a", 1500)).containsOnly(EventSink.NOT_DELAYED);
    assertThat(partitions.getDownstreamReport().cap()).isNull();
    partitions.health = Health.ofLoad(Double.POSITIVE_INFINITY, partitions.getWallMs());
    partitions.runFor(1000);
    partitions.health = Health.UNKNOWN;
    partitions.sendBurst("b", 3, 5);
    partitions.runFor(10_000);
    assertThat(partitions.measureRate("", 5500, 16_000)).isBetween(0.7, 1.1);
    partitions.health = Health.ofLoad(0.5, partitions.getWallMs());
    partitions.runFor(15_000);
    assertThat(partitions.countWaiting()).isZero();
    assertThat(partitions.harnesses).allMatch(harness -> harness.history.discardedCount == 0);
  }

  @Test
  void breakerOpenAtStartupHoldsBacklog() {
    CapHarness partitions = new CapHarness(2, Downstream.uncapped().breakAboveLag(10));
    partitions.sendBurst("a", 1, 1000);
    partitions.runFor(800);
    partitions.health = Health.ofLag(11, partitions.getWallMs());
    partitions.runFor(2500);
    assertThat(partitions.countReleased()).isBetween(1L, 3L);
  }
}
