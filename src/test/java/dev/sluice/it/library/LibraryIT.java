package dev.sluice.it.library;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.ChainedLimitersApplication;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Runs two typed limiters in a host application, and kills the application midway. */
@IntegrationTest
@Isolated
@Tag("slow")
class LibraryIT {
  private static final int PARTITION_COUNT = 3;

  @Test
  void twoLimitersKeepGuaranteesAcrossSigkill(@TempDir Path directory) {
    Stream.of("", "-allowed", "-count-retry", "-count-dlt", "-items-retry", "-items-dlt")
        .forEach(suffix -> getBroker().createTopic("shop" + suffix, PARTITION_COUNT));
    String[] arguments = {
      getBroker().bootstrapServers, "shop", Integer.toString(PARTITION_COUNT), "state"
    };
    try (ChildProcess firstInstance =
            ChildProcess.launchJava(directory, ChainedLimitersApplication.class, arguments);
        TrafficDriver traffic =
            new TrafficDriver(
                "shop",
                Map.of(),
                "shop-allowed",
                "shop-count-dlt",
                "shop-items-dlt",
                "shop-count-retry",
                "shop-items-retry")) {
      EventHistory history = traffic.history;
      sendOrder(traffic, "quiet", 1);
      traffic.awaitAllEvents();
      // Each tenant exceeds only one limiter: 15 s of backlog by order count, and 15 s by item
      // count.
      IntStream.range(0, 6000).forEach(_ -> sendOrder(traffic, "many", 1));
      IntStream.range(0, 450).forEach(_ -> sendOrder(traffic, "large", 100));
      sendQuietOrdersUntil(traffic, 2500);
      firstInstance.close();
      long killedAtMs = System.currentTimeMillis();

      try (ChildProcess secondInstance =
          ChildProcess.launchJava(directory, ChainedLimitersApplication.class, arguments)) {
        sendQuietOrdersUntil(traffic, 6400);
        traffic.awaitAllEvents();
        assertThat(secondInstance.process.isAlive()).isTrue();
      }

      assertThat(history.deadLetters).isEmpty();
      GuaranteeAssertions.assertExactlyOnce(history);
      GuaranteeAssertions.assertOrder(history);
      GuaranteeAssertions.assertRateBound(history, "many", ChainedLimitersApplication.ORDER_LIMIT);
      GuaranteeAssertions.assertRateBound(history, "large", ChainedLimitersApplication.ITEM_LIMIT);
      List<EventHistory.ReleasedEvent> releasesAfterKill =
          history.getReleases("large").stream()
              .filter(release -> release.releasedAtMs() > killedAtMs)
              .toList();
      assertThat(
              GuaranteeAssertions.assertProgress(
                  history, releasesAfterKill, ChainedLimitersApplication.ITEM_LIMIT))
          .isGreaterThan(3000);
      GuaranteeAssertions.assertIsolation(
          history,
          "quiet",
          5000,
          sent ->
              sent.id() == 0
                  || (sent.sentAtMs() > killedAtMs - 2000
                      && sent.sentAtMs() < releasesAfterKill.getFirst().releasedAtMs() + 1000));
      assertThat(
              traffic.retriedAtMsById.keySet().stream()
                  .map(id -> history.sentEvents.get(id).tenant()))
          .contains("many", "large");
    }
  }

  private static void sendQuietOrdersUntil(TrafficDriver traffic, int releasedCount) {
    traffic.pollUntil(
        releasedCount + " releases",
        () -> {
          sendOrder(traffic, "quiet", 1);
          Waits.sleepMs(80);
          return traffic.history.releases.size() >= releasedCount;
        });
  }

  private static void sendOrder(TrafficDriver traffic, String customer, int itemCount) {
    long id = traffic.getNextId();
    byte[] value =
        ChainedLimitersApplication.ORDER_SERDE
            .serializer()
            .serialize("shop", new ChainedLimitersApplication.Order(id, customer, itemCount));
    traffic.sendEvent(
        customer,
        itemCount,
        traffic.createRecord(
            (int) (id % PARTITION_COUNT), null, TrafficDriver.toBytes("order-" + id), value));
  }
}
