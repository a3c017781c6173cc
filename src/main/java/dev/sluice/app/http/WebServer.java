package dev.sluice.app.http;

import dev.sluice.app.config.BearerToken;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.HttpAddress;
import dev.sluice.app.runtime.SluiceApplication;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Objects;
import java.util.Optional;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.HostPort;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An instance's Jetty server, with one connector for the health checks, metrics, API and console.
 */
final class WebServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WebServer.class);
  private static final int IDLE_TIMEOUT_MS = 10_000;

  /**
   * The size of Jetty's pool, whose threads parse requests and serve health checks and static
   * resources. They never block on a client.
   */
  private static final int MAX_THREADS = 12;

  /**
   * The socket's accept backlog. It is large, because a client retries a dropped connection attempt
   * only after a second.
   */
  private static final int ACCEPT_QUEUE_SIZE = 1024;

  private final Server server = new Server(new QueuedThreadPool(MAX_THREADS, 2));
  private final ServerConnector connector;
  private final InetAddress boundAddress;
  private final AccessFilter accessFilter;

  WebServer(HttpAddress address, Optional<BearerToken> token, SluiceApplication application) {
    ConnectionLimiter connectionLimiter = new ConnectionLimiter();
    connector = new ServerConnector(server, 1, 1, new BoundedConnectionFactory());
    connector.addBean(connectionLimiter);
    connector.setAcceptQueueSize(ACCEPT_QUEUE_SIZE);
    connector.setIdleTimeout(IDLE_TIMEOUT_MS);
    boundAddress = bindConnector(address);
    accessFilter = new AccessFilter(boundAddress.isLoopbackAddress(), token);
    server.addConnector(connector);
    // Bounds the sockets that Jetty accepts before ConnectionLimiter has evicted older connections.
    server.addBean(new NetworkConnectionLimit(ConnectionLimiter.MAX_CONNECTIONS + 32, server));
    server.setHandler(
        new HttpRequestHandler(
            application, accessFilter, new RequestDispatcher(connectionLimiter)));
    server.setErrorHandler((_, response, callback) -> {
      int status = response.getStatus();
      ReplyWriter.writeReply(
          HttpReply.ofError(status, HttpStatus.getMessage(status)), response, callback);
      return true;
    });
    LifeCycle.start(server);
    LOG.info(
        "Health checks at http://{}:{}/health/ready", address.host(), connector.getLocalPort());
    if (accessFilter.servesOnlyHealthChecks()) {
      LOG.warn(
          "The console, the API and the metrics are off, since {} is not loopback. Set {} to turn them on",
          address.host(),
          BearerToken.VARIABLE);
    } else {
      LOG.info("Console at {}", getConsoleUrl());
    }
    if (token.filter(BearerToken::isWeak).isPresent()) {
      LOG.warn("The HTTP token is short enough to guess. Make one with: openssl rand -hex 16");
    }
  }

  private InetAddress bindConnector(HttpAddress address) {
    try {
      InetAddress host = InetAddress.getByName(address.host());
      connector.setHost(host.getHostAddress());
      connector.setPort(address.port());
      connector.open();
      return host;
    } catch (IOException e) {
      if (!address.isExplicit()) {
        return bindConnector(new HttpAddress(address.host(), 0, true));
      }
      throw new ConfigurationException(
          "cannot listen on %s: %s. Choose another with --http"
              .formatted(address, Objects.requireNonNullElse(e.getCause(), e).getMessage()));
    }
  }

  String getConsoleUrl() {
    return "http://"
        + formatHostAndPort(
            boundAddress.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : boundAddress)
        + "/";
  }

  /**
   * Returns the address at which other instances can reach this API: {@code HOST:PORT}, {@code
   * :PORT} if the host is unknown, or an empty string if the API is disabled.
   */
  String getApiAddress(Optional<HttpAddress> advertisedAddress) {
    if (accessFilter.servesOnlyHealthChecks()) {
      return "";
    }
    return advertisedAddress
        .map(HttpAddress::toString)
        .orElseGet(() ->
            boundAddress.isAnyLocalAddress()
                ? resolveLocalHostAddress()
                : formatHostAndPort(boundAddress));
  }

  /**
   * Resolves the local host name. If it resolves to loopback, as on many hosts outside containers,
   * the host is omitted, and other instances use the client address that the broker reports.
   */
  private String resolveLocalHostAddress() {
    try {
      InetAddress localHost = InetAddress.getLocalHost();
      return localHost.isLoopbackAddress()
          ? ":" + connector.getLocalPort()
          : formatHostAndPort(localHost);
    } catch (UnknownHostException _) {
      return ":" + connector.getLocalPort();
    }
  }

  private String formatHostAndPort(InetAddress host) {
    return HostPort.normalizeHost(host.getHostAddress().replaceFirst("%.*", ""))
        + ":"
        + connector.getLocalPort();
  }

  @Override
  public void close() {
    LifeCycle.stop(server);
  }
}
