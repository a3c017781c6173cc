package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static dev.sluice.it.support.TopicFixtures.deleteAllRecords;
import static dev.sluice.it.support.TopicFixtures.getLossCount;
import static dev.sluice.it.support.TopicFixtures.writeRecords;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TopicFixtures;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests records that are deleted before they are read, and missing or out-of-range offsets. */
@IntegrationTest
@Tag("slow")
class OffsetsIT {
  @TempDir Path directory;

  @Test
  void countsDeletedUnreadRecordsOnceAndSkipsNoOthers() {
    String flags = "--input unread --rate 1000/s -X auto.offset.reset=latest";
    String rekeyTopic = "unread-sluice-limiter-rekey-repartition";
    getBroker().createTopic("unread", 3);
    writeRecords("unread", 0, 10, "a", "deleted before the first start");
    deleteAllRecords("unread", 0);
    writeRecords("unread", 0, 10, "a", "skipped by the first start");
    try (ChildProcess firstInstance = ChildProcess.startInstance(directory, flags).awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("unread")) {
      traffic.sendEvent("a", 0);
      traffic.awaitAllEvents();
      writeAbortedTransaction("unread", 2);
      assertThat(getLossCount(firstInstance, "unread")).isZero();
      assertThat(firstInstance.terminate()).isZero();

      // Partition 1 has no committed offset, and partition 2 has only an aborted transaction.
      writeRecords("unread", 0, 500, "a", "lost");
      writeRecords("unread", 1, 30, "a", "lost");
      writeRecords("unread-retry", 1, 7, "a", "lost send-back");
      writeRecords(rekeyTopic, 1, 4, "a", "lost");
      List.of(0, 1, 2).forEach(partition -> deleteAllRecords("unread", partition));
      deleteAllRecords("unread-retry", 1);
      deleteAllRecords(rekeyTopic, 1);
      traffic.sendEvent("a", 0);
      try (ChildProcess secondInstance =
          ChildProcess.startInstance(directory, flags).awaitReady()) {
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        awaitLossCounts(secondInstance, Map.of("unread", 530L, "unread-retry", 7L, rekeyTopic, 4L));
        String message = "Offsets 21 to 520 of topic unread, partition 0, were deleted";
        assertThat(secondInstance.getOutput()).contains(message);
        assertThat(
                HttpTestClient.of(secondInstance)
                    .getJson("/api/overview")
                    .required("problems")
                    .toString())
            .contains(message);
        assertThat(secondInstance.terminate()).isZero();
      }

      // Partition 1 is out of range again, because nothing has been committed there.
      getBroker().increasePartitionCount("unread", 4);
      try (TrafficDriver laterTraffic = TrafficDriver.forInput("unread")) {
        laterTraffic.seekToEnd();
        laterTraffic.sendEvent("b", 1);
        laterTraffic.sendEvent("c", 3);
        laterTraffic.pollFor(500);
        try (ChildProcess thirdInstance =
            ChildProcess.startInstance(directory, flags).awaitReady()) {
          laterTraffic.awaitAllEvents();
          GuaranteeAssertions.assertExactlyOnce(laterTraffic.history);
          assertThat(getLossCount(thirdInstance, "unread")).isEqualTo(530);
          assertThat(thirdInstance.getOutput()).doesNotContain("were deleted");
        }
      }
    }
  }

  @Test
  void countsLossesWhileRunningAndAfterTopicDeletion() {
    String flags = "--input running --rate 1000/s";
    getBroker().createTopic("running", 1);
    try (ChildProcess instance = ChildProcess.startInstance(directory, flags).awaitReady()) {
      // A drain pauses the input, so these records stay unread while the instance runs.
      runDrain("");
      writeRecords("running", 0, 50, "a", "lost");
      deleteAllRecords("running", 0);
      runDrain(" --cancel");
      awaitLossCounts(instance, Map.of("running", 50L));

      runDrain("");
      // The command can exit during the instance's restart, which must still write its record.
      Waits.waitUntil(
          "the third restart",
          () ->
              instance.getOutput().lines().filter(line -> line.contains("Ready, with")).count()
                  >= 4);
      // The snapshot monitor fails while the topic rejects its record, and then continues.
      String deploymentTopic = "running-sluice-limiter-deployment";
      getBroker().setTopicConfig(deploymentTopic, "max.message.bytes", "100");
      Waits.waitUntil(
          "the size limit",
          () -> getBroker().getTopicConfig(deploymentTopic, "max.message.bytes").equals("100"));
      writeRecords("running", 0, 20, "a", "lost");
      instance.awaitOutput("Background task \"snapshots\" failed");
      getBroker().setTopicConfig(deploymentTopic, "max.message.bytes", "1048588");
      Waits.waitUntil("the snapshot", () -> readSnapshot("running").contains(",70]"));
      getBroker().deleteTopic("running");
      assertThat(instance.awaitExit()).isEqualTo(2);
    }
    getBroker().createTopic("running", 1);
    try (ChildProcess instance = ChildProcess.startInstance(directory, flags).awaitReady()) {
      assertThat(instance.getOutput())
          .contains("Topic running was deleted", "partition 0, offsets 50 to 69");
      awaitLossCounts(instance, Map.of("running", 70L, "running-retry", 0L));
    }
  }

  @Test
  void restoresExpiredOffsetsFromSnapshotOrRejectsStart() {
    String flags =
        "--name expired-sluice --output expired-allowed --retry expired-retry --dead-letter expired-dlt --rate 1000/s --input ";
    getBroker().createTopic("expired", 2);
    getBroker().createTopic("expired-other", 2);
    try (ChildProcess firstInstance =
            ChildProcess.startInstance(directory, flags + "expired,expired-other").awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("expired")) {
      traffic.sendEvent("a", 0);
      traffic.sendEvent("b", 1);
      traffic.awaitAllEvents();
      assertThat(firstInstance.terminate()).isZero();

      deleteOffset("expired", 0);
      traffic.sendEvent("a", 0);
      try (ChildProcess restoredInstance =
          ChildProcess.startInstance(directory, flags + "expired,expired-other")) {
        traffic.awaitAllEvents();
        assertThat(restoredInstance.getOutput())
            .contains("Restored the expired or deleted offsets", "expired,0,1");
        assertThat(restoredInstance.terminate()).isZero();
      }

      try (ChildProcess instanceWithoutInput =
          ChildProcess.startInstance(directory, flags + "expired-other").awaitReady()) {
        assertThat(instanceWithoutInput.terminate()).isZero();
      }
      deleteOffset("expired", 0);
      deleteOffset("expired", 1);
      traffic.sendEvent("b", 1);
      try (ChildProcess instanceWithInput =
          ChildProcess.startInstance(directory, flags + "expired,expired-other")) {
        traffic.awaitAllEvents();
        assertThat(instanceWithInput.terminate()).isZero();
      }
      GuaranteeAssertions.assertExactlyOnce(traffic.history);

      // Simulate a crash: events were committed after the last snapshot.
      TopicFixtures.writeDeploymentRecord(
          "expired-sluice",
          "offsets",
          readSnapshot("expired").replaceFirst("\"writeMark\":\\d+", "\"writeMark\":1"));
      writeRecords("expired", 1, 1, "b", "read or unread");
      deleteOffset("expired", 1);
      try (ChildProcess rejectedInstance =
          ChildProcess.startInstance(directory, flags + "expired,expired-other")) {
        assertThat(rejectedInstance.awaitExit()).as(rejectedInstance::getOutput).isEqualTo(2);
        assertThat(rejectedInstance.getOutput()).contains("has lost offsets", "expired,1,2");
      }
    }
  }

  private void runDrain(String options) {
    try (ChildProcess command =
        ChildProcess.launchSluice(
            directory,
            Map.of(),
            "drain --input running --bootstrap-server " + getBroker().bootstrapServers + options)) {
      assertThat(command.awaitExit()).as(command::getOutput).isZero();
    }
  }

  private static void awaitLossCounts(ChildProcess instance, Map<String, Long> expectedCounts) {
    expectedCounts.forEach((topic, expectedCount) -> {
      Waits.waitUntil(
          "the losses of " + topic, () -> getLossCount(instance, topic) >= expectedCount);
      assertThat(getLossCount(instance, topic)).as(instance::getOutput).isEqualTo(expectedCount);
    });
  }

  private static String readSnapshot(String inputTopic) {
    return new String(
        TopicFixtures.readLastRecordByKey(inputTopic + "-sluice-limiter-deployment")
            .get("offsets")
            .value(),
        UTF_8);
  }

  private static void deleteOffset(String inputTopic, int partition) {
    awaitResult(
        getBroker()
            .admin
            .deleteConsumerGroupOffsets(
                inputTopic + "-sluice", Set.of(new TopicPartition(inputTopic, partition)))
            .all());
  }

  private static void writeAbortedTransaction(String topic, int partition) {
    try (KafkaProducer<byte[], byte[]> producer =
        getBroker().createProducer(Map.of("transactional.id", "aborting"))) {
      producer.initTransactions();
      producer.beginTransaction();
      var _ =
          producer.send(new ProducerRecord<>(topic, partition, TrafficDriver.toBytes("a"), null));
      producer.flush();
      producer.abortTransaction();
    }
  }
}
