package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.EventHistory.ReleasedEvent;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Runs a flooding tenant and quiet tenants on one partition, and kills the instance midway. */
@IntegrationTest
@Isolated
@Tag("slow")
class FloodIT {
  private static final int FLOOD_EVENT_COUNT = 100_000;
  private static final Limit LIMIT = Limit.tokenBucket("2000/s", 2000);

  @Test
  void keepsGuaranteesAcrossSigkill(@TempDir Path directory) throws IOException {
    getBroker().createTopic("flood", 1);
    Files.writeString(
        directory.resolve("sluice.yaml"),
        """
        topics: {input: flood}
        timestamp: release
        policies:
          - {name: quota, tenants: [quota], limits: [{rate: 10/d, burst: 10}], excess: reject}
          - {name: default, limits: [{rate: 2000/s}]}
        """);
    try (ChildProcess firstInstance =
            ChildProcess.startInstance(directory, "--config sluice.yaml").awaitReady();
        TrafficDriver traffic =
            new TrafficDriver("flood", Map.of(), "flood-allowed", "flood-dlt")) {
      EventHistory history = traffic.history;
      IntStream.range(0, 8).forEach(_ -> traffic.sendEvent("quota", 0));
      traffic.awaitAllEvents();
      IntStream.range(0, FLOOD_EVENT_COUNT).forEach(_ -> traffic.sendEvent("flood", 0));
      sendQuietEventsUntil(traffic, FLOOD_EVENT_COUNT * 2 / 5);
      firstInstance.close();
      long killedAtMs = System.currentTimeMillis();

      try (ChildProcess secondInstance =
          ChildProcess.startInstance(directory, "--config sluice.yaml")) {
        IntStream.range(0, 8).forEach(_ -> traffic.sendEvent("quota", 0));
        sendQuietEventsUntil(traffic, FLOOD_EVENT_COUNT + 1000);
        traffic.awaitAllEvents();
        assertThat(secondInstance.terminate()).isZero();
      }

      GuaranteeAssertions.assertExactlyOnce(history);
      GuaranteeAssertions.assertOrder(history);
      GuaranteeAssertions.assertRateBound(history, "flood", LIMIT);
      assertThat(history.getReleases("quota")).as("the commit hook stored the balance").hasSize(10);
      Map<Boolean, List<ReleasedEvent>> releasesByBeforeKill =
          history.getReleases("flood").stream()
              .collect(Collectors.partitioningBy(release -> release.releasedAtMs() <= killedAtMs));
      long drainingMs =
          GuaranteeAssertions.assertProgress(history, releasesByBeforeKill.get(true), LIMIT)
              + GuaranteeAssertions.assertProgress(history, releasesByBeforeKill.get(false), LIMIT);
      assertThat(drainingMs).isGreaterThan(40_000);
      long resumedAtMs = releasesByBeforeKill.get(false).getFirst().releasedAtMs();
      long floodReadAtMs = assertOnlyFloodWasRetried(history);
      Predicate<EventHistory.SentEvent> isSentDuringOutage =
          sent -> sent.sentAtMs() > killedAtMs - 2000 && sent.sentAtMs() < resumedAtMs;
      for (String quietTenant : List.of("quiet-0", "quiet-1")) {
        // A partition is read in order, so an event just behind the flood waits until the flood has
        // been read. No event may wait the 50 s that releasing the flood takes.
        GuaranteeAssertions.assertIsolation(history, quietTenant, 25_000, isSentDuringOutage);
        GuaranteeAssertions.assertIsolation(
            history,
            quietTenant,
            5000,
            isSentDuringOutage.or(sent -> sent.sentAtMs() < floodReadAtMs));
      }
      assertRateByConsumerClock(traffic);
    }
  }

  /** Returns the timestamp of the last record on the retry topic. */
  private static long assertOnlyFloodWasRetried(EventHistory history) {
    try (TrafficDriver retryTraffic = new TrafficDriver("flood", Map.of(), "flood-retry")) {
      retryTraffic.pollUntil(
          "the flood's last event",
          () -> retryTraffic.retriedAtMsById.containsKey(8L + FLOOD_EVENT_COUNT - 1));
      assertThat(retryTraffic.retriedAtMsById.keySet())
          .hasSizeGreaterThan(FLOOD_EVENT_COUNT * 85 / 100)
          .allMatch(id -> history.sentEvents.get(id).tenant().equals("flood"));
      return Collections.max(retryTraffic.retriedAtMsById.values());
    }
  }

  private static void sendQuietEventsUntil(TrafficDriver traffic, int releasedCount) {
    traffic.pollUntil(
        releasedCount + " releases",
        () -> {
          traffic.sendEvent("quiet-" + traffic.getNextId() % 2, 0);
          return traffic.history.releases.size() >= releasedCount;
        });
  }

  /** Checks the rate bound with the consumer's clock, independently of Sluice's timestamps. */
  private static void assertRateByConsumerClock(TrafficDriver traffic) {
    List<ReleasedEvent> releases = traffic.history.getReleases("flood");
    long sentAtMs = traffic.history.getSentEvent(releases.getFirst()).sentAtMs();
    for (int i = 0; i < releases.size(); i++) {
      assertThat(i + 1L)
          .isLessThanOrEqualTo(
              2000 + 2 * (traffic.observedAtMsById.get(releases.get(i).id()) - sentAtMs + 50));
    }
  }
}
