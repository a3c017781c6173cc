package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TopicFixtures;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests records on the deployment topic that Sluice did not write. */
@IntegrationTest
@Tag("slow")
class DeploymentTopicIT {
  private static final String TOPIC = "foreign-sluice-limiter-deployment";
  private static final String FLAGS = "--input foreign --rate 100/s";
  private static final String STOPPED_INTAKE_JSON =
      "{\"format\":1,\"stopped\":true,\"handedTo\":[]}";

  @TempDir Path directory;

  @Test
  void ignoresUnrecognisedRecordsAndStopsOnNewerFormat() {
    getBroker().createTopic("foreign", 2);
    getBroker().createTopic(TOPIC, 1, "cleanup.policy", "compact");
    TopicFixtures.writeRecords(TOPIC, 0, 1, "intake", STOPPED_INTAKE_JSON);
    TopicFixtures.writeRecords(TOPIC, 0, 1, "deployment", "{\"version\":4}");
    try (ChildProcess firstInstance = ChildProcess.startInstance(directory, FLAGS).awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("foreign")) {
      assertThat(firstInstance.getOutput())
          .contains("topic " + TOPIC + ", partition 0, offset 1: ");
      String validJson = readLastValue("deployment");
      writeUnrecognisedRecords(validJson);
      firstInstance.awaitOutput("it is a tombstone");
      awaitRepair(validJson);
      traffic.sendEvent("a", 0);
      traffic.awaitAllEvents();
      assertThat(firstInstance.getOutput()).doesNotContain("Restarting Kafka Streams");

      getBroker().deleteTopic(TOPIC);
      firstInstance.awaitOutput("Restarting Kafka Streams");
      Waits.waitUntil("the topic to be recreated", () -> getBroker().listTopics().contains(TOPIC));
      awaitRepair(validJson);
      assertThat(firstInstance.terminate()).isZero();

      writeUnrecognisedRecords(validJson);
      try (ChildProcess secondInstance =
          ChildProcess.startInstance(directory, FLAGS).awaitReady()) {
        traffic.sendEvent("a", 0);
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        awaitRepair(validJson);

        TopicFixtures.writeDeploymentRecord(
            "foreign-sluice", "deployment", validJson.replace("\"version\":3", "\"version\":4"));
        assertThat(secondInstance.awaitExit()).isEqualTo(1);
        assertThat(secondInstance.getOutput()).contains("format version 4");
      }
    }
  }

  private static void writeUnrecognisedRecords(String validJson) {
    for (String value :
        List.of(
            "garbage",
            validJson.replace("\"version\":3", "\"version\":4"),
            validJson.replace("\"partitions\":2", "\"partitions\":2147483647"),
            validJson.replace("\"key\"", "\"all\""))) {
      assertThat(value).isNotEqualTo(validJson);
      TopicFixtures.writeRecords(TOPIC, 0, 1, "deployment", value);
    }
    TopicFixtures.writeRecords(TOPIC, 0, 1, "intake", STOPPED_INTAKE_JSON);
    TopicFixtures.writeRecords(TOPIC, 0, 1, "offsets", "{\"format\":2}");
    TopicFixtures.writeRecords(TOPIC, 0, 1, "deployment", null);
  }

  /** Waits until compaction would keep only valid records. */
  private static void awaitRepair(String validJson) {
    Waits.waitUntil(
        "the valid records to be written again",
        () -> {
          Map<String, ConsumerRecord<byte[], byte[]>> lastByKey =
              TopicFixtures.readLastRecordByKey(TOPIC);
          return lastByKey.keySet().containsAll(List.of("deployment", "intake"))
              && lastByKey.values().stream()
                  .allMatch(record -> TrafficDriver.getHeader(record, "sluice-checksum") != null);
        });
    assertThat(readLastValue("deployment")).isEqualTo(validJson);
    assertThat(readLastValue("intake")).contains("\"stopped\":false");
  }

  private static String readLastValue(String key) {
    return new String(TopicFixtures.readLastRecordByKey(TOPIC).get(key).value(), UTF_8);
  }
}
