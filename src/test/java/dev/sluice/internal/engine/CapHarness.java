package dev.sluice.internal.engine;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.spi.CapConfig;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.DownstreamReport;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/**
 * Runs several {@link LimiterHarness} partitions under one cap, with load generators, on one clock.
 */
public final class CapHarness {
  public static final int STEP_MS = 5;

  /** A released event. {@code atMs} is relative to the start of the run. */
  public record Release(String tenant, long atMs, long cost, long delayedMs) {}

  /** Sends events at a constant rate, which a test may change. */
  public static final class Sender {
    final String tenant;
    final LimiterHarness harness;
    public double perSecond;
    public LongSupplier cost = () -> 1;
    private double pendingEvents = 1;

    Sender(String tenant, LimiterHarness harness, double perSecond) {
      this.tenant = tenant;
      this.harness = harness;
      this.perSecond = perSecond;
    }
  }

  public final List<LimiterHarness> harnesses = new ArrayList<>();
  final Downstream downstream;

  /** The partitions that do not run, although their clocks advance. */
  public final Set<LimiterHarness> frozenHarnesses = new HashSet<>();

  public Health health = Health.UNKNOWN;
  public Runnable afterStep = () -> {};
  public long nowMs;

  private final List<Sender> senders = new ArrayList<>();

  public CapHarness(int partitionCount, Downstream downstream, Policy... policies) {
    this.downstream = downstream;
    Policies allPolicies =
        policies.length == 0
            ? Policies.of(LimiterHarness.policyBuilder().unlimited())
            : Policies.of(policies);
    for (int partition = 0; partition < partitionCount; partition++) {
      harnesses.add(
          new LimiterHarness(
              allPolicies,
              1000,
              new CapConfig(downstream, () -> health, partition),
              partitionCount,
              harnesses));
    }
  }

  public static Downstream createCap(String rate, long burst) {
    return Downstream.cappedAt(Limit.tokenBucket(rate, burst));
  }

  public long getWallMs() {
    return LimiterHarness.START_MS + nowMs;
  }

  public Sender startSender(String tenant, int partition, double perSecond) {
    senders.add(new Sender(tenant, harnesses.get(partition), perSecond));
    return senders.getLast();
  }

  public void sendBurst(String tenant, int partition, int eventCount) {
    LimiterHarness harness = harnesses.get(partition);
    IntStream.range(0, eventCount).forEach(_ -> harness.send(tenant, 0, harness.wallMs, "1", 8));
  }

  public void stopSending() {
    senders.clear();
  }

  public void runFor(long millis) {
    for (long endMs = nowMs + millis; nowMs < endMs; ) {
      nowMs += STEP_MS;
      for (LimiterHarness harness : harnesses) {
        if (frozenHarnesses.contains(harness)) {
          harness.advanceTime(STEP_MS);
        } else {
          harness.runStep(STEP_MS);
        }
      }
      for (Sender sender : senders) {
        for (sender.pendingEvents += sender.perSecond * STEP_MS / 1000;
            sender.pendingEvents >= 1 && sender.perSecond > 0;
            sender.pendingEvents--) {
          sender.harness.send(
              sender.tenant, 0, sender.harness.wallMs, Long.toString(sender.cost.getAsLong()), 8);
        }
      }
      afterStep.run();
    }
  }

  public long countReleased() {
    return harnesses.stream().mapToLong(harness -> harness.history.releases.size()).sum();
  }

  public long countWaiting() {
    return harnesses.stream()
        .mapToLong(harness -> harness.limiter.getStats().waitingEvents())
        .sum();
  }

  public DownstreamReport getDownstreamReport() {
    return harnesses.getFirst().limiter.getDownstreamReport();
  }

  /** Returns the committed releases of all partitions in time order. */
  public List<Release> getReleases() {
    return harnesses.stream()
        .flatMap(harness ->
            harness.history.releases.stream()
                .map(release -> {
                  EventHistory.SentEvent sent = harness.history.getSentEvent(release);
                  return new Release(
                      sent.tenant(),
                      release.releasedAtMs() - harness.wallMs + nowMs,
                      downstream.getSharedBucket().countsEvents() ? 1 : sent.cost(),
                      release.delayedMs());
                }))
        .sorted(Comparator.comparingLong(Release::atMs))
        .toList();
  }

  /**
   * Returns the released cost per second of the tenants whose names start with {@code
   * tenantPrefix}.
   */
  public double measureRate(String tenantPrefix, long fromMs, long toMs) {
    harnesses.stream()
        .filter(harness -> !frozenHarnesses.contains(harness))
        .forEach(LimiterHarness::commit);
    return getReleases().stream()
            .filter(release ->
                release.tenant().startsWith(tenantPrefix)
                    && release.atMs() > fromMs
                    && release.atMs() <= toMs)
            .mapToLong(Release::cost)
            .sum()
        * 1000.0
        / (toMs - fromMs);
  }

  public List<Long> getDelays(String tenant, long fromMs) {
    return getReleases().stream()
        .filter(release -> release.tenant().equals(tenant) && release.atMs() >= fromMs)
        .map(Release::delayedMs)
        .toList();
  }

  public void assertCapBound() {
    List<Release> releases = getReleases();
    GuaranteeAssertions.assertRateBound(
        releases.stream().mapToLong(Release::atMs).toArray(),
        releases.stream().mapToLong(Release::cost).toArray(),
        downstream.getSharedBucket());
  }
}
