package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TopicFixtures;
import dev.sluice.it.support.TrafficDriver;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests starts that would abandon a backlog, double a tenant's limit or deliver events again. */
@IntegrationTest
@Tag("slow")
class ConfigurationChangeIT {
  @TempDir Path directory;

  private void assertStartRejected(String flags, String... expectedFragments) {
    try (ChildProcess instance = ChildProcess.startInstance(directory.resolve("refused"), flags)) {
      assertThat(instance.awaitExit()).as(instance::getOutput).isEqualTo(2);
      assertThat(instance.getOutput()).contains(expectedFragments).doesNotContain("\tat ");
    }
  }

  /** Runs an instance until it has released one of ten events and queued the other nine. */
  private TrafficDriver createBacklogAndStop(String inputTopic, String flags) {
    try (ChildProcess instance =
        ChildProcess.startInstance(directory, flags + " --rate 1/h --burst 1").awaitReady()) {
      TrafficDriver traffic = TrafficDriver.forInput(inputTopic);
      IntStream.range(0, 10).forEach(_ -> traffic.sendEvent("a", 0));
      traffic.pollUntil("a backlog", () -> traffic.retriedAtMsById.size() == 9);
      assertThat(instance.terminate()).isZero();
      assertThat(instance.getOutput())
          .contains("Still waiting in this instance's partitions: 9 events");
      return traffic;
    }
  }

  @Test
  void rejectsChangeUntilBacklogIsEmptyAndOtherInstancesStop() {
    getBroker().createTopic("rule", 1);
    getBroker().createTopic("rule-2", 1);
    String flags = "--input rule --rate 100/s";
    try (TrafficDriver traffic = createBacklogAndStop("rule", "--input rule")) {
      Set<String> topics = getBroker().listTopics();
      assertStartRejected(
          flags + " --tenant header:id --retry elsewhere",
          "`tenant` was key, and is now header:id",
          "the retry topic was rule-retry",
          "events of 1 tenant still wait");
      assertStartRejected(
          "--name rule-sluice --input rule-2 --retry rule-retry --rate 1/s",
          "rule is no longer an input");
      assertStartRejected(
          flags + " --name renamed",
          "already limits rule into rule-allowed",
          "Set `name: rule-sluice`");
      assertThat(getBroker().listTopics()).isEqualTo(topics);

      try (ChildProcess oldInstance = ChildProcess.startInstance(directory, flags)) {
        traffic.awaitAllEvents();
        assertStartRejected(
            flags + " --tenant header:id", "other instances of rule-sluice still run");
        assertThat(oldInstance.terminate()).isZero();
      }
      try (ChildProcess reconfiguredInstance =
          ChildProcess.startInstance(directory, flags + " --tenant header:id")) {
        traffic.sendEvent("a", 0);
        traffic.awaitAllEvents();
        assertThat(reconfiguredInstance.getOutput()).contains("Changed since the last start");
      }
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      GuaranteeAssertions.assertOrder(traffic.history);
    }
  }

  @Test
  @SuppressWarnings("FutureReturnValueIgnored") // A failed send fails the later assertion.
  void stopsInstanceSuspendedDuringChangeAndRejectsChangeWithUnreadRetries() {
    getBroker().createTopic("asleep", 2);
    String flags = "--input asleep --rate 1/h --burst 1 --excess reject";
    try (ChildProcess oldInstance =
            ChildProcess.startInstance(directory.resolve("old"), flags).awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("asleep")) {
      oldInstance.sendSignal("STOP");
      try (ChildProcess reconfiguredInstance =
          ChildProcess.startInstance(directory, flags + " --tenant all").awaitReady()) {
        oldInstance.sendSignal("CONT");
        traffic.pollUntil(
            "the old instance to exit",
            () -> {
              traffic.sendEvent("tenant-" + traffic.getNextId(), (int) traffic.getNextId() % 2);
              return !oldInstance.process.isAlive();
            });
        traffic.awaitAllEvents();
        assertThat(oldInstance.awaitExit()).isEqualTo(2);
        assertThat(traffic.history.releases).hasSize(1);
        assertThat(reconfiguredInstance.terminate()).isZero();
      }
    }
    try (KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
      producer.send(new ProducerRecord<>("asleep-retry", TrafficDriver.toBytes("sent back")));
    }
    assertStartRejected(flags, "unread on asleep-retry");
  }

  @Test
  void rejectsPartiallyDeletedStateAndDiscardsStaleLocalState() {
    getBroker().createTopic("reset", 1);
    String flags = "--input reset --rate 100/s";
    try (TrafficDriver traffic = createBacklogAndStop("reset", "--input reset")) {
      Map<TopicPartition, OffsetAndMetadata> offsets = getBroker().getGroupOffsets("reset-sluice");
      awaitResult(getBroker().admin.deleteConsumerGroups(List.of("reset-sluice")).all());
      // Simulate an earlier release, which stored no snapshot of the offsets.
      TopicFixtures.writeDeploymentRecord(
          "reset-sluice", "offsets", "{\"format\":1,\"timeMs\":0,\"writeMark\":-1,\"topics\":{}}");
      assertStartRejected(
          flags,
          "has state but no offsets",
          "--topic reset --topic reset-retry --topic reset-sluice-limiter-rekey-repartition");
      getBroker().setGroupOffsets("reset-sluice", offsets);

      getBroker().increasePartitionCount("reset-sluice-limiter-rekey-repartition", 2);
      assertStartRejected(flags, "has 2 partitions; expected 1");
      getBroker().deleteTopicAndWait("reset-sluice-limiter-rekey-repartition");

      getBroker().deleteTopicAndWait("reset-sluice-limiter-backlog-changelog");
      assertStartRejected(flags, "backlog-changelog was deleted", "delete both");
      getBroker().deleteTopicAndWait("reset-sluice-limiter-tenants-changelog");
      try (ChildProcess restartedInstance = ChildProcess.startInstance(directory, flags)) {
        long id = traffic.sendEvent("a", 0);
        traffic.pollUntil("a new event", () -> traffic.finalRecordsById.containsKey(id));
        assertThat(traffic.finalRecordsById.keySet()).containsExactlyInAnyOrder(0L, id);
        assertThat(restartedInstance.getOutput())
            .contains("were deleted", "is discarded", "they held 9 waiting events");
        assertThat(
                TopicFixtures.getLossCount(
                    restartedInstance, "reset-sluice-limiter-tenants-changelog"))
            .isEqualTo(9);
      }
    }
  }

  @Test
  void raisesShortTombstoneRetentionAndInvalidatesStateOfStoppedInstance() {
    getBroker().createTopic("tombstones", 1);
    String flags = "--input tombstones --rate 100/s";
    String changelog = "tombstones-sluice-limiter-backlog-changelog";
    try (TrafficDriver traffic = createBacklogAndStop("tombstones", "--input tombstones")) {
      try (ChildProcess otherInstance =
          ChildProcess.startInstance(directory.resolve("other"), flags)) {
        traffic.awaitAllEvents();
        getBroker().setTopicConfig(changelog, "delete.retention.ms", "100");
        otherInstance
            .awaitOutput("has delete.retention.ms=100")
            .awaitOutput("may have missed tombstones");
        assertThat(getBroker().getTopicConfig(changelog, "delete.retention.ms"))
            .isEqualTo("86400000");
        assertThat(otherInstance.terminate()).isZero();
      }
      // This instance's local state still holds the nine events. It was down while the retention
      // was short.
      try (ChildProcess staleInstance = ChildProcess.startInstance(directory, flags)) {
        traffic.sendEvent("a", 0);
        traffic.awaitAllEvents();
        assertThat(staleInstance.getOutput())
            .contains("may have missed tombstones, so it is discarded");
      }
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
    }
  }

  @Test
  @SuppressWarnings("FutureReturnValueIgnored") // A failed send fails the later assertion.
  void rejectsNewerStateFormatWithoutWriting() {
    getBroker().createTopic("newer", 1);
    String changelog = "newer-sluice-limiter-tenants-changelog";
    createBacklogAndStop("newer", "--input newer").close();
    try (KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
      producer.send(
          new ProducerRecord<>(
              changelog, new byte[] {1}, new byte[] {ByteWriter.CURRENT_VERSION + 1, 42}));
    }
    String[] outputTopics = {
      changelog,
      "newer-sluice-limiter-backlog-changelog",
      "newer-allowed",
      "newer-retry",
      "newer-dlt"
    };
    Map<TopicPartition, Long> endOffsetsBefore = readEndOffsets(outputTopics);

    try (ChildProcess instance =
        ChildProcess.startInstance(directory, "--input newer --rate 100/s")) {
      assertThat(instance.awaitExit()).isEqualTo(1);
      assertThat(instance.getOutput())
          .contains(
              "Sluice stopped: stored data has format version " + (ByteWriter.CURRENT_VERSION + 1));
    }
    assertThat(readEndOffsets(outputTopics)).isEqualTo(endOffsetsBefore);
  }

  private static Map<TopicPartition, Long> readEndOffsets(String... topics) {
    try (KafkaConsumer<byte[], byte[]> consumer = getBroker().createConsumer(topics)) {
      return consumer.endOffsets(consumer.assignment());
    }
  }
}
