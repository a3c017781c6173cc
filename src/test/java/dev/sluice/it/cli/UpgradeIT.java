package dev.sluice.it.cli;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Kills the last release with work in progress, and completes that work on the current code. */
@EnabledIfSystemProperty(
    named = "upgrade",
    matches = "true",
    disabledReason = "It builds the last release. Run it with -Dupgrade")
@IntegrationTest
class UpgradeIT {
  private static final String RELEASE_COMMIT = "a1fdec4ab8280ad6dcfa6738994f14329c66bf91";
  private static final String INPUT_TOPIC = "upgrade";
  private static final String RETRY_TOPIC = INPUT_TOPIC + "-retry";
  private static final int PARTITION_COUNT = 4;

  /** A token takes 8 hours to refill, so no result depends on the speed of the test. */
  private static final int DAILY_LIMIT = 3;

  private static final String SETTINGS =
      """
      state-dir: state
      policies:
        - {name: quota, tenants: [quota], limits: [{rate: %1$d/d, burst: %1$d}], excess: reject}
        - {name: backlog, tenants: [backlog], limits: [{rate: %1$d/d, burst: %1$d}]}
        - {name: default, limits: [{rate: 1000/s}]}
      """
          .formatted(DAILY_LIMIT);

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path directory;

  @Test
  void currentCodeCompletesWorkOfKilledRelease() throws IOException {
    String launcher = ReleaseBuild.buildLauncher(RELEASE_COMMIT).toString();
    try (TestDeployment deployment =
        new TestDeployment(directory, INPUT_TOPIC, PARTITION_COUNT, SETTINGS)) {
      List<String> command =
          List.of(
              launcher,
              "run",
              "--config",
              deployment.configFile.toString(),
              "--http",
              "127.0.0.1:0");
      ChildProcess release =
          deployment
              .registerProcess(new ChildProcess(directory.resolve("a"), Map.of(), command))
              .awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput(INPUT_TOPIC)) {
        long sentBackId = createStoredState(HttpTestClient.of(release), traffic);
        killWithUnreadRetryRecords(release, traffic, sentBackId);

        ChildProcess current = deployment.startInstance("a").awaitReady();
        assertStateIsRestored(HttpTestClient.of(current), traffic, sentBackId);
        drainBacklogs(HttpTestClient.of(current), traffic);

        assertOnceAndInOrder(traffic, sentBackId);
        assertThat(current.terminate()).as(current::getOutput).isZero();
        assertThat(current.getOutput()).doesNotContain("ERROR", "lost from", "records ignored");
      }
    }
  }

  /** Returns the id of a released event, for a send-back. */
  private static long createStoredState(HttpTestClient http, TrafficDriver traffic) {
    http.postJson("/api/tenant/pause", Map.of("tenant", "paused"));
    Waits.waitUntil("the pause", () -> !http.getTenantReport("paused").path("pause").isNull());
    sendEvents(traffic, "paused", 40);
    sendEvents(traffic, "backlog", DAILY_LIMIT + 300);
    sendEvents(traffic, "quota", DAILY_LIMIT + 1);
    long sentBackId = traffic.sendEvent("sent-back", 0);
    traffic.pollUntil(
        "the first releases, and the backlog's tickets",
        () ->
            traffic.history.releases.size() == 2 * DAILY_LIMIT + 1
                && traffic.history.deadLetters.size() == 1
                && getWaitingCount(http, "backlog") == 300
                && getWaitingCount(http, "paused") == 40
                && getUnreadCount(RETRY_TOPIC) <= PARTITION_COUNT);
    return sentBackId;
  }

  /** An open transaction in each partition keeps the release from reading the records after it. */
  private static void killWithUnreadRetryRecords(
      ChildProcess release, TrafficDriver traffic, long sentBackId) {
    Map<String, Object> settings =
        Map.of(
            ProducerConfig.TRANSACTIONAL_ID_CONFIG,
            "upgrade-blocker",
            ProducerConfig.TRANSACTION_TIMEOUT_CONFIG,
            600_000);
    try (KafkaProducer<byte[], byte[]> blocker = getBroker().createProducer(settings);
        KafkaProducer<byte[], byte[]> consumerSide = getBroker().createProducer(Map.of())) {
      blocker.initTransactions();
      blocker.beginTransaction();
      for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        var _ =
            blocker.send(new ProducerRecord<>(RETRY_TOPIC, partition, null, toBytes("aborted")));
      }
      blocker.flush();

      ConsumerRecord<byte[], byte[]> released = traffic.finalRecordsById.get(sentBackId);
      var _ =
          consumerSide.send(
              new ProducerRecord<>(
                  RETRY_TOPIC,
                  released.partition(),
                  released.key(),
                  released.value(),
                  released.headers()));
      consumerSide.flush();
      sendEvents(traffic, "backlog", 200);
      Waits.waitUntil(
          "the release to commit 200 more tickets",
          () ->
              getUnreadCount(RETRY_TOPIC) > 200
                  && getWaitingCount(HttpTestClient.of(release), "backlog") == 500
                  && getUnreadCount(INPUT_TOPIC) == 0
                  && getUnreadCount(INPUT_TOPIC + "-sluice-limiter-rekey-repartition")
                      <= PARTITION_COUNT);
      release.close();

      assertThat(getUnreadCount(RETRY_TOPIC)).isGreaterThan(200);
      traffic.pollFor(500);
      assertThat(traffic.history.getReleases("sent-back")).hasSize(1);
      blocker.abortTransaction();
    }
  }

  private static void assertStateIsRestored(
      HttpTestClient http, TrafficDriver traffic, long sentBackId) {
    sendEvents(traffic, "paused", 10);
    sendEvents(traffic, "backlog", 20);
    sendEvents(traffic, "quota", 5);
    traffic.pollUntil(
        "the new events and the send-back",
        () ->
            traffic.history.deadLetters.size() + traffic.history.getReleases("quota").size()
                    >= DAILY_LIMIT + 6
                && traffic.history.getReleases("sent-back").size() >= 2
                && getWaitingCount(http, "backlog") == 520
                && getWaitingCount(http, "paused") == 50);
    traffic.pollFor(1000);

    assertThat(traffic.history.getReleases("quota")).hasSize(DAILY_LIMIT);
    assertThat(traffic.history.getReleases("backlog")).hasSize(DAILY_LIMIT);
    assertThat(traffic.history.getReleases("paused")).isEmpty();
    assertThat(http.getTenantReport("paused").path("heldBy").asText()).isEqualTo("pause");
    assertThat(TrafficDriver.getHeader(traffic.finalRecordsById.get(sentBackId), "sluice-attempts"))
        .isEqualTo("2");
  }

  private static void drainBacklogs(HttpTestClient http, TrafficDriver traffic) {
    http.postJson("/api/tenant/resume", Map.of("tenant", "paused"));
    http.postJson(
        "/api/tenant/override", Map.of("tenant", "backlog", "rate", "1000/s", "for", "1h"));
    traffic.awaitAllEvents();
  }

  private static void assertOnceAndInOrder(TrafficDriver traffic, long sentBackId) {
    EventHistory history = traffic.history;
    assertThat(history.deadLetters)
        .hasSize(6)
        .allMatch(deadLetter -> deadLetter.reason().equals("over-limit"))
        .allMatch(deadLetter -> history.sentEvents.get(deadLetter.id()).tenant().equals("quota"));
    // The send-back is the one expected repetition.
    List<EventHistory.ReleasedEvent> deliveries = history.getReleases("sent-back");
    assertThat(deliveries)
        .extracting(EventHistory.ReleasedEvent::id)
        .containsExactly(sentBackId, sentBackId);
    history.releases.remove(deliveries.getFirst());
    GuaranteeAssertions.assertExactlyOnce(history);
    GuaranteeAssertions.assertOrder(history);
  }

  /** Uses every partition, so that most events cross the rekey topic. */
  private static void sendEvents(TrafficDriver traffic, String tenant, int eventCount) {
    for (int index = 0; index < eventCount; index++) {
      traffic.sendEvent(tenant, index % PARTITION_COUNT);
    }
  }

  /** Returns -1 while the tenant's partition does not respond. */
  private static long getWaitingCount(HttpTestClient http, String tenant) {
    return HttpTestClient.parseJson(http.sendRequest("/api/tenant?tenant=" + tenant, null).body())
        .path("waitingEvents")
        .asLong(-1);
  }

  /** Includes transaction markers, of which one can follow each partition's committed offset. */
  private static long getUnreadCount(String topic) {
    long readCount = getBroker().sumGroupOffsets(INPUT_TOPIC + "-sluice", topic);
    return getBroker().sumEndOffsets(topic) - readCount;
  }
}
