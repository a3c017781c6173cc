package dev.sluice.it.delivery;

import static dev.sluice.app.schema.TestPayloads.encodeZigZag;
import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Descriptors.FileDescriptor;
import dev.sluice.app.schema.TestPayloads;
import dev.sluice.app.schema.registry.MockRegistry;
import dev.sluice.app.schema.registry.MockRegistry.Reply;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests field extraction from Avro and Protobuf values, including during schema registry outages.
 */
@IntegrationTest
class SchemasIT {
  private static final String PASSWORD = "hunter2";
  private static final Schema AVRO_SCHEMA =
      TestPayloads.parseAvroSchema(
          """
          {'type':'record','name':'Order','fields':[
            {'name':'tokens','type':'int'},
            {'name':'customer','type':{'type':'record','name':'C','fields':[{'name':'id','type':'string'}]}}]}
          """);
  private static final FileDescriptor PROTOBUF_SCHEMA =
      TestPayloads.parseProtoFile(
          """
          syntax: 'proto3'
          message_type { name: 'C' field { name: 'id' number: 1 type: TYPE_STRING } }
          message_type {
            name: 'Order'
            field { name: 'tokens' number: 1 type: TYPE_INT32 }
            field { name: 'customer' number: 2 type_name: 'C' }
          }
          """);

  @TempDir private Path directory;
  @AutoClose private final MockRegistry registry = new MockRegistry();
  private final int avroId = registry.registerAvro(AVRO_SCHEMA);
  private final int protobufId = registry.registerProtobuf(PROTOBUF_SCHEMA.toProto());

  private byte[] encodeAvroOrder(String tenant, int tokens) {
    return prependSchemaId(
        avroId,
        TestPayloads.encodeAvro(
            AVRO_SCHEMA, "{'tokens':%d,'customer':{'id':'%s'}}".formatted(tokens, tenant)));
  }

  private byte[] encodeProtobufOrder(String tenant) {
    String text = "tokens: 1 customer { id: '%s' }".formatted(tenant);
    return prependSchemaId(
        protobufId,
        encodeZigZag(1, 1),
        TestPayloads.encodeProtobuf(PROTOBUF_SCHEMA.findMessageTypeByName("Order"), text));
  }

  private TestDeployment createDeployment(String inputTopic, String settings) throws IOException {
    registry.credentials = "sluice:" + PASSWORD;
    return new TestDeployment(
        directory,
        inputTopic,
        "schema-registry: "
            + registry.getUrl().replace("//", "//" + registry.credentials + "@")
            + "\n"
            + settings);
  }

  private static long sendValue(TrafficDriver traffic, String tenant, int partition, byte[] value) {
    return traffic.sendEvent(tenant, 1, traffic.createRecord(partition, null, null, value));
  }

  @Test
  @Tag("slow")
  void simulationExtractsSameFieldsAndFailsDuringRegistryOutage() throws IOException {
    String settings =
        "tenant: [avro:/customer/id, protobuf:/customer/id]\n"
            + TestDeployment.formatDefaultPolicy("10/s, cost: \"avro:/tokens\", default-cost: 1");
    try (TestDeployment deployment = createDeployment("tried", settings)) {
      long nowMs = System.currentTimeMillis();
      try (TrafficDriver traffic = new TrafficDriver("tried", Map.of(), "tried")) {
        for (byte[] value :
            List.of(
                encodeAvroOrder("acme", 10),
                encodeAvroOrder("acme", 10),
                encodeAvroOrder("acme", 10),
                encodeProtobufOrder("bolt"),
                prependSchemaId(avroId, new byte[] {-1}))) {
          traffic.sendEvent("any", 1, traffic.createRecord(0, nowMs, null, value));
        }
      }
      String simulateCommand = "simulate --config " + deployment.configFile;
      assertThat(deployment.runCommand(0, simulateCommand))
          .containsPattern("acme .* 3 +1 +2 +0 .* 2(\\.0)? ?s")
          .containsPattern("bolt .* 1 +0 +0 +1 ")
          .contains("no-tenant", "bad-cost", "could not be decoded");
      assertThat(deployment.runCommand(0, simulateCommand + " --suggest --max-delay 5s"))
          .contains("schema-registry: \"" + registry.getUrl())
          .doesNotContain(PASSWORD);
      registry.faultInjector = _ -> MockRegistry.Reply.DISCONNECT;
      assertThat(deployment.runCommand(1, simulateCommand))
          .contains("registry")
          .doesNotContain(PASSWORD, "\tat ");
    }
  }

  @Test
  @Tag("slow")
  void drainCompletesDuringOutageIfOnlyInputNeedsRegistry() throws IOException {
    try (TestDeployment deployment =
        createDeployment(
            "leaving",
            "tenant: [avro:/customer/id, protobuf:/customer/id]\n"
                + TestDeployment.formatDefaultPolicy("5/s"))) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput("leaving")) {
        IntStream.range(0, 40)
            .forEach(_ -> sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 1)));
        traffic.pollUntil("a backlog", () -> traffic.retriedAtMsById.size() > 20);
        registry.faultInjector = _ -> MockRegistry.Reply.DISCONNECT;
        sendValue(traffic, "bolt", 0, encodeProtobufOrder("bolt"));
        instance.awaitOutput("Sluice keeps retrying");

        assertThat(deployment.runCommand(0, "drain --config " + deployment.configFile))
            .contains("Drained");

        traffic.pollFor(1000);
        assertThat(traffic.history.releases).hasSize(40);
        assertThat(traffic.history.deadLetters).isEmpty();
      }
    }
  }

  @Test
  @Tag("slow")
  void deliversOnceInOrderWithoutDeadLettersAfterRegistryOutage() throws IOException {
    String settings =
        "tenant: [avro:/customer/id, protobuf:/customer/id, json:/customer/id]\n"
            + TestDeployment.formatDefaultPolicy("50/s");
    try (TestDeployment deployment = createDeployment("unknown-schema", settings)) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      try (TrafficDriver traffic = TrafficDriver.forInput("unknown-schema")) {
        sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 1));
        traffic.awaitAllEvents();

        registry.faultInjector = _ -> Reply.error(503, 50003);
        sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 1));
        traffic.awaitAllEvents();
        assertThat(instance.getHealthStatus("ready"))
            .as("readiness with a cached schema")
            .isEqualTo(200);

        // Events with an uncached schema follow a backlog, in the middle of a transaction.
        for (int i = 0; i < 400; i++) {
          String tenant = i % 4 == 0 ? "other" : "acme";
          byte[] json =
              prependSchemaId(77, toBytes("{\"customer\":{\"id\":\"%s\"}}".formatted(tenant)));
          sendValue(
              traffic,
              tenant,
              i % 3,
              i < 250
                  ? encodeAvroOrder(tenant, 1)
                  : i % 2 == 0 ? encodeProtobufOrder(tenant) : json);
        }
        instance.awaitOutput("is failing (status 503, error 50003). Events wait");
        registry.requests.clear();
        traffic.pollUntil(
            "two more attempts",
            () ->
                registry.requests.stream().filter(("/schemas/ids/" + protobufId)::equals).count()
                    >= 2);
        assertThat(instance.getHealthStatus("ready")).isEqualTo(503);
        assertThat(instance.getHealthStatus("live")).isEqualTo(200);
        assertThat(traffic.finalRecordsById)
            .hasSizeLessThan(traffic.history.sentEvents.size() - 75);
        String overview = http.getJson("/api/overview").toString();
        assertThat(overview).contains("The schema registry at " + registry.getUrl());
        assertThat(http.sendRequest("/metrics", null).statusCode()).isEqualTo(200);

        registry.faultInjector = _ -> null;
        traffic.awaitAllEvents();

        assertThat(traffic.history.deadLetters).isEmpty();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        GuaranteeAssertions.assertOrder(traffic.history);
        Waits.waitUntil("readiness", () -> instance.getHealthStatus("ready") == 200);
        assertThat(http.getJson("/api/overview").toString()).doesNotContain("The schema registry");
        assertThat(instance.terminate()).isZero();
        assertThat(
                overview
                    + instance.getOutput()
                    + deployment.runCommand(0, "check " + deployment.configFile))
            .doesNotContain(PASSWORD);
      }
    }
  }

  @Test
  @Tag("slow")
  void reassignsBacklogToInstanceWithCachedSchema() throws IOException {
    String settings =
        "tenant: avro:/customer/id\n"
            + TestDeployment.formatDefaultPolicy("1/s, cost: 'avro:/tokens'");
    try (TestDeployment deployment = createDeployment("takeover", settings)) {
      HttpTestClient firstClient = HttpTestClient.of(deployment.startInstance("a").awaitReady());
      try (TrafficDriver traffic = TrafficDriver.forInput("takeover")) {
        for (int i = 0; i < 2400; i++) {
          sendValue(traffic, "t" + i % 12, i % 4, encodeAvroOrder("t" + i % 12, 1));
        }
        traffic.pollUntil("a backlog", () -> traffic.retriedAtMsById.size() > 2000);
        registry.faultInjector = _ -> Reply.DISCONNECT;

        ChildProcess secondInstance =
            deployment.startInstance("b").awaitOutput("gives no response");
        firstClient.postJson(
            "/api/policies/apply",
            Map.of("yaml", TestDeployment.formatDefaultPolicy("1000/s, cost: 'avro:/tokens'")));
        traffic.awaitAllEvents();

        assertThat(traffic.history.deadLetters).isEmpty();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        GuaranteeAssertions.assertOrder(traffic.history);
        assertThat(secondInstance.getHealthStatus("ready")).isEqualTo(503);
        registry.faultInjector = _ -> null;
        Waits.waitUntil("readiness", () -> secondInstance.getHealthStatus("ready") == 200);
      }
    }
  }

  @Test
  void extractsCostsAndSubkeysAndDeadLettersInvalidEvents() throws IOException {
    String settings =
        """
        tenant: avro:/customer/id
        policies:
          - name: default
            excess: reject
            limits:
              - {rate: 10/d, burst: 10, cost: "avro:/tokens"}
              - {rate: 1/d, burst: 1, per: "avro:/tokens"}
        """;
    try (TestDeployment deployment = createDeployment("fields", settings)) {
      registry.faultInjector = _ -> Reply.DISCONNECT;
      ChildProcess firstInstance = deployment.startInstance("a").awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput("fields")) {
        Map<Long, String> expectedReasons = new HashMap<>();
        for (byte[] invalidValue :
            List.of(
                prependSchemaId(999),
                prependSchemaId(avroId, encodeZigZag(1, 1 << 30)),
                toBytes("text"),
                encodeProtobufOrder("acme"))) {
          expectedReasons.put(sendValue(traffic, "", 0, invalidValue), "no-tenant");
        }
        expectedReasons.put(sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 4)), null);
        expectedReasons.put(
            sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 4)), "over-limit");
        expectedReasons.put(sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 5)), null);
        expectedReasons.put(
            sendValue(traffic, "acme", 0, encodeAvroOrder("acme", 2)), "over-limit");
        expectedReasons.put(sendValue(traffic, "acme", 0, encodeAvroOrder("acme", -1)), "bad-cost");
        expectedReasons.put(sendValue(traffic, "other", 0, encodeAvroOrder("other", 4)), null);
        assertThat(firstInstance.awaitOutput("gives no response").terminate())
            .as("exit code after SIGTERM during a registry outage")
            .isZero();
        registry.faultInjector = _ -> null;

        deployment.startInstance("a").awaitOutput("schema 999: not found in the registry");
        traffic.awaitAllEvents();

        expectedReasons.forEach((id, reason) ->
            assertThat(TrafficDriver.getHeader(traffic.finalRecordsById.get(id), "sluice-reason"))
                .as("event %d", id)
                .isEqualTo(reason));
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
      }
    }
  }
}
