package dev.sluice.it.control;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests policy changes at runtime through the CLI, the API and the configuration file. */
@IntegrationTest
class LivePoliciesIT {
  private static final String HIGH_RATE_POLICY = TestDeployment.formatDefaultPolicy("1000/s");

  @TempDir Path directory;

  private static void awaitVersion(long version, ChildProcess... instances) {
    Stream.of(instances)
        .forEach(instance -> instance.awaitOutput("Policies version " + version + " is active"));
  }

  @Test
  @Tag("slow")
  void appliesChangeToEveryInstanceAndQueuedEvents() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "live", TestDeployment.formatDefaultPolicy("1/s"))) {
      List<ChildProcess> instances =
          deployment.startTwoInstances("127.0.0.1:0", Map.of(), http -> http);
      String urlFlag = " --url " + instances.get(1).getUrl();
      Files.writeString(
          directory.resolve("stale.yaml"),
          deployment.runCommand(0, "policies show" + urlFlag).replace("1/s", "2/s"));
      try (TrafficDriver traffic = TrafficDriver.forInput("live")) {
        IntStream.range(0, 8000).forEach(i -> traffic.sendEvent("t" + i % 8, i % 4));
        traffic.pollUntil("a backlog", () -> traffic.retriedAtMsById.size() > 7000);

        Files.writeString(directory.resolve("fast.yaml"), HIGH_RATE_POLICY);
        assertThat(
                deployment.runCommand(
                    0, "policies apply fast.yaml -m launch -c " + deployment.configFile))
            .contains("-      - {rate: 1/s}\n+      - {rate: 1000/s}\nVersion 2 is active.");
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        GuaranteeAssertions.assertOrder(traffic.history);
        GuaranteeAssertions.assertRateBound(
            traffic.history, "t0", Limit.tokenBucket("1000/s", 1000));
      }
      awaitVersion(2, instances.get(0), instances.get(1));

      assertThat(deployment.runCommand(2, "policies apply stale.yaml" + urlFlag))
          .contains("based on version 1, but version 2 is active");
      Files.writeString(
          directory.resolve("wrong.yaml"), TestDeployment.formatDefaultPolicy("fast"));
      assertThat(deployment.runCommand(2, "policies apply wrong.yaml" + urlFlag))
          .contains("wrong.yaml:1:44: rate:");
      Files.writeString(
          directory.resolve("other.yaml"), "topics: {input: payments}\n" + HIGH_RATE_POLICY);
      assertThat(deployment.runCommand(2, "policies apply other.yaml" + urlFlag))
          .contains("for the input payments, but this is deployment live-sluice");
      assertThat(deployment.runCommand(0, "policies rollback" + urlFlag))
          .contains("+      - {rate: 1/s}", "Version 3 is active");
      assertThat(deployment.runCommand(0, "policies history" + urlFlag))
          .containsPattern(
              "(?s)3 \\(active\\).*rollback to version 1.*\n2 .*launch\n1 .*the configuration");

      // Exactly one of several concurrent changes to the same version succeeds.
      List<CompletableFuture<Integer>> concurrentRequests =
          IntStream.range(0, 6)
              .mapToObj(i ->
                  CompletableFuture.supplyAsync(
                      () ->
                          HttpTestClient.of(instances.get(i % 2))
                              .sendRequest(
                                  "/api/policies/apply",
                                  HttpTestClient.JSON
                                      .valueToTree(
                                          Map.of(
                                              "yaml",
                                              TestDeployment.formatDefaultPolicy(10 + i + "/s"),
                                              "ifVersion",
                                              3))
                                      .toString())
                              .statusCode(),
                      task -> new Thread(task).start()))
              .toList();
      assertThat(concurrentRequests.stream().map(CompletableFuture::join))
          .containsExactlyInAnyOrder(200, 409, 409, 409, 409, 409);
      awaitVersion(4, instances.get(0), instances.get(1));
      assertThat(HttpTestClient.of(instances.get(0)).getJson("/api/policies"))
          .isEqualTo(HttpTestClient.of(instances.get(1)).getJson("/api/policies"));
      assertThat(
              HttpTestClient.of(instances.get(0))
                  .getJson("/api/policies/history")
                  .required("versions"))
          .hasSize(4);
    }
  }

  @Test
  @Tag("slow")
  void publishesConfigFileOnlyWhenPoliciesChange() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "filed", TestDeployment.formatDefaultPolicy("1/s"))) {
      ChildProcess firstInstance = deployment.startInstance("a").awaitReady();
      HttpTestClient.of(firstInstance)
          .postJson("/api/policies/apply", Map.of("yaml", HIGH_RATE_POLICY));
      assertThat(firstInstance.terminate()).isZero();

      deployment.writeConfig(
          "# Only the layout differs.\npolicies:\n  - limits: {rate: 1/s}\n    name: default\n");
      ChildProcess secondInstance = deployment.startInstance("b").awaitReady();
      HttpTestClient http = HttpTestClient.of(secondInstance);
      assertThat(http.getJson("/api/policies").required("yaml").asText()).contains("1000/s");
      assertThat(secondInstance.getOutput())
          .contains("version 2, and differ from this configuration's");

      deployment.writeConfig(TestDeployment.formatDefaultPolicy("soon"));
      secondInstance.awaitOutput("changed configuration is invalid");
      assertThat(http.getJson("/api/overview").required("problems").toString())
          .contains("is not a rate");
      deployment.writeConfig(TestDeployment.formatDefaultPolicy("3/s"));
      awaitVersion(3, secondInstance);
      Waits.waitUntil(
          "the problem to end", () -> http.getJson("/api/overview").required("problems").isEmpty());

      // An instance with an outdated copy of the file must not republish the old policies.
      Files.writeString(
          directory.resolve("a/old.yaml"),
          Files.readString(deployment.configFile).replace("3/s", "1/s"));
      deployment
          .registerProcess(
              ChildProcess.launchSluice(
                  directory.resolve("a"), Map.of(), "run --config old.yaml --http off"))
          .awaitOutput("Starting filed");
      assertThat(http.getPolicyVersion()).isEqualTo(3);

      deployment.writeConfig("policies-from: file\n" + TestDeployment.formatDefaultPolicy("3/s"));
      awaitVersion(4, secondInstance);
      assertThat(
              http.expectStatus(409, "/api/policies/apply", Map.of("yaml", HIGH_RATE_POLICY))
                  .toString())
          .contains("live edits are disabled");
      http.expectStatus(409, "/api/policies/rollback", Map.of("version", 2));

      // After a failed rollout, a restarted instance republishes the policies in its file.
      Files.writeString(
          directory.resolve("canary.yaml"),
          Files.readString(deployment.configFile).replace("3/s", "9/s"));
      deployment
          .launchCommand("run --config canary.yaml --http off", Map.of())
          .awaitOutput("Starting filed")
          .close();
      assertThat(secondInstance.terminate()).isZero();
      awaitVersion(6, deployment.startInstance("b"));
    }
  }

  @Test
  @Tag("slow")
  void keepsActivePoliciesAfterInvalidRecordOrTopicDeletion() throws Exception {
    String topic = "sturdy-sluice-limiter-policies";
    try (TestDeployment deployment =
        new TestDeployment(directory, "sturdy", TestDeployment.formatDefaultPolicy("1/s"))) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      http.postJson("/api/policies/apply", Map.of("yaml", HIGH_RATE_POLICY));
      http.postJson("/api/tenant/pause", Map.of("tenant", "held"));
      try (KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
        producer
            .send(
                new ProducerRecord<>(
                    topic,
                    TrafficDriver.toBytes("policies/9/x"),
                    TrafficDriver.toBytes("a payload")))
            .get();
      }
      instance.awaitOutput("is ignored: Sluice did not write it");
      assertThat(http.sendRequest("/metrics", null).body())
          .containsPattern("sluice_policy_problem\\{cause=\"bad-record\".* 1.0")
          .containsPattern("sluice_policy_version.* 2.0");

      assertThat(
              http.postJson("/api/policies/apply", Map.of("yaml", HIGH_RATE_POLICY))
                  .required("version")
                  .asInt())
          .isEqualTo(3);
      assertThat(http.getJson("/api/overview").required("problems")).isEmpty();
      assertThat(
              http.postJson("/api/policies/rollback", Map.of("dryRun", true))
                  .required("diff")
                  .asText())
          .contains("+      - {rate: 1/s}");

      getBroker().deleteTopic(topic);
      instance.awaitOutput("has lost policies/3").awaitOutput("has lost controls/1");
      Waits.waitUntil(
          "the topic to be read again",
          () -> http.getJson("/api/overview").required("problems").isEmpty());
      http.postJson("/api/tenant/pause", Map.of("tenant", "too"));
      instance.close();
      assertThat(instance.getOutput()).doesNotContain("a payload");

      HttpTestClient restartedClient =
          HttpTestClient.of(deployment.startInstance("b").awaitReady());
      assertThat(restartedClient.getJson("/api/policies").required("yaml").asText())
          .contains("1000/s");
      assertThat(restartedClient.getTenantReport("held").required("heldBy").asText())
          .isEqualTo("pause");
      assertThat(getBroker().getTopicConfig(topic, "cleanup.policy")).isEqualTo("compact");
    }
  }

  @Test
  void appliesPlansShadowLimitsAndCostsAtRuntime() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "planned",
            "plan: header:plan\n" + TestDeployment.formatDefaultPolicy("1/s"))) {
      HttpTestClient http = HttpTestClient.of(deployment.startInstance("a").awaitReady());
      http.postJson(
          "/api/policies/apply",
          Map.of(
              "yaml",
              """
              - name: gold
                plans: [gold]
                limits: [{rate: 1000/h, burst: 1000, cost: "json:/n"}, {rate: 10/h, burst: 10, mode: shadow}]
              - {name: default, limits: blocked}
              """));
      try (TrafficDriver traffic = TrafficDriver.forInput("planned")) {
        for (int i = 0; i < 101; i++) {
          ProducerRecord<byte[], byte[]> record =
              traffic.createRecord(
                  i % 4,
                  null,
                  TrafficDriver.toBytes(i < 100 ? "paying" : "other"),
                  TrafficDriver.toBytes("{\"n\":2}"));
          record.headers().add("plan", TrafficDriver.toBytes(i < 100 ? "gold" : "free"));
          traffic.sendEvent("any", 1, record);
        }
        traffic.awaitAllEvents();
        assertThat(traffic.history.releases).hasSize(100);
      }
      JsonNode payingReport = http.getTenantReport("paying");
      assertThat(payingReport.required("plan").asText()).isEqualTo("gold");
      assertThat(payingReport.requiredAt("/limits/0/balance").asLong()).isBetween(800L, 850L);
      assertThat(payingReport.requiredAt("/shadow/waitingEvents").asLong()).isEqualTo(90);
      assertThat(http.sendRequest("/metrics", null).body())
          .containsPattern("sluice_shadow_events_total.*policy=\"gold\",would=\"retry\"} 90.0");
    }
  }
}
