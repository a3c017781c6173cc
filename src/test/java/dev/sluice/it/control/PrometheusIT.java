package dev.sluice.it.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.ExternalPrograms;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.PrometheusServer;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests the alert rules, the dashboard queries and the documented metrics with a real Prometheus.
 */
@IntegrationTest
class PrometheusIT {
  private static final Path MONITORING_DIRECTORY = Path.of("monitoring").toAbsolutePath();

  @TempDir Path directory;

  @Test
  void everyAlertHasPassingRuleTestAndRunbook() throws IOException {
    try (ChildProcess promtool =
        new ChildProcess(
            directory,
            Map.of(),
            List.of(
                ExternalPrograms.findExecutable("promtool"),
                "test",
                "rules",
                MONITORING_DIRECTORY.resolve("alerts-test.yml").toString()))) {
      assertThat(promtool.awaitExit()).as(promtool::getOutput).isZero();
    }
    List<String> sectionAnchors =
        Files.readAllLines(Path.of("topology-docs/operations.md")).stream()
            .filter(line -> line.startsWith("## "))
            .map(line -> line.substring(3).toLowerCase(Locale.ROOT).replace(' ', '-'))
            .toList();
    assertThat(sectionAnchors).containsAll(readAlertRules().findValuesAsText("runbook"));
    assertThat(Files.readString(MONITORING_DIRECTORY.resolve("alerts-test.yml")))
        .contains(readAlertRules().findValuesAsText("alert"));
  }

  private static JsonNode readAlertRules() throws IOException {
    return new YAMLMapper().readTree(MONITORING_DIRECTORY.resolve("alerts.yml").toFile());
  }

  @Test
  @Tag("slow")
  void exportsEveryMetricUsedByDashboardAlertsAndDocs() throws IOException {
    PrometheusServer prometheus = new PrometheusServer();
    Path tokenFile = Files.writeString(directory.resolve("token"), "0123456789abcdef\n");
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "watched",
            "downstream: {rate: 1000/s, consumer-group: g, max-lag: 1000000, adapt: {prometheus: \""
                + prometheus.address
                + "\", query: up, trip: 2}}\n"
                + "policies: [{name: default, max-age: 2s, limits: [{rate: 100/s}, {rate: 10/s, mode: shadow}]}]")) {
      ChildProcess instance =
          deployment
              .startInstance(
                  "a", "127.0.0.1:0", Map.of("SLUICE_HTTP_TOKEN_FILE", tokenFile.toString()))
              .awaitReady();
      Files.copy(MONITORING_DIRECTORY.resolve("alerts.yml"), directory.resolve("alerts.yml"));
      Files.writeString(
          directory.resolve("prometheus.yml"),
          Files.readString(MONITORING_DIRECTORY.resolve("prometheus.yml"))
              .replace("5s", "1s")
              .replace("/run/sluice/token", tokenFile.toString())
              .replace("sluice:8080", instance.getUrl().substring("http://".length())));
      deployment.registerProcess(prometheus.startProcess(directory));
      HttpTestClient server = new HttpTestClient("http://" + prometheus.address, Map.of());
      List<String> queries =
          new ArrayList<>(
              HttpTestClient.JSON
                  .readTree(MONITORING_DIRECTORY.resolve("grafana/dashboards/sluice.json").toFile())
                  .findValuesAsText("expr"));
      assertThat(queries).hasSizeGreaterThan(15);
      String docsAndAlerts =
          Files.readString(Path.of("topology-docs/metrics.md"))
              + Files.readString(MONITORING_DIRECTORY.resolve("alerts.yml"));
      Pattern.compile("sluice_[a-z_]+")
          .matcher(docsAndAlerts)
          .results()
          .map(name -> name.group().replace("delay_seconds", "delay_seconds_count"))
          .distinct()
          .forEach(queries::add);
      queries.add(
          "ALERTS{alertname=\"SluiceDeadLetters\", alertstate=\"firing\", reason=\"expired\"}");
      try (TrafficDriver traffic = TrafficDriver.forInput("watched")) {
        for (String query : queries) {
          Waits.waitUntil(
              query,
              () -> {
                IntStream.range(0, 20).forEach(_ -> traffic.sendEvent("flood", 0));
                return runQuery(server, query)
                    .valueStream()
                    .anyMatch(series -> !series.requiredAt("/value/1").asText().equals("NaN"));
              });
        }
        traffic.awaitAllEvents();
        Waits.waitUntil(
            "the counters to equal the topics",
            () ->
                queryLong(server, "sum(sluice_offered_total)") == traffic.history.sentEvents.size()
                    && queryLong(server, "sum(sluice_events_total{outcome=~\"passed|delayed\"})")
                        == traffic.history.releases.size()
                    && queryLong(server, "sum(sluice_dead_letters_total)")
                        == traffic.history.deadLetters.size()
                    && queryLong(server, "sum(sluice_input_lag_events)") == 0);
      }
      assertThat(server.getJson("/api/v1/rules").findValuesAsText("health"))
          .hasSameSizeAs(readAlertRules().findValues("alert"))
          .containsOnly("ok");
    }
  }

  private static JsonNode runQuery(HttpTestClient server, String query) {
    String expandedQuery =
        query.replace("$deployment", "watched-sluice").replace("$__rate_interval", "1m");
    return server
        .getJson("/api/v1/query?query=" + URLEncoder.encode(expandedQuery, UTF_8))
        .requiredAt("/data/result");
  }

  private static long queryLong(HttpTestClient server, String query) {
    return runQuery(server, query).at("/0/value/1").asLong(-1);
  }
}
