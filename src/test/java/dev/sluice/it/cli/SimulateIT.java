package dev.sluice.it.cli;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assertions.assertAll;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Tests {@code sluice simulate} on real topics, and compares its delays with a real run. */
@IntegrationTest
@Isolated
@Tag("slow")
class SimulateIT {
  /**
   * Under a window or a leaky bucket, a late release delays all later ones. These rates keep such
   * chains short.
   */
  private static final String POLICIES =
      """
      policies:
        - {name: leaky, tenants: [leaky], limits: [{rate: 4/s, algorithm: leaky-bucket}]}
        - {name: fixed, tenants: [fixed], limits: [{rate: 40/5s, algorithm: fixed-window}]}
        - {name: sliding, tenants: [sliding], limits: [{rate: 40/5s, algorithm: sliding-window}]}
        - {name: log, tenants: [log], limits: [{rate: 40/5s, algorithm: sliding-log}]}
        - {name: costly, tenants: [costly], limits: [{rate: 24/s, burst: 60, cost: "header:cost"}]}
        - {name: paths, tenants: [paths], limits: [{rate: 1.5/s, burst: 5, per: "header:cost"}]}
        - {name: quiet, tenants: [quiet], limits: [{rate: 1000/s}]}
        - {name: default, limits: [{rate: 8/s, burst: 20}]}
      """;

  private static final List<String> TENANTS =
      List.of("bucket", "leaky", "fixed", "sliding", "log", "costly", "paths", "quiet");

  @TempDir Path directory;

  private static JsonNode runSimulation(TestDeployment deployment, String flags)
      throws IOException {
    String output =
        deployment.runCommand(
            0, ("simulate --json --config " + deployment.configFile + " " + flags).strip());
    // Progress lines may precede the JSON.
    return new ObjectMapper().readTree(output.substring(output.indexOf('{')));
  }

  @Test
  void simulatedDelaysMatchRealRun() throws IOException {
    try (TestDeployment deployment = new TestDeployment(directory, "simulated", POLICIES)) {
      deployment.startInstance("a").awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput("simulated")) {
        warmUpInstance(traffic);
        long startMs = System.currentTimeMillis();
        sendBursts(traffic, startMs);
        traffic.awaitAllEvents();

        JsonNode tenants =
            runSimulation(deployment, "--from " + startMs).requiredAt("/scenarios/0/tenants");

        assertThat(tenants)
            .map(tenant -> tenant.required("tenant").asText())
            .containsExactlyInAnyOrderElementsOf(TENANTS);
        assertThat(traffic.retriedAtMsById).isNotEmpty();
        assertAll(
            tenants.valueStream().map(tenant -> () -> assertDelaysMatch(tenant, traffic.history)));
      }
    }
  }

  /** A simulation assumes no processing latency, which is not true of a cold JVM. */
  private static void warmUpInstance(TrafficDriver traffic) {
    for (int i = 0; i < 4000; i++) {
      sendEvent(traffic, "warm-up-" + i % 160, 1);
    }
    traffic.awaitAllEvents();
  }

  /**
   * Sends a burst for each tenant, starting 1 s into a fixed window, and then 3 s of light traffic.
   */
  private static void sendBursts(TrafficDriver traffic, long startMs) {
    Random random = new Random(1);
    long firstBurstMs = (startMs + 4000) / 5000 * 5000 + 1000;
    for (int step = 0; step < 30; step++) {
      traffic.pollFor(firstBurstMs + step * 100L - System.currentTimeMillis());
      for (String tenant : TENANTS) {
        for (int remainingCount =
                (step == 0 ? 75 : random.nextInt(3)) / (tenant.equals("leaky") ? 2 : 1);
            remainingCount > 0;
            remainingCount--) {
          sendEvent(traffic, tenant, 1 + random.nextInt(5));
        }
      }
    }
  }

  private static void sendEvent(TrafficDriver traffic, String tenant, int cost) {
    byte[] key = TrafficDriver.toBytes(tenant);
    ProducerRecord<byte[], byte[]> record =
        traffic.createRecord(Utils.toPositive(Utils.murmur2(key)) % 4, null, key, new byte[100]);
    record.headers().add("cost", TrafficDriver.toBytes(Integer.toString(cost)));
    traffic.sendEvent(tenant, cost, record);
  }

  private static void assertDelaysMatch(JsonNode simulatedReport, EventHistory history) {
    String tenant = simulatedReport.required("tenant").asText();
    List<Long> actualDelaysMs =
        history.getReleases(tenant).stream()
            .map(release -> Math.max(0, release.delayedMs()))
            .sorted()
            .toList();
    assertThat(simulatedReport.required("events").asInt()).isEqualTo(actualDelaysMs.size());
    assertThat(actualDelaysMs.getLast() > 5000)
        .as(tenant + " has had a backlog")
        .isEqualTo(!tenant.equals("quiet"));
    Map.of("p50", 50, "p90", 90, "p99", 99, "max", 100)
        .forEach((name, percent) -> {
          long actualMs = actualDelaysMs.get((actualDelaysMs.size() * percent + 99) / 100 - 1);
          assertThat(simulatedReport.requiredAt("/delayMs/" + name).asLong())
              .as("%s of %s", name, tenant)
              .isCloseTo(actualMs, within(Math.max(200, actualMs / 20)));
        });
  }

  @Test
  @SuppressWarnings("FutureReturnValueIgnored") // A failed send fails its transaction.
  void readsCommittedTimeRangeWithoutChangingGroupsOrTopics() throws IOException {
    long startMs = System.currentTimeMillis() - 60_000;
    try (TestDeployment deployment =
            new TestDeployment(
                directory,
                "replayed",
                "tenant: json:/user\n" + TestDeployment.formatDefaultPolicy("100B/s, burst: 24"));
        KafkaProducer<byte[], byte[]> producer =
            getBroker()
                .createProducer(Map.of(ProducerConfig.TRANSACTIONAL_ID_CONFIG, "replayed"))) {
      producer.initTransactions();
      for (String value : List.of("{\"user\":\"a\"}", "{\"user\":\"aborted\"}", "no JSON")) {
        producer.beginTransaction();
        // The timestamps are out of order. 5000 and -1 are just outside the simulated range.
        for (long afterMs : List.of(0L, 5000L, 0L, 0L, -1L)) {
          producer.send(
              new ProducerRecord<>(
                  "replayed", 1, startMs + afterMs, null, TrafficDriver.toBytes(value)));
        }
        producer.flush();
        if (value.contains("aborted")) {
          producer.abortTransaction();
        } else {
          producer.commitTransaction();
        }
      }
      Map<TopicPartition, OffsetAndMetadata> offsets =
          Map.of(new TopicPartition("replayed", 1), new OffsetAndMetadata(2));
      getBroker().setGroupOffsets("replayed-readers", offsets);
      Set<String> topics = getBroker().listTopics();
      List<String> groups = getBroker().listGroups();

      JsonNode tenants =
          runSimulation(
                  deployment,
                  "-X group.id=replayed-readers --from %s --to %s"
                      .formatted(startMs, startMs + 5000))
              .requiredAt("/scenarios/0/tenants");

      assertThat(tenants)
          .map(tenant ->
              "%s %s %s %s"
                  .formatted(
                      tenant.required("tenant"),
                      tenant.required("events"),
                      tenant.requiredAt("/delayMs/max"),
                      tenant.required("deadLetters")))
          .containsExactly("null 3 0 {\"no-tenant\":3}", "\"a\" 3 120 {}");
      assertThat(getBroker().listGroups()).isSubsetOf(groups);
      assertThat(getBroker().getGroupOffsets("replayed-readers")).isEqualTo(offsets);
      assertThat(
              deployment.runCommand(
                  2, "simulate --input unheard-of --config " + deployment.configFile))
          .contains("There is no topic unheard-of");
      assertThat(getBroker().listTopics()).isSubsetOf(topics);
    }
  }
}
