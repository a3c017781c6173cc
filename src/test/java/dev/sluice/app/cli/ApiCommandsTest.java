package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the commands that call the admin API against a stub HTTP server on loopback. */
class ApiCommandsTest {
  private static final ObjectMapper MAPPER = new ObjectMapper();
  private static final String THROTTLED_TENANT =
      """
      {"name":"acme","partition":2,"policy":"gold","plan":"paid",
       "limits":[{"limit":"token-bucket 5/s","balance":0,"capacity":1500,"binds":true}],
       "heldBy":"pause","pausedAfter":null,"resumesInMs":null,"share":null,
       "waitingEvents":1200,"waitingBytes":2500,"oldestAgeMs":61000,"drainMs":4000,
       "rates":{"offered":2.5,"released":12.5,"refused":0.0,"wouldHold":1.0},
       "subkeys":{"limits":["1/s per path"],"waiting":2,"largest":[{"name":"","waitingEvents":7}]},
       "shadow":{"limits":["1/s","9/min"],"waitingEvents":3,"delayMs":3000},
       "pause":{"by":"ann","sinceMs":1710669600000},
       "override":{"by":"bob","untilMs":1710673200000,"limit":{"rate":"5/s"}},
       "fieldOfLaterRelease":1}\
      """;
  private static final String IDLE_TENANT =
      """
      {"name":"","partition":0,"policy":"default","plan":null,"limits":[],"heldBy":"nothing",
       "pausedAfter":null,"resumesInMs":null,"share":null,"waitingEvents":0,"waitingBytes":0,
       "oldestAgeMs":0,"drainMs":null,"rates":null,"subkeys":null,"shadow":null,"pause":null,
       "override":null}\
      """;

  private final Queue<String> responses = new ConcurrentLinkedQueue<>();
  private final List<String> requestUris = new CopyOnWriteArrayList<>();
  private final List<JsonNode> requestBodies = new CopyOnWriteArrayList<>();
  private final StringWriter err = new StringWriter();
  private HttpServer server;

  @BeforeEach
  void startServer() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
    server.createContext("/", this::handleRequest);
    server.start();
  }

  @AfterEach
  void stopServer() {
    server.stop(0);
  }

  private void handleRequest(HttpExchange exchange) throws IOException {
    try (exchange) {
      requestUris.add(exchange.getRequestURI().toString());
      if (MAPPER.readTree(exchange.getRequestBody()) instanceof ObjectNode body) {
        requestBodies.add(body);
      }
      byte[] response = responses.remove().getBytes(UTF_8);
      exchange.sendResponseHeaders(200, response.length);
      exchange.getResponseBody().write(response);
    }
  }

  /** Runs a command that receives {@code stubResponses} in order, and returns its stdout. */
  private String runCommand(int expectedExitCode, String arguments, String... stubResponses) {
    responses.addAll(List.of(stubResponses));
    StringWriter out = new StringWriter();
    int exitCode =
        Main.createCommandLine()
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute((arguments + " --url 127.0.0.1:" + server.getAddress().getPort()).split(" "));
    assertThat(exitCode).as(err::toString).isEqualTo(expectedExitCode);
    return out.toString();
  }

  /** Parses an expected request body, and adds the {@code by} field of every mutating request. */
  private static JsonNode parseExpectedBody(String json) throws IOException {
    return ((ObjectNode) MAPPER.readTree(json)).put("by", System.getProperty("user.name"));
  }

  @Test
  void redriveSumsStepsAndKeepsJsonFieldNames() throws IOException {
    String step =
        """
        {"sent":2,"tooLarge":1,"read":5,"remaining":%d,"cursor":{"next":[5],"end":[10]}}\
        """;
    assertThat(runCommand(0, "redrive --tenant a --json", step.formatted(5), step.formatted(0)))
        .isEqualToNormalizingNewlines("{\"sent\":4,\"tooLarge\":2,\"dryRun\":false}\n");
    assertThat(requestBodies)
        .containsExactly(
            parseExpectedBody("{\"tenant\":\"a\",\"dryRun\":false}"),
            parseExpectedBody(
                "{\"tenant\":\"a\",\"dryRun\":false,\"cursor\":{\"next\":[5],\"end\":[10]}}"));
  }

  @Test
  void jsonFlagPrintsResponseWithUnknownFields() throws IOException {
    assertThat(MAPPER.readTree(runCommand(0, "tenants show acme --json", THROTTLED_TENANT)))
        .isEqualTo(MAPPER.readTree(THROTTLED_TENANT));
    assertThat(requestUris).containsExactly("/api/tenant?tenant=acme");
  }

  @Test
  void tenantsShowFormatsEveryField() {
    assertThat(runCommand(0, "tenants show acme", THROTTLED_TENANT))
        .isEqualTo(
            """
            Tenant     acme, in partition 2
            Policy     gold, on the plan paid
            Override   5/s until 2024-03-17T11:00:00Z, by bob
            Held by    a pause, since 2024-03-17T10:00:00Z, by ann
            Limit      token-bucket 5/s, balance 0 of 1,500 (binding limit)
            Limit      1/s per path
            Traffic    2.5/s offered, 13/s released, 0/s refused
            Backlog    1,200 events, 2.5 kB
            Subkeys    2 with a backlog: "" (7)
            Oldest     1min 1s
            Drains in  4.0s if nothing is added, or 2min 0s with this traffic
            Shadow     1/s and 9/min would hold 1.0/s, with 3 events waiting for up to 3.0s
            """);
  }

  @Test
  void tenantsShowAcceptsNullFields() {
    assertThat(runCommand(0, "tenants show x", IDLE_TENANT))
        .isEqualTo(
            """
            Tenant   "", in partition 0
            Policy   default
            Held by  nothing
            Traffic  - offered, - released, - refused
            Backlog  none
            """);
  }

  @Test
  void tenantsShowAcceptsHoldReasonOfLaterRelease() {
    assertThat(runCommand(0, "tenants show x", IDLE_TENANT.replace("nothing", "priority")))
        .contains("Held by  unknown (see --json)");
  }

  @Test
  void tenantsListWarnsAboutMissingPartitions() {
    String listing =
        """
        {"tenants":[%s,%s],"more":true,
         "coverage":{"complete":false,"partitions":4,"missing":[1,3],"causes":["a","b"]}}\
        """
            .formatted(THROTTLED_TENANT, IDLE_TENANT);
    assertThat(runCommand(0, "tenants list --sort waiting --limit 2", listing))
        .startsWith(
            """
            TENANT  POLICY           OFFERED  RELEASED  WAITING  OLDEST   DRAINS IN  HELD BY
            acme    gold (override)  2.5/s    13/s      1,200    1min 1s  4.0s       pause
            ""      default          -        -         0        -        -          -
            """)
        .contains("Raise --limit");
    assertThat(err.toString()).contains("Incomplete: partitions [1, 3] of 4", "a; b");
    assertThat(requestUris).containsExactly("/api/tenants?sort=waiting&paused=false&limit=2");
  }

  @Test
  void policiesHistoryAndShowFormatVersions() {
    String entry = "\"version\":%d,\"timeMs\":1710669600000,\"by\":\"ann\",\"note\":\"n\"";
    assertThat(
            runCommand(
                0,
                "policies history",
                "{\"inForce\":2,\"versions\":[{%s},{%s}]}"
                    .formatted(entry.formatted(2), entry.formatted(1))))
        .containsPattern("VERSION +TIME +BY +NOTE\n2 \\(.+\\) +2024-03-17T10:00:00Z +ann +n\n1 +2");
    assertThat(
            runCommand(
                0,
                "policies show 2",
                "{%s,\"inForce\":true,\"locked\":false,\"yaml\":\"policies: []\",\"diff\":null}"
                    .formatted(entry.formatted(2))))
        .isEqualTo("# 2024-03-17T10:00:00Z, by ann\nversion: 2\npolicies: []\n");
    assertThat(requestUris).last().isEqualTo("/api/policies?version=2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          tenants pause a                        | tenant/pause          | {"tenant":"a"}
          tenants resume --all                   | tenant/resume         | {"all":true}
          tenants reset a                        | tenant/reset          | {"tenant":"a"}
          tenants purge a --yes                  | tenant/purge          | {"tenant":"a","confirm":true}
          tenants override a --clear             | tenant/clear-override | {"tenant":"a"}
          tenants override a --rate 5/s --for 1h | tenant/override       | {"tenant":"a","rate":"5/s","for":"1h"}
          policies rollback 3 --if-version 4 -m n | policies/rollback    | {"version":3,"ifVersion":4,"dryRun":false,"note":"n"}
          """)
  void mutatingCommandSendsExpectedBody(String arguments, String path, String expectedBody)
      throws IOException {
    runCommand(
        0, arguments, "{\"message\":\"Done.\",\"applied\":true,\"version\":5,\"diff\":\"\"}");
    assertThat(requestUris).containsExactly("/api/" + path);
    assertThat(requestBodies).containsExactly(parseExpectedBody(expectedBody));
  }
}
