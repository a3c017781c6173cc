package dev.sluice.app.downstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.config.DownstreamSettings;
import dev.sluice.app.httpclient.JsonHttpClient;
import dev.sluice.policy.Health;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.OptionalDouble;

/** Evaluates a query on a Prometheus server. Of several series, it reports the maximum value. */
final class PrometheusQueryProbe implements HealthProbe {
  private static final Duration TIMEOUT = Duration.ofSeconds(3);
  private static final long POLL_INTERVAL_MS = 1000;
  private static final long DAY_MS = 86_400_000;

  private final JsonHttpClient client;
  private final DownstreamSettings.PrometheusQuery query;

  PrometheusQueryProbe(DownstreamSettings.PrometheusQuery query) {
    this.query = query;
    client = new JsonHttpClient(TIMEOUT);
  }

  @Override
  public String getFailureMessagePrefix() {
    return "The query on " + query.server() + " has no value";
  }

  @Override
  public ProbeResult measureHealth() {
    JsonNode data = executeQuery(query.text());
    List<JsonNode> samples = extractSamples(data);
    OptionalDouble maxValue = findMaxValue(samples);
    if (maxValue.isEmpty()) {
      throw new IllegalStateException(samples.isEmpty() ? "no series matches it" : "it is NaN");
    }
    long timestampMs = Math.round(1000 * samples.getFirst().path(0).asDouble());
    if (data.path("resultType").asText().equals("vector")) {
      // A Prometheus result has the query's evaluation time, although the sample behind it may be
      // five minutes old.
      long sampleTimestampMs =
          Math.round(
              1000
                  * findMaxValue(extractSamples(executeQuery("timestamp(" + query.text() + "\n)")))
                      .orElse(0));
      timestampMs =
          Math.abs(timestampMs - sampleTimestampMs) < DAY_MS ? sampleTimestampMs : timestampMs;
    }
    Health.Reading reading = new Health.Reading(maxValue.getAsDouble(), timestampMs);
    if (!reading.isUsable(System.currentTimeMillis())) {
      throw new IllegalStateException("its last sample is over a minute old, by this host's clock");
    }
    return new ProbeResult(reading, null, POLL_INTERVAL_MS);
  }

  /** Returns the samples, each an array of a timestamp in seconds and a value as a string. */
  private static List<JsonNode> extractSamples(JsonNode data) {
    JsonNode result = data.path("result");
    return switch (data.path("resultType").asText()) {
      case "scalar" -> List.of(result);
      case "vector" -> result.valueStream().map(series -> series.path("value")).toList();
      default ->
          throw new IllegalStateException(
              "it returns a "
                  + data.path("resultType").asText()
                  + ", not a scalar or an instant vector. Wrap a range in a function such as avg_over_time");
    };
  }

  /**
   * Returns the highest sample value. NaN is ignored, because it is common for a series without
   * traffic.
   */
  private static OptionalDouble findMaxValue(List<JsonNode> samples) {
    return samples.stream()
        .mapToDouble(
            sample -> Double.parseDouble(sample.path(1).asText("NaN").replace("Inf", "Infinity")))
        .filter(value -> !Double.isNaN(value))
        .max();
  }

  private JsonNode executeQuery(String expression) {
    JsonHttpClient.JsonResponse response;
    try {
      response =
          client.getJson(
              query.server(), "/api/v1/query?query=" + URLEncoder.encode(expression, UTF_8));
    } catch (JsonHttpClient.ResponseTooLargeException e) {
      throw new IllegalStateException(e.getMessage() + ". Aggregate the series, as with max()");
    } catch (IOException e) {
      throw new IllegalStateException(e.getMessage());
    }
    JsonNode body = response.body();
    if (body.path("status").asText().equals("success")) {
      return body.path("data");
    }
    throw new IllegalStateException(
        body.hasNonNull("error")
            ? body.path("error").asText()
            : "the response is not from the Prometheus API, and has status " + response.status());
  }
}
