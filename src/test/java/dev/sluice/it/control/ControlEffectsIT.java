package dev.sluice.it.control;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that tenant controls and policy entries that report success also take effect. */
@IntegrationTest
class ControlEffectsIT {
  private static final String NAME_WITH_NO_BREAK_SPACE = "Acme," + (char) 0xA0 + "Inc";

  @TempDir static Path directory;
  private static TestDeployment deployment;
  private static ChildProcess instance;
  private static HttpTestClient http;
  private static TrafficDriver traffic;

  @BeforeAll
  static void startInstance() throws IOException {
    String sixteenLimits =
        IntStream.rangeClosed(1, 16)
            .mapToObj("{algorithm: fixed-window, rate: 1GiB/%ds}"::formatted)
            .collect(joining(", "));
    deployment =
        new TestDeployment(
            directory,
            "control-effects",
            2,
            """
            policies:
              - {name: denied, tenants: ['\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\xc8', "%s"], limits: blocked}
              - {name: sixteen, tenants: [many], limits: [%s]}
              - {name: quota, tenants: [spent], limits: [{algorithm: sliding-log, rate: 3/d}]}
              - {name: default, max-attempts: 1, limits: unlimited}
            """
                .formatted(NAME_WITH_NO_BREAK_SPACE, sixteenLimits));
    instance = deployment.startInstance("a").awaitReady();
    http = HttpTestClient.of(instance);
    traffic = TrafficDriver.forInput("control-effects");
  }

  @AfterAll
  static void stopInstance() {
    traffic.close();
    deployment.close();
  }

  private static void awaitCounts(String tenant, int releasedCount, int waitingCount) {
    traffic.pollUntil(
        releasedCount + " released events",
        () -> traffic.history.getReleases(tenant).size() == releasedCount);
    http.awaitTenantReport(
        tenant, report -> report.required("waitingEvents").asInt() == waitingCount);
  }

  @Test
  void resetReleasesOneQuotaOfQueuedEvents() {
    IntStream.range(0, 10).forEach(_ -> traffic.sendEvent("spent", 0));
    awaitCounts("spent", 3, 7);
    assertThat(deployment.runCommand(0, "tenants reset spent --url " + instance.getUrl()))
        .contains("Its balances are full");
    awaitCounts("spent", 6, 4);
    http.postJson("/api/tenant/pause", Map.of("tenant", "spent"));
    assertThat(
            http.postJson("/api/tenant/reset", Map.of("tenant", "spent"))
                .required("message")
                .asText())
        .contains("still paused");
    http.postJson("/api/tenant/resume", Map.of("tenant", "spent"));
    awaitCounts("spent", 9, 1);
    traffic.pollFor(1000);
    // The history also holds the events of the other test methods.
    assertThat(traffic.history.getReleases("spent"))
        .hasSize(9)
        .extracting(EventHistory.ReleasedEvent::id)
        .isSorted();
  }

  @Test
  void enforcesOverrideOnPolicyWithSixteenLimits() {
    http.postJson(
        "/api/tenant/override",
        Map.of("tenant", "many", "rate", "2/d", "algorithm", "sliding-log", "for", "1h"));
    IntStream.range(0, 5).forEach(_ -> traffic.sendEvent("many", 0));
    awaitCounts("many", 2, 3);
  }

  @Test
  void resumeAllEndsSendBackPauseWithoutBacklog() throws Exception {
    long id = traffic.sendEvent("returned", 0);
    traffic.pollUntil("the first delivery", () -> traffic.finalRecordsById.containsKey(id));
    ProducerRecord<byte[], byte[]> sendBack =
        new ProducerRecord<>(
            "control-effects-retry",
            0,
            TrafficDriver.toBytes("returned"),
            null,
            traffic.finalRecordsById.get(id).headers());
    sendBack.headers().add("retry-after", TrafficDriver.toBytes("3000"));
    try (KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
      producer.send(sendBack).get();
    }
    http.awaitTenantReport(
        "returned",
        report ->
            report.required("resumesInMs").asLong() > 0
                && report.required("waitingEvents").asInt() == 0);

    http.postJson("/api/tenant/resume", Map.of("all", true));
    http.awaitTenantReport("returned", report -> report.required("resumesInMs").isNull());
    traffic.sendEvent("returned", 0);
    awaitCounts("returned", 2, 0);
  }

  @Test
  void matchesBinaryAndQuotedNamesAfterShowAndApply() throws IOException {
    String urlFlag = " --url " + instance.getUrl();
    Files.writeString(
        directory.resolve("shown.yaml"), deployment.runCommand(0, "policies show" + urlFlag));
    assertThat(deployment.runCommand(0, "policies apply shown.yaml" + urlFlag))
        .contains("No changes");

    Map<Long, String> expectedTopics =
        Map.of(
            sendKey(ByteBuffer.allocate(8).putLong(200).array()), "control-effects-dlt",
            sendKey(ByteBuffer.allocate(8).putLong(201).array()), "control-effects-allowed",
            sendKey(TrafficDriver.toBytes(NAME_WITH_NO_BREAK_SPACE)), "control-effects-dlt",
            sendKey(TrafficDriver.toBytes("Acme, Inc")), "control-effects-allowed");
    traffic.pollUntil(
        "the events", () -> traffic.finalRecordsById.keySet().containsAll(expectedTopics.keySet()));
    expectedTopics.forEach(
        (id, topic) -> assertThat(traffic.finalRecordsById.get(id).topic()).isEqualTo(topic));
  }

  private static long sendKey(byte[] key) {
    return traffic.sendEvent("named", 1, traffic.createRecord(0, null, key, null));
  }
}
