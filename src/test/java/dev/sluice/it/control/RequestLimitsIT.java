package dev.sluice.it.control;

import static java.util.stream.Collectors.joining;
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
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Sends invalid, large and slow requests to one instance with a 512 MB heap. */
@IntegrationTest
@Isolated
@Tag("slow")
class RequestLimitsIT {
  private static final String TOKEN = "0123456789abcdef-token";
  private static final String HEADERS =
      " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + TOKEN + "\r\n";
  private static final String APPLY_PATH = "/api/policies/apply";
  private static final int PARTITION_COUNT = 32;
  private static final ExecutorService CLIENT_THREADS = Executors.newVirtualThreadPerTaskExecutor();

  @TempDir static Path directory;
  private static TestDeployment deployment;
  private static ChildProcess instance;
  private static HttpTestClient http;

  private final List<RawHttpConnection> connections = new CopyOnWriteArrayList<>();

  @BeforeAll
  static void startInstance() throws IOException {
    deployment =
        new TestDeployment(
            directory,
            "request-limits",
            PARTITION_COUNT,
            TestDeployment.formatDefaultPolicy("1/d, burst: 1"));
    instance =
        deployment
            .startInstance("a", "127.0.0.1:0", Map.of("SLUICE_HTTP_TOKEN", TOKEN))
            .awaitReady();
    http = HttpTestClient.of(instance).withHeader("Authorization", "Bearer " + TOKEN);
  }

  @AfterEach
  void closeConnectionsAndCheckInstance() throws IOException {
    for (RawHttpConnection connection : connections) {
      connection.close();
    }
    assertThat(instance.getOutput()).doesNotContain("OutOfMemoryError", "ERROR");
    assertThat(instance.getHealthStatus("live")).isEqualTo(200);
  }

  @AfterAll
  static void stopInstance() {
    deployment.close();
  }

  @Test
  void authenticatesEachRequestOnConnectionSeparately() throws IOException {
    String validRequest = "GET /api/policies/history" + HEADERS + "\r\n";
    String upperCaseTokenRequest = validRequest.replace(TOKEN, TOKEN.toUpperCase(Locale.ROOT));
    RawHttpConnection validFirst = openConnection("");
    RawHttpConnection invalidFirst = openConnection("");
    for (int round = 0; round < 3; round++) {
      assertThat(validFirst.getStatus(validRequest)).isEqualTo(200);
      assertThat(validFirst.getStatus(upperCaseTokenRequest)).isEqualTo(401);
      assertThat(invalidFirst.getStatus(upperCaseTokenRequest)).isEqualTo(401);
      assertThat(invalidFirst.getStatus(validRequest)).isEqualTo(200);
    }
  }

  @Test
  void rejectsNullRepeatedAndUnknownArgumentsOfEveryOperation() throws IOException {
    int controlsChangeCount = countControlsChanges();
    assertRejected("/api/redrive", "{\"tenant\": null, \"dryRun\": null}", "tenant is null");
    for (ApiOperation operation : ApiOperation.values()) {
      for (String name : operation.getArgumentNames()) {
        if (operation.isMutating()) {
          assertRejected(operation.getPath(), "{\"%s\": null}".formatted(name), name + " is null");
          assertRejected(
              operation.getPath(), "{\"%s\": 1, \"%1$s\": 1}".formatted(name), "Duplicate");
        } else {
          assertRejected(
              operation.getPath() + "?%s=1&%1$s=1".formatted(name), null, "has 2 values");
        }
      }
      assertRejected(
          operation.getPath() + (operation.isMutating() ? "" : "?Tenant=a"),
          operation.isMutating() ? "{\"Tenant\": null}" : null,
          "is not an argument");
    }
    assertRejected("/api/redrive", "{\"dryRun\": \"\"}", "dryRun takes");
    assertRejected("/api/redrive", "{\"reason\": \"\"}", "reason takes");
    assertRejected("/api/redrive", "{\"tenant\": []}", "tenant takes");
    assertRejected("/api/redrive", "{\"cursor\": \"\"}", "cursor must");
    assertRejected("/api/redrive?dryRun", "{}", "not in the query");
    assertRejected("/api/tenant/pause", "{\"tenant\": false}", "tenant takes");
    assertRejected(
        "/api/tenant/override",
        "{\"tenant\": \"a\", \"rate\": \"1e999999999/s\", \"for\": \"1h\"}",
        "rate");
    assertThat(
            openConnection("")
                .getStatus("GET /api/tenants" + HEADERS + "Content-Length: 2\r\n\r\n{}"))
        .isEqualTo(400);
    assertThat(countControlsChanges()).isEqualTo(controlsChangeCount);
  }

  @Test
  void rejectsTooManyHeaderFieldsAndAnOversizedChunkedBody() throws IOException {
    String request = "GET /health/live" + HEADERS + "%s\r\n";
    RawHttpConnection connection = openConnection("");
    assertThat(connection.getStatus(request.formatted("a:\r\n".repeat(198)))).isEqualTo(200);
    assertThat(connection.getStatus(request.formatted("a:\r\n".repeat(198)))).isEqualTo(200);
    assertThat(connection.getStatus(request.formatted("a:\r\n".repeat(199)))).isEqualTo(431);
    assertThat(
            openConnection("")
                .getStatus(
                    createPostHead("/api/tenant/pause", "Transfer-Encoding: chunked")
                        + "10001\r\n"
                        + " ".repeat(0x10001)))
        .isEqualTo(413);
  }

  @Test
  void rejectsConcurrentLargeBodies() {
    Stream.of(
            "{\"yaml\": [" + "{},".repeat(3_000_000) + "{}]}",
            createApplyBody("\u0416" + "x".repeat(9_000_000)),
            createApplyBody("[" + "a,".repeat(3_900_000) + "a]"))
        .forEach(body -> {
          List<CompletableFuture<HttpResponse<String>>> responses =
              sendConcurrently(8, APPLY_PATH, body);
          assertControlsAvailable();
          assertThat(responses)
              .extracting(response -> response.join().statusCode())
              .contains(400)
              .isSubsetOf(400, 429);
        });
  }

  static Stream<Named<String>> getAmplifyingDocuments() {
    String longValue = "x".repeat(900_000);
    return Stream.of(
        Named.of("empty policies", "[" + "{},".repeat(500_000) + "{}]"),
        Named.of("an aliased long value", "[&a " + longValue + ", *a".repeat(500_000) + "]"),
        Named.of("an aliased list", "[&a [" + "a,".repeat(9000) + "a]" + ", *a".repeat(9000) + "]"),
        Named.of(
            "anchored lists", repeatText(300, i -> "- &a" + i + " [" + "a,".repeat(9000) + "a]\n")),
        Named.of("variables", "- " + "${A}".repeat(1_900_000)),
        Named.of(
            "forged variable tokens",
            "- ${A:-" + longValue + "}\n- " + "\uE0000\uE001".repeat(300_000)),
        Named.of("merge keys", "[" + "<<,".repeat(200_000) + "]"),
        Named.of(
            "a tag prefix", "%TAG !e! " + longValue + "\n---\n&a [" + "!e!a a,".repeat(9000) + "]"),
        Named.of("one token", "x".repeat(7_900_000)),
        Named.of("wildcards", createPolicies(7000, i -> "t" + i + "*a".repeat(500))));
  }

  @ParameterizedTest
  @MethodSource("getAmplifyingDocuments")
  void rejectsDocumentThatExpandsInMemory(String yaml) {
    HttpResponse<String> response = http.sendRequest(APPLY_PATH, createApplyBody(yaml));
    assertThat(response.statusCode()).isEqualTo(400);
    assertThat(response.body().length()).isLessThan(1_000_000);
  }

  @Test
  void acceptsLongPatterns() {
    String yaml = createPolicies(7000, i -> "t" + i + "x".repeat(1000) + "*");
    assertThat(http.sendRequest(APPLY_PATH, createApplyBody(yaml)).statusCode()).isEqualTo(200);
  }

  @Test
  void servesTheLargestPoliciesWhileOtherClientsDoNotRead() throws IOException {
    String yaml = createPolicies(360_000, i -> "tenant-" + (100_000 + i));
    http.postJson(APPLY_PATH, Map.of("yaml", yaml));
    for (int i = 0; i < 3; i++) {
      assertThat(openConnection("GET /api/policies" + HEADERS + "\r\n").readHead())
          .startsWith("HTTP/1.1 200");
    }
    assertControlsAvailable();
    assertThat(http.getJson("/api/policies").required("yaml").asText().length())
        .isGreaterThan(7_900_000);
    assertThat(connections.getFirst().countBytesUntilClosed())
        .as("the oldest response, which is aborted to free its memory")
        .isLessThan(7_900_000);
    http.postJson("/api/policies/rollback", Map.of());
  }

  @Test
  void respondsWhileClientsAreIdleOrSendSlowly() throws IOException {
    for (String requestPrefix :
        List.of(
            "",
            "GET /metrics HTTP/1.1\r\nSlow: ",
            createPostHead("/api/tenant/pause", "Content-Length: 60000"),
            createPostHead(APPLY_PATH, "Content-Length: 9000000"))) {
      for (int i = 0; i < 300; i++) {
        openConnection(requestPrefix);
      }
      // The filler prevents the idle timeout. An HTTP parser skips line breaks before a request.
      String filler = requestPrefix.isEmpty() ? "\n" : " ";
      CompletableFuture<Void> checks =
          CompletableFuture.runAsync(
              () -> {
                assertControlsAvailable();
                http.postJson(
                    APPLY_PATH,
                    Map.of("yaml", TestDeployment.formatDefaultPolicy("2/s"), "dryRun", true));
              },
              CLIENT_THREADS);
      Waits.waitUntil(
          "the responses",
          () -> {
            connections.forEach(connection -> connection.sendText(filler));
            Waits.sleepMs(200);
            return checks.isDone();
          });
      checks.join();
      closeConnectionsAndCheckInstance();
      connections.clear();
    }
  }

  @Test
  void acceptsLargeBodyAfterStalledUploadsFillBufferBudget() throws IOException {
    for (int i = 0; i < 4; i++) {
      openConnection(createPostHead(APPLY_PATH, "Content-Length: 9000000") + " ".repeat(8_000_000));
    }
    String body =
        createApplyBody(TestDeployment.formatDefaultPolicy("2/s")) + " ".repeat(9_000_000);
    Waits.waitUntil(
        "status 200",
        () -> {
          connections.forEach(connection -> connection.sendText(" "));
          return http.sendRequest(APPLY_PATH, body).statusCode() == 200;
        });
  }

  @Test
  void listsSkewedPartitionExactlyWhileReadQueueIsFull() {
    // All tenants hash to one partition, and exceed that partition's share of the `limit` argument.
    List<String> names =
        IntStream.iterate(0, i -> i + 1)
            .mapToObj(i -> "skewed-" + i)
            .filter(name ->
                Utils.toPositive(Utils.murmur2(TrafficDriver.toBytes(name))) % PARTITION_COUNT == 0)
            .limit(900)
            .toList();
    try (TrafficDriver traffic = TrafficDriver.forInput("request-limits")) {
      for (String name : names) {
        traffic.sendEvent(name, 0);
        traffic.sendEvent(name, 0);
      }
    }
    String path = "/api/tenants?limit=1000&search=skewed&sort=waiting";
    Waits.waitUntil(
        "900 tenants", () -> http.getJson(path).required("tenants").size() == names.size());
    JsonNode truncatedList = http.getJson("/api/tenants?limit=899&search=skewed");
    assertThat(truncatedList.required("more").asBoolean()).isTrue();

    List<CompletableFuture<HttpResponse<String>>> responses = sendConcurrently(100, path, null);
    assertControlsAvailable();
    assertThat(responses)
        .extracting(response -> response.join().statusCode())
        .contains(200)
        .isSubsetOf(200, 429);
  }

  private RawHttpConnection openConnection(String initialText) throws IOException {
    RawHttpConnection connection = new RawHttpConnection(http.url());
    connections.add(connection);
    connection.sendText(initialText);
    return connection;
  }

  /** Uses a new connection, as a health probe or a CLI command would. */
  private static void assertControlsAvailable() {
    String body = "{\"tenant\": \"a\"}";
    try (RawHttpConnection connection = new RawHttpConnection(http.url())) {
      List<Integer> statuses = new ArrayList<>();
      statuses.add(connection.getStatus("GET /health/live" + HEADERS + "\r\n"));
      statuses.add(connection.getStatus("GET /metrics" + HEADERS + "\r\n"));
      for (String path : List.of("/api/tenant/pause", "/api/tenant/resume")) {
        statuses.add(
            connection.getStatus(createPostHead(path, "Content-Length: " + body.length()) + body));
      }
      assertThat(statuses).containsOnly(200);
    } catch (IOException e) {
      throw new AssertionError(instance.getOutput(), e);
    }
  }

  private static void assertRejected(String path, String body, String expectedMessage) {
    HttpResponse<String> response = http.sendRequest(path, body);
    assertThat(response.statusCode()).as("%s %s", path, body).isEqualTo(400);
    assertThat(response.body()).contains(expectedMessage);
  }

  private static int countControlsChanges() {
    return instance.getOutput().split("Controls version", -1).length - 1;
  }

  private static List<CompletableFuture<HttpResponse<String>>> sendConcurrently(
      int requestCount, String path, String body) {
    return IntStream.range(0, requestCount)
        .mapToObj(
            _ -> CompletableFuture.supplyAsync(() -> http.sendRequest(path, body), CLIENT_THREADS))
        .toList();
  }

  private static String createPostHead(String path, String framingHeader) {
    return "POST %s%sContent-Type: application/json\r\n%s\r\n\r\n"
        .formatted(path, HEADERS, framingHeader);
  }

  private static String createApplyBody(String yaml) {
    return HttpTestClient.JSON.valueToTree(Map.of("yaml", yaml, "dryRun", true)).toString();
  }

  private static String createPolicies(int tenantCount, IntFunction<String> tenantName) {
    return "- {name: default, limits: [{rate: 1/d, burst: 1}]}\n- name: listed\n  limits: unlimited\n  tenants:\n"
        + repeatText(tenantCount, i -> "  - " + tenantName.apply(i) + "\n");
  }

  private static String repeatText(int count, IntFunction<String> text) {
    return IntStream.range(0, count).mapToObj(text).collect(joining());
  }
}
