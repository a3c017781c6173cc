package dev.sluice.app.kafka.transaction;

import dev.sluice.app.config.KafkaSettings;
import java.io.IOException;
import java.util.List;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.ClientUtils;
import org.apache.kafka.clients.DefaultHostResolver;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.clients.NetworkClientUtils;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.LogContext;
import org.apache.kafka.streams.StreamsConfig;

/**
 * Sends individual protocol requests to a transaction coordinator. It uses the network layer of
 * kafka-clients, which is not public API, with the producer's security settings.
 */
final class CoordinatorConnection implements AutoCloseable {
  private static final String CLIENT_ID = "sluice-transaction-recovery";

  private final Metrics metrics = new Metrics();
  private final Node coordinator;
  private final NetworkClient client;

  CoordinatorConnection(KafkaSettings settings, Node coordinator) {
    this.coordinator = coordinator;
    client =
        ClientUtils.createNetworkClient(
            new AdminClientConfig(settings.getClientSettings(StreamsConfig.PRODUCER_PREFIX)),
            List.of(coordinator.host() + ":" + coordinator.port()),
            CLIENT_ID,
            metrics,
            CLIENT_ID,
            new LogContext(),
            new ApiVersions(),
            Time.SYSTEM,
            /* maxInFlightRequestsPerConnection= */ 1,
            TransactionAdmin.REQUEST_TIMEOUT_MS,
            /* metadata= */ null,
            new ManualMetadataUpdater(List.of(coordinator)),
            new DefaultHostResolver(),
            /* throttleTimeSensor= */ null,
            /* clientTelemetrySender= */ null);
  }

  /** Waits for the response, and throws the exception for one of its error codes, if any. */
  void sendRequest(AbstractRequest.Builder<?> request) {
    try {
      if (!NetworkClientUtils.awaitReady(
          client, coordinator, Time.SYSTEM, TransactionAdmin.REQUEST_TIMEOUT_MS)) {
        throw new IOException("the connection timed out");
      }
      NetworkClientUtils.sendAndReceive(
              client,
              client.newClientRequest(
                  coordinator.idString(), request, Time.SYSTEM.milliseconds(), true),
              Time.SYSTEM)
          .responseBody()
          .errorCounts()
          .keySet()
          .forEach(Errors::maybeThrow);
    } catch (IOException e) {
      throw new NetworkException("no response from the transaction coordinator " + coordinator, e);
    }
  }

  @Override
  public void close() {
    client.close();
    metrics.close();
  }
}
