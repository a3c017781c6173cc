package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TopicFixtures;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests offset adoption and handover with groups that do not use the classic protocol. */
@IntegrationTest
@Tag("slow")
class GroupTypesIT {
  private static final String POLICIES = TestDeployment.formatDefaultPolicy("1000/s");

  @TempDir Path directory;

  @Test
  void activeStreamsGroupBlocksStartAndHandover() throws IOException {
    List<String> values = new CopyOnWriteArrayList<>();
    try (TestDeployment deployment =
        new TestDeployment(
            directory, "kstreams", 1, "start-from: group:kstreams-app\n" + POLICIES)) {
      TopicFixtures.writeRecords("kstreams", 0, 1, "a", "before");
      try (KafkaStreams streams = startStreams("kstreams-app", "kstreams", values)) {
        Waits.waitUntil(
            "the first event",
            () -> values.size() == 1 && !getBroker().getGroupOffsets("kstreams-app").isEmpty());
        ChildProcess rejectedInstance = deployment.startInstance("a");
        assertThat(rejectedInstance.awaitExit()).isEqualTo(2);
        assertThat(rejectedInstance.getOutput())
            .contains("group kstreams-app still reads kstreams");
        leaveGroup(streams);
      }
      deployment.startInstance("a").awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput("kstreams")) {
        traffic.sendEvent("a", 0);
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
      }
      ChildProcess drainProcess;
      // Kafka does not let a streams group change its source topics.
      try (KafkaStreams streams = startStreams("kstreams-next", "kstreams-allowed", values)) {
        Waits.waitUntil("the limited event", () -> values.size() == 2);
        drainProcess =
            deployment.launchCommand(
                "drain --handover kstreams-next --config " + deployment.configFile, Map.of());
        drainProcess.awaitOutput("Stop its consumers now");
        leaveGroup(streams);
      }
      assertThat(drainProcess.awaitExit()).as(drainProcess::getOutput).isZero();
      assertThat(values).containsExactly("before", "event");
      assertThat(
              getBroker()
                  .getGroupOffsets("kstreams-next")
                  .get(new TopicPartition("kstreams", 0))
                  .offset())
          .isEqualTo(2);
    }
  }

  @Test
  void rejectsActiveConsumerGroupAndShareGroup() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory, "protocols", 1, "start-from: group:protocols-consumer\n" + POLICIES)) {
      TopicFixtures.writeRecords("protocols", 0, 1, "a", "event");
      try (KafkaConsumer<String, String> consumer =
          new KafkaConsumer<>(
              Map.of(
                  "bootstrap.servers",
                  getBroker().bootstrapServers,
                  "group.id",
                  "protocols-consumer",
                  "group.protocol",
                  "consumer",
                  "auto.offset.reset",
                  "earliest"),
              new StringDeserializer(),
              new StringDeserializer())) {
        consumer.subscribe(List.of("protocols"));
        Waits.waitUntil("the event", () -> !consumer.poll(Duration.ofMillis(50)).isEmpty());
        consumer.commitSync();
        assertStartRejected(deployment, "group protocols-consumer still reads protocols");
      }
      try (KafkaShareConsumer<String, String> consumer =
          new KafkaShareConsumer<>(
              Map.of(
                  "bootstrap.servers", getBroker().bootstrapServers, "group.id", "protocols-share"),
              new StringDeserializer(),
              new StringDeserializer())) {
        consumer.subscribe(List.of("protocols"));
        Waits.waitUntil(
            "the share group",
            () ->
                consumer.poll(Duration.ofMillis(50)).isEmpty()
                    && getBroker().listGroups().contains("protocols-share"));
        deployment.writeConfig("start-from: group:protocols-share\n" + POLICIES);
        assertStartRejected(deployment, "group protocols-share is a share group");
      }
      assertThat(
              deployment.runCommand(
                  2, "run --config " + deployment.configFile + " -X group.protocol=streams"))
          .contains("Sluice needs classic");
    }
  }

  private static void assertStartRejected(TestDeployment deployment, String expectedMessage) {
    ChildProcess rejectedInstance = deployment.startInstance("a");
    assertThat(rejectedInstance.awaitExit()).as(rejectedInstance::getOutput).isEqualTo(2);
    assertThat(rejectedInstance.getOutput()).contains(expectedMessage);
  }

  private KafkaStreams startStreams(String group, String topic, List<String> values) {
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(topic, Consumed.with(Serdes.String(), Serdes.String()))
        .foreach((_, value) -> values.add(value));
    Properties settings = new Properties();
    settings.putAll(
        Map.of(
            "bootstrap.servers",
            getBroker().bootstrapServers,
            "application.id",
            group,
            "group.protocol",
            "streams",
            "isolation.level",
            "read_committed",
            "commit.interval.ms",
            100,
            "state.dir",
            directory.resolve("streams").toString()));
    KafkaStreams streams = new KafkaStreams(builder.build(), settings);
    streams.start();
    return streams;
  }

  private static void leaveGroup(KafkaStreams streams) {
    streams.close(
        CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
  }
}
