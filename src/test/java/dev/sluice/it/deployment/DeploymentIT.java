package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests starting, stopping and scaling {@code sluice run}. */
@IntegrationTest
class DeploymentIT {
  @TempDir Path directory;

  @Test
  void createsMissingTopicsFromInputSettings() {
    getBroker()
        .createTopic(
            "model",
            5,
            "max.message.bytes",
            "3000000",
            "retention.ms",
            "-1",
            "cleanup.policy",
            "compact");
    try (ChildProcess instance =
        ChildProcess.startInstance(directory, "--input model --rate 10KB/s")) {
      instance.awaitReady();
      assertThat(
              List.of(
                  instance.getHealthStatus("live"),
                  instance.getHealthStatus("ready"),
                  instance.getHealthStatus("other")))
          .containsExactly(200, 200, 404);
      try (TrafficDriver traffic =
          new TrafficDriver(
              "model",
              Map.of(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, 3_000_000),
              "model-allowed")) {
        traffic.sendEvent(
            "a", 1, traffic.createRecord(4, null, TrafficDriver.toBytes("a"), new byte[2_900_000]));
        traffic.awaitAllEvents();
        assertThat(traffic.history.releases)
            .as("the default burst fits the largest input")
            .hasSize(1);
      }
      assertThat(instance.terminate()).isZero();
      assertThat(instance.getOutput().lines()).hasSizeLessThan(10);
    }

    for (String topic :
        List.of(
            "model-allowed",
            "model-retry",
            "model-dlt",
            "model-sluice-limiter-rekey-repartition")) {
      assertThat(getBroker().getPartitionCount(topic)).isEqualTo(5);
      assertThat(Integer.parseInt(getBroker().getTopicConfig(topic, "max.message.bytes")))
          .isGreaterThan(3_000_000);
    }
    assertThat(getBroker().getTopicConfig("model-allowed", "cleanup.policy")).isEqualTo("compact");
    assertThat(getBroker().getTopicConfig("model-retry", "cleanup.policy")).isEqualTo("delete");
    assertThat(getBroker().getTopicConfig("model-retry", "retention.ms")).isEqualTo("604800000");
    assertThat(getBroker().getTopicConfig("model-dlt", "retention.ms")).isEqualTo("2592000000");
    assertThat(
            awaitResult(getBroker().admin.describeConsumerGroups(List.of("model-sluice")).all())
                .get("model-sluice")
                .members())
        .as("group members after SIGTERM")
        .isEmpty();
  }

  @Test
  void rejectsUnsuitableTopicsWithoutCreatingAny() {
    getBroker().createTopic("payments", 3);
    getBroker().createTopic("narrow", 2);
    getBroker().createTopic("compacted", 3, "cleanup.policy", "compact");
    Set<String> topicsBefore = getBroker().listTopics();

    assertStartRejected(
        "--input paymnets", "\"paymnets\" does not exist. Did you mean \"payments\"?");
    assertStartRejected("--input payments --retry narrow", "has 2 of the 3 partitions");
    assertStartRejected("--input payments --dead-letter compacted", "is compacted");
    assertThat(getBroker().listTopics()).isEqualTo(topicsBefore);
  }

  private void assertStartRejected(String flags, String expectedMessage) {
    try (ChildProcess instance = ChildProcess.startInstance(directory, flags + " --rate 1/s")) {
      assertThat(instance.awaitExit()).isEqualTo(2);
      assertThat(instance.getOutput()).contains(expectedMessage).doesNotContain("\tat ");
    }
  }

  @Test
  @Tag("slow")
  void reportsAddressOfUnreachableBroker() throws IOException {
    String unusedAddress = KafkaTestClient.findFreeAddress();
    try (ChildProcess instance =
        ChildProcess.startInstance(
            directory, "--input in --rate 1/s --bootstrap-server " + unusedAddress)) {
      assertThat(List.of(instance.getHealthStatus("live"), instance.getHealthStatus("ready")))
          .containsExactly(200, 503);
      assertThat(instance.awaitExit()).isEqualTo(1);
      assertThat(instance.getOutput())
          .contains("Kafka at " + unusedAddress + " does not respond")
          .doesNotContain("\tat ");
    }
  }

  @Test
  @Tag("slow")
  void rebalancesAndDrainsBacklogAfterPartitionsAreAdded() {
    getBroker().createTopic("scale", 4);
    getBroker().createTopic("scale-allowed", 3);
    String flags = "--input scale --rate 100/s --timestamp release -X metadata.max.age.ms=1000";
    List<String> tenants = List.of("a", "b", "c", "d", "e", "f");
    try (ChildProcess firstInstance =
            ChildProcess.startInstance(directory.resolve("1"), flags).awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("scale")) {
      sendToEachTenant(traffic, tenants, 4, 2000);
      try (ChildProcess secondInstance =
          ChildProcess.startInstance(directory.resolve("2"), flags)) {
        Pattern twoPartitions = Pattern.compile("partitions \\[\\d, \\d]");
        traffic.pollUntil(
            "two partitions on the second instance",
            () -> twoPartitions.matcher(secondInstance.getOutput()).find());
        assertThat(firstInstance.terminate()).isZero();
        secondInstance.awaitOutput("partitions [0, 1, 2, 3]");
        getBroker().increasePartitionCount("scale", 6);
        secondInstance.awaitOutput("partitions [0, 1, 2, 3, 4, 5]");
        sendToEachTenant(traffic, tenants, 6, 120);
        traffic.awaitAllEvents();
        assertThat(secondInstance.terminate()).isZero();
      }

      EventHistory history = traffic.history;
      GuaranteeAssertions.assertExactlyOnce(history);
      GuaranteeAssertions.assertOrder(history);
      tenants.forEach(tenant ->
          GuaranteeAssertions.assertRateBound(history, tenant, Limit.tokenBucket("100/s", 100)));
      assertThat(history.releases)
          .allMatch(
              release -> release.partition() == history.getSentEvent(release).partition() % 3);
    }
  }

  private static void sendToEachTenant(
      TrafficDriver traffic, List<String> tenants, int partitionCount, int eventsPerTenant) {
    for (int i = 0; i < eventsPerTenant; i++) {
      for (String tenant : tenants) {
        traffic.sendEvent(tenant, i % partitionCount);
      }
    }
  }

  @Test
  @Tag("slow")
  void isolatesDeploymentsThatShareRetryTopic() {
    getBroker().createTopic("both", 2);
    try (ChildProcess firstDeployment =
            ChildProcess.startInstance(directory.resolve("1"), "--input both --rate 200/s")
                .awaitReady();
        ChildProcess secondDeployment =
            ChildProcess.startInstance(
                    directory.resolve("2"),
                    "--input both --rate 200/s --name other --output other-allowed")
                .awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("both");
        TrafficDriver secondTraffic = new TrafficDriver("both", Map.of(), "other-allowed")) {
      sendToEachTenant(traffic, List.of("a"), 2, 800);
      secondTraffic.history.sentEvents.putAll(traffic.history.sentEvents);
      traffic.awaitAllEvents();
      secondTraffic.awaitAllEvents();

      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      GuaranteeAssertions.assertExactlyOnce(secondTraffic.history);
      assertThat(firstDeployment.terminate()).isZero();
      assertThat(firstDeployment.getOutput()).contains("records ignored");
      assertThat(secondDeployment.terminate()).isZero();
    }
  }

  @Test
  @Tag("slow")
  void dropsAndCountsOnlyExcessEventsDuringCatchUp() {
    getBroker().createTopic("outage", 4);
    getBroker().createTopic("outage-allowed", 4);
    try (TrafficDriver traffic = new TrafficDriver("outage", Map.of(), "outage-allowed")) {
      long outageStartMs = System.currentTimeMillis() - 15_000;
      for (int i = 0; i < 750; i++) {
        traffic.sendEvent(
            "compliant",
            1,
            traffic.createRecord(
                i % 4, outageStartMs + i * 20L, TrafficDriver.toBytes("compliant"), null));
      }
      IntStream.range(0, 300)
          .forEach(_ ->
              traffic.sendEvent(
                  "flood",
                  1,
                  traffic.createRecord(0, outageStartMs, TrafficDriver.toBytes("flood"), null)));
      try (ChildProcess instance =
          ChildProcess.startInstance(directory, "--input outage --rate 100/s --excess drop")) {
        traffic.pollUntil(
            "the compliant tenant", () -> traffic.history.getReleases("compliant").size() == 750);
        assertThat(instance.terminate()).isZero();

        int releasedCount = traffic.history.getReleases("flood").size();
        assertThat(releasedCount).isBetween(100, 200);
        assertThat(instance.getOutput()).contains((300 - releasedCount) + " dropped");
      }
    }
  }
}
