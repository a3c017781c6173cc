package dev.sluice.app.downstream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.sluice.app.config.DownstreamSettings;
import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.policy.Health;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Uses a stub of Prometheus's HTTP API. {@code DownstreamIT} queries a real server. */
class PrometheusQueryProbeTest {
  private final long nowSeconds = System.currentTimeMillis() / 1000;
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private HttpServer server;
  private volatile String responseBody;
  private volatile long sampledSeconds = nowSeconds - 7;

  @BeforeEach
  void startServer() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/prom/api/v1/query",
        exchange -> {
          String query = URLDecoder.decode(exchange.getRequestURI().getRawQuery(), UTF_8);
          requests.add(exchange.getRequestHeaders().getFirst("Authorization") + " " + query);
          byte[] body =
              (query.startsWith("query=timestamp(")
                      ? formatVectorResponse(Long.toString(sampledSeconds))
                      : responseBody)
                  .getBytes(UTF_8);
          try (exchange) {
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
  }

  @AfterEach
  void stopServer() {
    server.stop(0);
  }

  private String formatVectorResponse(String... values) {
    return formatSuccessResponse(
        "vector",
        Stream.of(values)
            .map(value -> "{\"metric\":{},\"value\":[%d,\"%s\"]}".formatted(nowSeconds, value))
            .collect(joining(",", "[", "]")));
  }

  private static String formatSuccessResponse(String type, String result) {
    return "{\"status\":\"success\",\"data\":{\"resultType\":\"%s\",\"result\":%s}}"
        .formatted(type, result);
  }

  private PrometheusQueryProbe createProbe() {
    return new PrometheusQueryProbe(
        new DownstreamSettings.PrometheusQuery(
            HttpEndpoint.parse(
                "http://me:s%40cret@127.0.0.1:" + server.getAddress().getPort() + "/prom/", ""),
            "a{b=\"c&d\"} + 1"));
  }

  private Health.Reading measureReading(String body) {
    responseBody = body;
    return createProbe().measureHealth().reading();
  }

  @Test
  void returnsMaxValueWithSampleTimestamp() {
    assertThat(measureReading(formatVectorResponse("0.25", "NaN", "5e-1")))
        .isEqualTo(new Health.Reading(0.5, 1000 * sampledSeconds));
    assertThat(requests.getFirst()).isEqualTo("Basic bWU6c0BjcmV0 query=a{b=\"c&d\"} + 1");
    assertThat(createProbe().getFailureMessagePrefix()).doesNotContain("cret");
    assertThat(measureReading(formatVectorResponse("+Inf")).value()).isInfinite();
    assertThat(measureReading(formatSuccessResponse("scalar", "[" + nowSeconds + ",\"3\"]")))
        .isEqualTo(new Health.Reading(3, 1000 * nowSeconds));
  }

  @Test
  void reportsCauseOfUnusableResponse() {
    Map.of(
            formatVectorResponse(),
            "no series",
            formatVectorResponse("NaN"),
            "NaN",
            formatSuccessResponse("matrix", "[]"),
            "returns a matrix",
            "{\"status\":\"error\",\"error\":\"parse error\"}",
            "parse error",
            "<html>",
            "not from the Prometheus API",
            " ".repeat(5 << 20),
            "over 4 MB")
        .forEach((body, cause) ->
            assertThatThrownBy(() -> measureReading(body)).hasMessageContaining(cause));
    sampledSeconds = nowSeconds - 61;
    assertThatThrownBy(() -> measureReading(formatVectorResponse("0")))
        .hasMessageContaining("over a minute old");
  }
}
