package dev.sluice.it.deployment;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TopicFixtures;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Inserts Sluice in front of an existing consumer and removes it again, under continuous traffic.
 */
@IntegrationTest
class AdoptionIT {
  private static final int TENANT_COUNT = 8;

  @TempDir Path directory;

  /** Sends each tenant an increasing sequence number every 10 ms, until closed. */
  private static final class SequenceProducer implements AutoCloseable {
    final AtomicInteger roundCount = new AtomicInteger();
    private final KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of());
    private final ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();

    @SuppressWarnings("FutureReturnValueIgnored") // A failed send shows as a missing event.
    SequenceProducer(String topic) {
      scheduler.scheduleAtFixedRate(
          () -> {
            String sequenceNumber = Integer.toString(roundCount.getAndIncrement());
            // Most tenants' events are not sent to their owning partition, so they are rekeyed.
            IntStream.range(0, TENANT_COUNT)
                .forEach(tenant ->
                    producer.send(
                        new ProducerRecord<>(
                            topic,
                            tenant % 4,
                            TrafficDriver.toBytes("t" + tenant),
                            TrafficDriver.toBytes(sequenceNumber))));
          },
          0,
          10,
          TimeUnit.MILLISECONDS);
    }

    int stopAndGetRoundCount() {
      scheduler.shutdown();
      Waits.waitUntil("the load to end", scheduler::isTerminated);
      producer.close();
      return roundCount.get();
    }

    @Override
    public void close() {
      stopAndGetRoundCount();
    }
  }

  /**
   * A plain consumer that commits only the records it has recorded. After its first run it uses
   * {@code auto.offset.reset=latest}, so a missing offset shows as lost events.
   */
  private static final class DownstreamConsumer {
    final Map<String, List<Integer>> sequenceNumbersByTenant = new TreeMap<>();
    private final String groupId;

    DownstreamConsumer(String groupId) {
      this.groupId = groupId;
    }

    void readUntil(String topic, String description, BooleanSupplier isDone) {
      Map<String, Object> settings =
          Map.of(
              "bootstrap.servers",
              getBroker().bootstrapServers,
              "group.id",
              groupId,
              "isolation.level",
              "read_committed",
              "enable.auto.commit",
              false,
              "auto.offset.reset",
              sequenceNumbersByTenant.isEmpty() ? "earliest" : "latest");
      try (KafkaConsumer<String, String> consumer =
          new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
        consumer.subscribe(List.of(topic));
        Waits.waitUntil(
            description,
            () -> {
              for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(50))) {
                sequenceNumbersByTenant
                    .computeIfAbsent(record.key(), _ -> new ArrayList<>())
                    .add(Integer.valueOf(record.value()));
                consumer.commitAsync(
                    Map.of(
                        new TopicPartition(topic, record.partition()),
                        new OffsetAndMetadata(record.offset() + 1)),
                    null);
              }
              return isDone.getAsBoolean();
            });
      }
    }

    int getEventCount() {
      return sequenceNumbersByTenant.values().stream().mapToInt(List::size).sum();
    }

    void readEvents(String topic, int eventCount) {
      int targetCount = getEventCount() + eventCount;
      readUntil(topic, eventCount + " more events", () -> getEventCount() >= targetCount);
    }

    void assertReceivedOnceInOrder(String topic, int roundCount) {
      long endMs = System.currentTimeMillis() + 5000;
      readUntil(
          topic,
          "the last events",
          () -> getEventCount() >= roundCount * TENANT_COUNT && System.currentTimeMillis() > endMs);
      assertThat(sequenceNumbersByTenant).hasSize(TENANT_COUNT);
      sequenceNumbersByTenant.forEach((tenant, sequenceNumbers) ->
          assertThat(sequenceNumbers)
              .as(tenant)
              .isEqualTo(IntStream.range(0, roundCount).boxed().toList()));
    }
  }

  @Test
  @Tag("slow")
  void deliversOnceInOrderThroughAdoptionHandoverAndReadoption() throws IOException {
    DownstreamConsumer consumer = new DownstreamConsumer("trip-billing");
    try (TestDeployment deployment =
            new TestDeployment(
                directory,
                "trip",
                "start-from: group:trip-billing\n" + TestDeployment.formatDefaultPolicy("80/s"));
        SequenceProducer producer = new SequenceProducer("trip")) {
      String drainCommand = "drain --config " + deployment.configFile;
      consumer.readEvents("trip", 2000);
      ChildProcess rejectedInstance = deployment.startInstance("early");
      consumer.readUntil(
          "trip", "the rejected instance to exit", () -> !rejectedInstance.process.isAlive());
      assertThat(rejectedInstance.awaitExit()).isEqualTo(2);
      assertThat(rejectedInstance.getOutput()).contains("group trip-billing still reads trip");
      assertThat(getBroker().listTopics()).doesNotContain("trip-allowed");

      List<ChildProcess> instances =
          deployment.startTwoInstances("127.0.0.1:0", Map.of(), http -> http);
      consumer.readEvents("trip-allowed", 2000);
      assertThat(deployment.runCommand(2, drainCommand + " --handover trip-biling"))
          .contains("has no offsets on trip-allowed");

      ChildProcess drainProcess =
          deployment.launchCommand(drainCommand + " --handover trip-billing", Map.of());
      consumer.readUntil(
          "trip-allowed", "a backlog", () -> drainProcess.getOutput().contains("still wait"));
      instances.get(1).close();
      consumer.readUntil(
          "trip-allowed",
          "the drain",
          () ->
              drainProcess.getOutput().contains("Stop its consumers now")
                  || !drainProcess.process.isAlive());
      assertThat(drainProcess.awaitExit()).as(drainProcess::getOutput).isZero();
      assertThat(
              HttpTestClient.of(instances.get(0))
                  .getJson("/api/overview")
                  .required("problems")
                  .toString())
          .contains("sluice drain");

      // An instance that starts after the handover must not consume the input.
      assertThat(instances.get(0).terminate()).isZero();
      ChildProcess lateInstance = deployment.startInstance("a").awaitReady();
      long endOffsetSum = getBroker().sumEndOffsets("trip-allowed");
      consumer.readEvents("trip", 2000);
      assertThat(deployment.runCommand(0, drainCommand + " --handover trip-billing"))
          .contains("Handed over");
      assertThat(lateInstance.getOutput()).contains("handed over to trip-billing");
      assertThat(getBroker().sumEndOffsets("trip-allowed")).isEqualTo(endOffsetSum);

      assertThat(deployment.runCommand(2, drainCommand + " --cancel"))
          .contains("stop every instance");
      assertThat(lateInstance.terminate()).isZero();
      deployment.runCommand(0, drainCommand + " --cancel");
      deployment.writeConfig(TestDeployment.formatDefaultPolicy("5000/s"));
      deployment.startInstance("a");
      consumer.readEvents("trip-allowed", 2000);
      consumer.assertReceivedOnceInOrder("trip-allowed", producer.stopAndGetRoundCount());
    }
  }

  @Test
  void reportsBlockedDrainAndAllowsCancellation() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "held", TestDeployment.formatDefaultPolicy("100/s"))) {
      String configFlag = " --config " + deployment.configFile;
      assertThat(deployment.runCommand(2, "drain" + configFlag))
          .contains("no deployment \"held-sluice\" has run");
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      deployment.runCommand(0, "tenants pause a" + configFlag);
      try (TrafficDriver traffic = TrafficDriver.forInput("held")) {
        IntStream.range(0, 30).forEach(_ -> traffic.sendEvent("a", 0));
        traffic.sendEvent("b", 0);
        traffic.pollUntil("the other tenant's event", () -> traffic.finalRecordsById.size() == 1);
        ChildProcess interruptedDrain =
            deployment
                .launchCommand("drain" + configFlag, Map.of())
                .awaitOutput("30 events of 1 tenant still wait");
        interruptedDrain.close();
        traffic.sendEvent("b", 0);
        assertThat(deployment.runCommand(1, "drain --timeout 1s" + configFlag))
            .contains("the drain timed out");

        deployment.runCommand(0, "tenants resume a" + configFlag);
        assertThat(deployment.runCommand(0, "drain" + configFlag)).contains("Drained");
        traffic.pollFor(1000);
        assertThat(traffic.finalRecordsById).hasSize(31);

        deployment.runCommand(0, "drain --cancel" + configFlag);
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        assertThat(instance.getOutput()).contains("The drain was cancelled");
      }
    }
  }

  @Test
  @Tag("slow")
  void rejectsActiveGroupAndDuplicatesNothingAfterInterruptedHandover() throws IOException {
    getBroker().createTopic("cut-other", 1);
    DownstreamConsumer consumer = new DownstreamConsumer("cut-billing");
    try (TestDeployment deployment =
            new TestDeployment(
                directory,
                "cut",
                "start-from: group:cut-billing\n" + TestDeployment.formatDefaultPolicy("5000/s"));
        SequenceProducer producer = new SequenceProducer("cut")) {
      consumer.readEvents("cut", 100);
      ChildProcess rejectedInstance = deployment.startInstance("early");
      consumer.readUntil(
          "cut-other", "the rejected instance to exit", () -> !rejectedInstance.process.isAlive());
      assertThat(rejectedInstance.getOutput()).contains("group cut-billing has running consumers");

      ChildProcess instance = deployment.startInstance("a").awaitReady();
      consumer.readEvents("cut-allowed", 1000);
      assertThat(instance.terminate()).isZero();
      // Simulate a drain that was killed just before it set the group's offsets.
      TopicFixtures.writeDeploymentRecord(
          "cut-sluice",
          "intake",
          "{\"format\":1,\"stopped\":true,\"handedTo\":[\"cut-billing\",\"never-given\"]}");
      assertThat(deployment.runCommand(0, "drain --cancel --config " + deployment.configFile))
          .contains("Cancelled");

      deployment.startInstance("a");
      consumer.assertReceivedOnceInOrder("cut-allowed", producer.stopAndGetRoundCount());
    }
  }

  @Test
  @Tag("slow")
  void startFromLatestSkipsOnlyRecordsBeforeFirstStart() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "fresh",
            "start-from: latest\n" + TestDeployment.formatDefaultPolicy("100/s"))) {
      try (TrafficDriver earlierTraffic = new TrafficDriver("fresh", Map.of(), "fresh")) {
        earlierTraffic.sendEvent("old", 0);
      }
      assertThat(deployment.startInstance("a").awaitReady().terminate()).isZero();
      try (TrafficDriver traffic = TrafficDriver.forInput("fresh")) {
        IntStream.range(0, 4).forEach(partition -> traffic.sendEvent("new", partition));
        traffic.pollFor(500);
        deployment.startInstance("a");
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
      }
    }
  }
}
