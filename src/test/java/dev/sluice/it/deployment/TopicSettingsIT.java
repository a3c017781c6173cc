package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the retention, durability and compression settings of created and existing topics. */
@IntegrationTest
@Tag("slow")
class TopicSettingsIT {
  @TempDir Path directory;

  @Test
  void createsTopicsWithBoundedRetentionAndInputDurabilityAndCompression() {
    getBroker()
        .createTopic(
            "durable",
            1,
            "retention.ms",
            "-1",
            "retention.bytes",
            "1073741824",
            "compression.type",
            "zstd",
            "unclean.leader.election.enable",
            "false",
            "flush.ms",
            "5000");
    try (ChildProcess instance =
            ChildProcess.startInstance(directory, "--input durable --rate 10/s").awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("durable")) {
      traffic.sendEvent("a", 0);
      traffic.awaitAllEvents();
      assertThat(instance.terminate()).isZero();
    }

    List<String> createdTopics =
        getBroker().listTopics().stream().filter(topic -> topic.startsWith("durable-")).toList();
    assertThat(createdTopics).hasSize(8);
    for (String topic : createdTopics) {
      assertThat(getBroker().getTopicConfig(topic, "compression.type")).as(topic).isEqualTo("zstd");
      assertThat(getBroker().getTopicConfig(topic, "flush.ms")).as(topic).isEqualTo("5000");
      ConfigEntry uncleanElection =
          getBroker().describeTopicConfig(topic, "unclean.leader.election.enable");
      assertThat(uncleanElection.value()).isEqualTo("false");
      assertThat(uncleanElection.source()).isEqualTo(ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG);
    }
    assertThat(getBroker().getTopicConfig("durable-allowed", "retention.bytes"))
        .isEqualTo("1073741824");
    assertThat(getBroker().getTopicConfig("durable-retry", "retention.ms")).isEqualTo("604800000");
    assertThat(getBroker().getTopicConfig("durable-dlt", "retention.ms")).isEqualTo("2592000000");
  }

  @Test
  void raisesLossySettingsAtStartAndAtRuntime() {
    String rekeyTopic = "lossy-sluice-limiter-rekey-repartition";
    String changelog = "lossy-sluice-limiter-backlog-changelog";
    getBroker().createTopic("lossy", 1);
    getBroker().createTopic("lossy-retry", 1, "retention.ms", "60000");
    getBroker().createTopic(rekeyTopic, 1);
    getBroker().createTopic(changelog, 1, "cleanup.policy", "compact", "max.message.bytes", "1000");
    try (ChildProcess instance =
        ChildProcess.startInstance(directory, "--input lossy --rate 10/s").awaitReady()) {
      assertThat(getBroker().getTopicConfig("lossy-retry", "retention.ms")).isEqualTo("604800000");
      assertThat(getBroker().getTopicConfig(rekeyTopic, "retention.ms")).isEqualTo("-1");
      assertThat(getBroker().getTopicConfig(changelog, "max.message.bytes")).isEqualTo("1048588");

      getBroker().setTopicConfig("lossy-retry", "retention.bytes", "1000");

      instance.awaitOutput("Raised retention.bytes of topic lossy-retry from 1000 to -1");
    }
  }

  /** The input's {@code retention.ms} of 2 s replaces the default purge delay of 1 hour. */
  @Test
  void deletesProcessedRecordsOnlyFromRetryTopicCreatedBySluice() {
    getBroker().createTopic("own", 1, "retention.ms", "2000");
    getBroker().createTopic("lent", 1, "retention.ms", "2000");
    getBroker().createTopic("lent-retry", 1);
    String flags = " --rate 10/s --wait-in-place 0";
    try (ChildProcess existingTopicInstance =
            ChildProcess.startInstance(directory.resolve("lent"), "--input lent" + flags)
                .awaitReady();
        ChildProcess createdTopicInstance =
            ChildProcess.startInstance(directory.resolve("own"), "--input own" + flags)
                .awaitReady()) {
      for (String inputTopic : List.of("lent", "own")) {
        try (TrafficDriver traffic = TrafficDriver.forInput(inputTopic)) {
          IntStream.range(0, 30).forEach(_ -> traffic.sendEvent("a", 0));
          traffic.awaitAllEvents();
          assertThat(traffic.history.releases).hasSize(30);
        }
      }

      Waits.waitUntil("the deletion", () -> getBroker().getStartOffset("own-retry") >= 15);

      assertThat(getBroker().sumEndOffsets("lent-retry")).isGreaterThan(15);
      assertThat(getBroker().getStartOffset("lent-retry")).isZero();
      assertThat(createdTopicInstance.terminate()).isZero();
      assertThat(existingTopicInstance.terminate()).isZero();
      assertThat(createdTopicInstance.getOutput()).doesNotContain("WARN", "ERROR");
    }
  }
}
