package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.app.demo.RateLimitedConsumer;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.PrometheusServer;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Tests the shared cap, the circuit breaker, the adaptive cap and send-backs. */
@IntegrationTest
@Isolated
@Tag("slow")
class DownstreamIT {
  private static final String UNLIMITED_POLICY = "policies: [{name: default, limits: unlimited}]\n";

  @TempDir Path directory;

  private static RateLimitedConsumer createConsumer(
      String inputTopic, long commitIntervalMs, double capacity) {
    return new RateLimitedConsumer(
        Map.of(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, getBroker().bootstrapServers),
        inputTopic + "-group",
        inputTopic + "-allowed",
        Duration.ofMillis(commitIntervalMs),
        capacity);
  }

  private static void sendEvents(TrafficDriver traffic, String tenant, int eventCount) {
    IntStream.range(0, eventCount).forEach(_ -> traffic.sendEvent(tenant, 0));
  }

  /** Waits while the field is null, which means that the cap's coordinator has not responded. */
  private static JsonNode getDownstreamReport(HttpTestClient http) {
    return Waits.createWait("a downstream report")
        .until(() -> http.getJson("/api/overview").required("downstream"), JsonNode::isObject);
  }

  private static double getCap(HttpTestClient http) {
    JsonNode cap = getDownstreamReport(http).required("cap");
    assertThat(cap.isNumber()).as("downstream.cap is a number: %s", cap).isTrue();
    return cap.doubleValue();
  }

  private static void awaitLag(HttpTestClient http, LongSupplier expectedLag) {
    Waits.createWait("the expected consumer lag")
        .until(
            () -> getDownstreamReport(http).required("lag"),
            lag -> lag.isNumber() && lag.asLong() == expectedLag.getAsLong());
  }

  private static void awaitState(HttpTestClient http, String state) {
    Waits.waitUntil(
        state, () -> getDownstreamReport(http).required("state").asText().equals(state));
  }

  @Test
  void enforcesOneCapAcrossInstancesAndSharesItByWeight() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "capped",
            8,
"""
downstream: {rate: 600/s}
policies:
  - {name: gold, tenants: [acme], weight: 4, limits: unlimited}
  - {name: default, limits: [{rate: 1000/s}]}
""")) {
      List<ChildProcess> instances =
          deployment.startTwoInstances("127.0.0.1:0", Map.of(), http -> http);
      try (TrafficDriver traffic = TrafficDriver.forInput("capped")) {
        sendEvents(traffic, "acme", 14_000);
        sendEvents(traffic, "b", 4000);
        sendEvents(traffic, "c", 4000);
        traffic.pollUntil("2000 releases", () -> traffic.history.releases.size() > 2000);
        int startIndex = traffic.history.releases.size();
        // The share is up to 5% lower until the idle partitions' reserves are full.
        String showCommand = "tenants show b --url " + instances.getFirst().getUrl();
        Waits.createWait("tenant b's full share of the cap")
            .until(
                () -> deployment.runCommand(0, showCommand),
                output -> output.contains("the downstream's cap, of which its share is 100/s"));
        traffic.pollUntil(
            "4000 more releases", () -> traffic.history.releases.size() > startIndex + 4000);
        Map<String, Long> releaseCountByTenant =
            traffic.history.releases.subList(startIndex, startIndex + 4000).stream()
                .collect(
                    Collectors.groupingBy(
                        release -> traffic.history.getSentEvent(release).tenant(),
                        Collectors.counting()));
        assertThat(releaseCountByTenant.get("acme")).isBetween(2400L, 2930L);
        assertThat(List.of(releaseCountByTenant.get("b"), releaseCountByTenant.get("c")))
            .allMatch(releaseCount -> releaseCount >= 600 && releaseCount <= 733);

        deployment.writeConfig(UNLIMITED_POLICY);
        assertThat(
                deployment
                    .startInstance("uncapped")
                    .awaitOutput("still run with the previous settings")
                    .awaitExit())
            .isEqualTo(2);
        assertThat(instances.getFirst().terminate()).isZero();
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        GuaranteeAssertions.assertOrder(traffic.history);
        GuaranteeAssertions.assertRateBound(
            traffic.history,
            traffic.history.releases.stream()
                .sorted(Comparator.comparingLong(EventHistory.ReleasedEvent::releasedAtMs))
                .toList(),
            Limit.tokenBucket("600/s", 600));
      }
    }
  }

  @Test
  void breakerLagExcludesTransactionMarkers() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "breaking",
            8,
            "downstream: {consumer-group: breaking-group, max-lag: 6}\n" + UNLIMITED_POLICY)) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      try (TrafficDriver traffic = TrafficDriver.forInput("breaking");
          RateLimitedConsumer consumer = createConsumer("breaking", 250, 1000)) {
        IntStream.range(0, 8).forEach(partition -> traffic.sendEvent("t" + partition, partition));
        Waits.waitUntil("the consumer", () -> consumer.getConsumedCount() == 8);
        // Each partition ends in a transaction marker.
        awaitLag(http, () -> 0);
        awaitState(http, "full");

        consumer.setCapacity(0);
        for (int i = 0; i < 6; i++) {
          long id = traffic.sendEvent("a", 0);
          traffic.pollUntil(
              "a transaction of its own", () -> traffic.finalRecordsById.containsKey(id));
        }
        // The consumer may consume one more event after its capacity is set to 0.
        awaitLag(http, () -> 14 - consumer.getConsumedCount());
        assertThat(getDownstreamReport(http).required("state").asText()).isEqualTo("full");
        sendEvents(traffic, "a", 2);
        awaitState(http, "breaker-open");

        long openedAtMs = System.currentTimeMillis();
        sendEvents(traffic, "b", 500);
        traffic.pollUntil("probes", () -> traffic.history.getReleases("b").size() >= 3);
        assertThat((long) traffic.history.getReleases("b").size())
            .isLessThanOrEqualTo(2 + (System.currentTimeMillis() - openedAtMs) / 1000);
        assertThat(http.getTenantReport("b").required("heldBy").asText()).isEqualTo("breaker");
        assertThat(http.sendRequest("/metrics", null).body())
            .containsPattern("sluice_held_tenants\\{cause=\"breaker\".*} 1.0")
            .containsPattern("sluice_downstream_breaker_open.* 1.0");
        consumer.setCapacity(100_000);
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        instance.awaitOutput("The breaker is open").awaitOutput("The breaker has closed");
      }
    }
  }

  /**
   * The query divides the consumer's throughput by its capacity. Prometheus scrapes both values
   * from an endpoint in this test.
   */
  @Test
  void adaptsCapToPrometheusQuery() throws IOException {
    PrometheusServer prometheus = new PrometheusServer();
    AtomicReference<DoubleSupplier> capacity = new AtomicReference<>(() -> 2000);
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "followed",
"""
downstream:
  rate: 2000/s
  adapt: {min: 50/s, prometheus: "http://%s", query: "rate(taken_total[3s]) / capacity", low: 0.3, high: 0.7, trip: 50}
"""
                    .formatted(prometheus.address)
                + UNLIMITED_POLICY)) {
      ChildProcess instance =
          deployment.startInstance("a").awaitOutput("the server cannot be reached");
      HttpTestClient http = HttpTestClient.of(instance.awaitReady());
      HttpServer endpoint =
          HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
      try (TrafficDriver traffic = TrafficDriver.forInput("followed");
          RateLimitedConsumer consumer = createConsumer("followed", 250, 100_000)) {
        endpoint.createContext(
            "/metrics",
            exchange -> {
              byte[] text =
                  TrafficDriver.toBytes(
                      "taken_total %d\ncapacity %s\n"
                          .formatted(consumer.getConsumedCount(), capacity.get().getAsDouble()));
              exchange.getResponseHeaders().add("Content-Type", "text/plain; version=0.0.4");
              exchange.sendResponseHeaders(200, text.length);
              try (exchange) {
                exchange.getResponseBody().write(text);
              }
            });
        endpoint.start();
        sendEvents(traffic, "a", 150_000);
        Waits.waitUntil("the minimum cap", () -> getCap(http) == 50);
        Files.writeString(
            directory.resolve("prometheus.yml"),
            "scrape_configs: [{job_name: d, scrape_interval: 1s, static_configs: [{targets: [\"127.0.0.1:%d\"]}]}]"
                .formatted(endpoint.getAddress().getPort()));
        deployment.registerProcess(prometheus.startProcess(directory));
        for (int perSecond : new int[] {2000, 400, 2000}) {
          capacity.set(() -> perSecond);
          awaitStableCap(http, 0.3 * perSecond, 0.7 * perSecond);
        }

        capacity.set(() -> Double.NaN);
        instance.awaitOutput("it is NaN");
        assertThat(getCap(http)).isGreaterThanOrEqualTo(50).isLessThan(1400);
        capacity.set(() -> 0);
        awaitState(http, "breaker-open");
        capacity.set(() -> 2000);
        Waits.waitUntil("the breaker to close", () -> getCap(http) >= 50);
      } finally {
        endpoint.stop(0);
      }
    }
  }

  /**
   * Waits until the cap has been constant and in range for 6 s, longer than the load signal's
   * delay.
   */
  private static void awaitStableCap(HttpTestClient http, double minCap, double maxCap) {
    double[] previousCap = {0};
    long[] stableSinceMs = {0};
    Waits.waitUntil(
        "a steady cap from " + minCap + " to " + maxCap,
        () -> {
          Waits.sleepMs(250);
          double currentCap = getCap(http);
          stableSinceMs[0] =
              currentCap == previousCap[0] ? stableSinceMs[0] : System.currentTimeMillis();
          previousCap[0] = currentCap;
          return currentCap >= 0.95 * minCap
              && currentCap <= 1.05 * maxCap
              && System.currentTimeMillis() - stableSinceMs[0] > 6000;
        });
  }

  @Test
  void redeliversSendBacksAndIsolatesSubkeys() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "returned",
"""
policies:
  - {name: default, max-attempts: 3, limits: [{rate: 1000/s}, {rate: 1/h, burst: 5, per: "header:endpoint"}]}
""")) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput("returned");
          KafkaProducer<byte[], byte[]> producer = getBroker().createProducer(Map.of())) {
        long lastId = 0;
        for (String endpoint :
            Stream.concat(Collections.nCopies(20, "/search").stream(), Stream.of("/pay"))
                .toList()) {
          ProducerRecord<byte[], byte[]> record =
              traffic.createRecord(
                  1, null, TrafficDriver.toBytes("acme"), TrafficDriver.toBytes("event"));
          record.headers().add("endpoint", TrafficDriver.toBytes(endpoint));
          lastId = traffic.sendEvent("acme", 1, record);
        }
        long paymentId = lastId;
        traffic.pollUntil(
            "the other endpoint", () -> traffic.finalRecordsById.containsKey(paymentId));
        assertThat(deployment.runCommand(0, "tenants show acme --url " + instance.getUrl()))
            .contains("token-bucket 1/h per header:endpoint", "1 with a backlog: /search (15)");

        for (int attempt = 2; attempt <= 4; attempt++) {
          ConsumerRecord<byte[], byte[]> deliveredRecord =
              traffic.finalRecordsById.remove(paymentId);
          deliveredRecord.headers().add("Retry-After", TrafficDriver.toBytes("2"));
          long sentAtMs = System.currentTimeMillis();
          var _ =
              producer.send(
                  new ProducerRecord<>(
                      "returned-retry",
                      attempt - 1,
                      deliveredRecord.key(),
                      deliveredRecord.value(),
                      deliveredRecord.headers()));
          Waits.waitUntil(
              "the pause",
              () ->
                  HttpTestClient.of(instance)
                      .getTenantReport("acme")
                      .required("heldBy")
                      .asText()
                      .equals("send-back"));
          traffic.pollUntil(
              "the redelivery", () -> traffic.finalRecordsById.containsKey(paymentId));
          ConsumerRecord<byte[], byte[]> redeliveredRecord =
              traffic.finalRecordsById.get(paymentId);
          assertThat(TrafficDriver.getHeader(redeliveredRecord, "sluice-attempts"))
              .isEqualTo(Integer.toString(Math.min(3, attempt)));
          assertThat(TrafficDriver.getHeader(redeliveredRecord, "sluice-reason"))
              .isEqualTo(attempt == 4 ? "attempts-exhausted" : null);
          assertThat(redeliveredRecord.timestamp() - sentAtMs)
              .isGreaterThanOrEqualTo(attempt == 4 ? 0 : 2000);
        }
      }
    }
  }
}
