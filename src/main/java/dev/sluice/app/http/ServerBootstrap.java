package dev.sluice.app.http;

import dev.sluice.app.config.BearerToken;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.controlplane.ConfigFileWatcher;
import dev.sluice.app.runtime.SluiceApplication;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Creates a {@link SluiceApplication}, and its HTTP server if the configuration enables one. */
public final class ServerBootstrap implements AutoCloseable {
  private final SluiceApplication application;
  private final Optional<WebServer> server;
  private final String apiAddress;

  public ServerBootstrap(
      Configuration config,
      ConfigFileWatcher.@Nullable ConfigSource configSource,
      Optional<BearerToken> token) {
    application = new SluiceApplication(config, configSource);
    server = config.http().map(address -> new WebServer(address, token, application));
    apiAddress =
        server.map(webServer -> webServer.getApiAddress(config.httpAdvertise())).orElse("");
  }

  public boolean isReady() {
    return application.isReady();
  }

  public Optional<String> getConsoleUrl() {
    return server.map(WebServer::getConsoleUrl);
  }

  /** Runs the application until it is stopped, as {@link SluiceApplication#run} does. */
  public void run(CompletableFuture<?> stopSignal) {
    application.run(apiAddress, stopSignal);
  }

  @Override
  public void close() {
    server.ifPresent(WebServer::close);
  }
}
