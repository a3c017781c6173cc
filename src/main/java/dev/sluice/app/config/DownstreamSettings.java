package dev.sluice.app.config;

import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import java.util.Optional;

/**
 * The validated {@code downstream} section.
 *
 * @param protection empty if neither a cap nor a circuit breaker is configured
 * @param hasDefaultByteBurst whether the cap counts bytes and has no explicit {@code burst}
 */
public record DownstreamSettings(
    Optional<Downstream> protection,
    boolean hasDefaultByteBurst,
    Optional<String> consumerGroup,
    Optional<PrometheusQuery> query,
    int maxAttempts) {
  /**
   * A Prometheus query. A trailing {@code /api/v1} or {@code /api/v1/query} is removed from the
   * URL.
   */
  public record PrometheusQuery(HttpEndpoint server, String text) {
    public PrometheusQuery {
      server =
          new HttpEndpoint(
              server.baseUrl().replaceFirst("/api/v1(/query)?$", ""), server.credentials());
    }

    @Override
    public String toString() {
      return text + " at " + server;
    }
  }

  /**
   * Returns {@link #protection}, with a default byte burst raised to {@code largestRecordBytes}, so
   * that the cap can admit the largest record that the input accepts.
   */
  public Optional<Downstream> toDownstreamPolicy(long largestRecordBytes) {
    return protection.map(downstream -> {
      Limit cap = downstream.getSharedBucket();
      return !hasDefaultByteBurst || largestRecordBytes <= cap.burst()
          ? downstream
          : downstream.withCap(cap.withBurst(largestRecordBytes));
    });
  }
}
