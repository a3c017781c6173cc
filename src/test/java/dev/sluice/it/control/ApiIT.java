package dev.sluice.it.control;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.api.ApiOperation;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests the HTTP API: its OpenAPI document, authentication, validation and aggregation across
 * instances.
 */
@IntegrationTest
class ApiIT {
  private static final String TOKEN = "0123456789abcdef-token";
  private static final Map<String, String> TOKEN_ENVIRONMENT = Map.of("SLUICE_HTTP_TOKEN", TOKEN);

  @TempDir Path directory;

  private static HttpTestClient addToken(HttpTestClient http) {
    return http.withHeader("Authorization", "Bearer " + TOKEN);
  }

  @Test
  void documentsEveryOperationAndArgumentInOpenApi() {
    JsonNode paths = HttpTestClient.OPENAPI.required("paths");
    assertThat(
            paths.propertyStream().map(Map.Entry::getKey).filter(path -> path.startsWith("/api/")))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(ApiOperation.values()).map(ApiOperation::getPath).toList());
    for (ApiOperation operation : ApiOperation.values()) {
      JsonNode path = paths.required(operation.getPath());
      assertThat(
              operation.isMutating()
                  ? path.requiredAt("/post/requestBody/content/application~1json/schema/properties")
                      .propertyStream()
                      .map(Map.Entry::getKey)
                  : path.required("get")
                      .path("parameters")
                      .valueStream()
                      .map(parameter -> parameter.required("name").asText()))
          .containsExactlyInAnyOrderElementsOf(operation.getArgumentNames());
    }
  }

  @Test
  @Tag("slow")
  void aggregatesAllInstancesAndReportsUnresponsiveInstance() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "fleet", TestDeployment.formatDefaultPolicy("1/s"))) {
      List<ChildProcess> instances =
          deployment.startTwoInstances("127.0.0.1:0", TOKEN_ENVIRONMENT, ApiIT::addToken);
      HttpTestClient http = addToken(HttpTestClient.of(instances.get(0)));
      try (TrafficDriver traffic = TrafficDriver.forInput("fleet")) {
        IntStream.range(0, 20_000).forEach(i -> traffic.sendEvent("t" + i % 20, 0));
      }
      Waits.waitUntil(
          "all tenants",
          () -> http.getJson("/api/overview").requiredAt("/totals/waitingTenants").asInt() == 20);
      assertThat(
              addToken(HttpTestClient.of(instances.get(1)))
                  .getJson("/api/tenants")
                  .required("tenants"))
          .hasSize(20);
      assertThat(
              http.getJson("/api/tenants?search=T1&limit=10&sort=waiting")
                  .required("more")
                  .asBoolean())
          .isTrue();
      HttpTestClient.of(instances.get(0)).expectStatus(401, "/api/overview", null);
      HttpTestClient.of(instances.get(0))
          .withHeader("Authorization", "Bearer wrong")
          .expectStatus(401, "/metrics", null);
      assertThat(instances.get(0).getHealthStatus("ready")).isEqualTo(200);
      assertThat(deployment.runCommand(2, "tenants list --url " + http.url()))
          .contains("SLUICE_HTTP_TOKEN");

      JsonNode tenantReports = http.getJson("/api/tenants").required("tenants");
      instances.get(1).sendSignal("STOP");
      JsonNode coverage = http.getJson("/api/overview").required("coverage");
      assertThat(coverage.required("missing")).hasSize(2);
      assertThat(coverage.required("causes").toString())
          .contains(instances.get(1).getUrl() + ": the server did not respond in time");
      String unavailableTenant =
          tenantReports
              .valueStream()
              .filter(
                  tenant -> tenant.required("partition").equals(coverage.requiredAt("/missing/0")))
              .findFirst()
              .orElseThrow()
              .required("name")
              .asText();
      http.expectStatus(503, "/api/tenant?tenant=" + unavailableTenant, null);
      http.postJson("/api/tenant/pause", Map.of("tenant", unavailableTenant));
      Waits.waitUntil(
          "the takeover",
          () -> http.getJson("/api/overview").requiredAt("/coverage/complete").asBoolean());
      assertThat(http.getTenantReport(unavailableTenant).required("heldBy").asText())
          .isEqualTo("pause");
      assertThat(instances.get(0).getOutput()).doesNotContain(TOKEN);
    }
  }

  @Test
  void servesOnlyHealthChecksWithoutTokenOnNonLoopbackAddress() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "open", TestDeployment.formatDefaultPolicy("1/s"))) {
      ChildProcess instance = deployment.startInstance("a", "0.0.0.0:0", Map.of()).awaitReady();
      assertThat(instance.getHealthStatus("ready")).isEqualTo(200);
      Stream.of("/", "/metrics", "/api/overview", "/openapi.yaml")
          .forEach(path -> HttpTestClient.of(instance).expectStatus(403, path, null));
      HttpTestClient.of(instance).expectStatus(403, "/api/tenant/pause", Map.of("tenant", "a"));
      assertThat(deployment.runCommand(1, "tenants list -c " + deployment.configFile))
          .contains("has no API");
    }
  }

  @Test
  void rejectsInvalidRequestsAndEscapesTenantNames() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "odd", TestDeployment.formatDefaultPolicy("1/s"))) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      http.withHeader("Origin", "http://other.example")
          .expectStatus(403, "/api/tenant/pause", Map.of("tenant", "a"));
      http.withHeader("Content-Type", "text/plain")
          .expectStatus(415, "/api/tenant/pause", Map.of("tenant", "a"));
      http.expectStatus(405, "/api/tenant/pause?tenant=a", null);
      http.expectStatus(413, "/api/tenant/pause", Map.of("tenant", "a", "by", "x".repeat(70_000)));
      http.expectStatus(400, "/api/tenant/pause", Map.of("tenant", "x".repeat(1025)));
      http.expectStatus(400, "/api/tenant/purge", Map.of("tenant", "a"));
      http.expectStatus(
          400, "/api/tenant/override", Map.of("tenant", "a", "rate", "5/min", "for", "1h"));
      http.expectStatus(
          400,
          "/api/policies/apply",
          Map.of("yaml", TestDeployment.formatDefaultPolicy("5/s"), "dry_run", true));
      http.expectStatus(400, "/api/redrive", Map.of("cursor", Map.of("next", 1)));
      http.expectStatus(400, "/api/tenant?tenant=%ff", null);
      http.expectStatus(404, "/api/policies?version=9", null);
      http.expectStatus(404, "/StaticResources.class", null);
      Stream.of("", "[]", "{", "[".repeat(5000))
          .forEach(body ->
              assertThat(http.sendRequest("/api/tenant/pause", body).statusCode())
                  .as(body)
                  .isEqualTo(400));
      assertThat(instance.getOutput()).doesNotContain("Controls version", "version 2", "ERROR");

      Map<String, byte[]> nameBytesByEscapedName =
          Map.of(
              "a\\x0aERROR\\x1b[2J",
              TrafficDriver.toBytes("a\nERROR\033[2J"),
              "\\xff\\x00",
              new byte[] {-1, 0},
              "\"} 1 ../é&+",
              TrafficDriver.toBytes("\"} 1 ../é&+"),
              "",
              new byte[0]);
      try (TrafficDriver traffic = TrafficDriver.forInput("odd")) {
        nameBytesByEscapedName.forEach((escapedName, name) -> {
          http.postJson("/api/tenant/pause", Map.of("tenant", escapedName, "by", "me\nERROR"));
          traffic.sendEvent(
              escapedName,
              1,
              traffic.createRecord(0, null, name, TrafficDriver.toBytes("a secret payload")));
        });
      }
      nameBytesByEscapedName
          .keySet()
          .forEach(name ->
              Waits.waitUntil(
                  name, () -> http.getTenantReport(name).required("waitingEvents").asInt() == 1));
      String allOutput =
          deployment.runCommand(0, "tenants list --url " + http.url())
              + instance.getOutput()
              + http.sendRequest("/metrics", null).body()
              + http.getJson("/api/overview");
      assertThat(allOutput)
          .doesNotContain("\033", "\nERROR", "secret payload")
          .contains("tenant=\"\\\"} 1 ../é&+\"");
    }
  }
}
