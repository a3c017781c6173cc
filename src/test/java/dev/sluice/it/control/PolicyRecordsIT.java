package dev.sluice.it.control;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that controls and policy edits still work after invalid records on the policies topic. */
@IntegrationTest
@Tag("slow")
class PolicyRecordsIT {
  private static final String TOPIC = "policy-records-sluice-limiter-policies";

  @TempDir Path directory;

  /** Returns the record's location in the format of the instance's log. */
  private static String writeRecord(int partition, String key, String value) throws Exception {
    try (KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
      long offset =
          producer
              .send(
                  new ProducerRecord<>(
                      TOPIC, partition, TrafficDriver.toBytes(key), TrafficDriver.toBytes(value)))
              .get()
              .offset();
      return "On topic %s, partition %d, the record at offset %d "
          .formatted(TOPIC, partition, offset);
    }
  }

  private static String formatControls(long version, long commandId) {
    return """
    {"format":1,"version":%d,"by":"x","change":"x","overrides":{},
     "pauses":{"\\\\x68eld":{"by":"x","sinceMs":9223372036854775807}},
     "commands":[{"id":%d,"action":"RESUME","all":false,"tenant":"x"}]}\
    """
        .formatted(version, commandId);
  }

  private static void assertPurgeWorks(HttpTestClient http, TrafficDriver traffic, String tenant) {
    http.postJson("/api/tenant/pause", Map.of("tenant", tenant));
    IntStream.range(0, 5).forEach(_ -> traffic.sendEvent(tenant, 0));
    http.awaitTenantReport(tenant, report -> report.required("waitingEvents").asLong() == 5);
    int deadLettersBefore = traffic.history.deadLetters.size();
    http.postJson("/api/tenant/purge", Map.of("tenant", tenant, "confirm", true));
    traffic.awaitAllEvents();
    assertThat(traffic.history.deadLetters).hasSize(deadLettersBefore + 5);
  }

  @Test
  void appliesControlsAndPoliciesAfterInvalidRecords() throws Exception {
    try (TestDeployment deployment =
        new TestDeployment(
            directory, "policy-records", 1, TestDeployment.formatDefaultPolicy("100/s"))) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      try (TrafficDriver traffic = TrafficDriver.forInput("policy-records")) {
        for (String key : List.of("policies/2/x", "controls/1/x", "redrive/x", "other")) {
          for (String value : List.of("{\"format\":2}", "{\"format\":2147483647}")) {
            instance.awaitOutput(writeRecord(0, key, value) + "is ignored");
          }
        }
        instance.awaitOutput(
            writeRecord(0, "controls/5/x", formatControls(Long.MAX_VALUE, 1))
                + "is ignored: version 9223372036854775807 is out of range");
        instance.awaitOutput(
            writeRecord(0, "controls/6/x", formatControls(6, Long.MAX_VALUE))
                + "has a command that is ignored");
        assertPurgeWorks(http, traffic, "first");
        assertThat(http.postJson("/api/tenant/resume", Map.of("tenant", "held")).toString())
            .contains("is resumed");
        http.awaitTenantReport("held", report -> report.required("pause").isNull());

        // Write the highest valid version and command id, and then a tombstone for that record.
        writeRecord(0, "controls/7/x", formatControls(1_000_000_005, (1L << 61) + 1_000_000_005));
        instance.awaitOutput("Controls version 1000000005 is active");
        instance.awaitOutput(writeRecord(0, "controls/7/x", null) + "is ignored: it deletes");
        assertPurgeWorks(http, traffic, "second");

        getBroker().increasePartitionCount(TOPIC, 2);
        instance.awaitOutput(
            writeRecord(1, "controls/8/x", formatControls(1_000_000_010, 1))
                + "is ignored: only partition 0");

        writeRecord(
            0,
            "policies/9/x",
            """
            {"format":1,"version":9,"timeMs":-9223372036854775808,"by":"x","note":"",
             "fileDigest":"x","locked":true,"yaml":"[{name: default, limits: unlimited}]"}\
            """);
        instance.awaitOutput("Policies version 9 is active");
        assertThat(instance.terminate()).isZero();
        HttpTestClient restartedClient =
            HttpTestClient.of(deployment.startInstance("a").awaitReady());
        restartedClient.postJson(
            "/api/policies/apply", Map.of("yaml", TestDeployment.formatDefaultPolicy("5/s")));

        // On a recreated topic, the active version number is out of range.
        getBroker().deleteTopic(TOPIC);
        Waits.waitUntil("the topic", () -> getBroker().listTopics().contains(TOPIC));
        Waits.waitUntil("a pause", () -> pauseTenant(restartedClient, "third") == 200);
        assertPurgeWorks(restartedClient, traffic, "third");
        restartedClient.awaitTenantReport(
            "second", report -> report.required("heldBy").asText().equals("pause"));
      }
    }
  }

  private static int pauseTenant(HttpTestClient http, String tenant) {
    return http.sendRequest("/api/tenant/pause", "{\"tenant\":\"" + tenant + "\"}").statusCode();
  }
}
