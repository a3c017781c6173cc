package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.api.AdminApi;
import dev.sluice.app.api.ApiClient;
import dev.sluice.app.api.ApiJson;
import dev.sluice.app.api.ApiRequest;
import dev.sluice.app.config.BearerToken;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.runtime.DeploymentContext;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.PrintWriter;
import java.net.URI;
import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * The options that locate a deployment, and the connection that they select: either HTTP to an
 * instance's admin API, or the same API executed in this process against Kafka. Connects on the
 * first request.
 */
final class ApiConnection implements AutoCloseable {
  private static final String DEFAULT_URL = "http://127.0.0.1:8080";
  private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(90);

  @Spec(Spec.Target.MIXEE)
  private @Nullable CommandSpec spec;

  @Option(
      names = {"-c", "--config"},
      paramLabel = "FILE",
      description =
          "The deployment's configuration, to connect through Kafka. Default: SLUICE_CONFIG.")
  private @Nullable Path configFile;

  @Option(
      names = "--url",
      paramLabel = "URL",
      description =
          "The URL of any instance. Default: SLUICE_URL, or "
              + DEFAULT_URL
              + ". The token is SLUICE_HTTP_TOKEN.")
  private @Nullable String url;

  @Option(names = "--json", description = "Print the API's JSON response.")
  private boolean json;

  /**
   * An API reply in two forms: bound to its record type, and as the received JSON, which may have
   * fields of a later release.
   */
  record ParsedReply<R>(R body, JsonNode json) {}

  private @Nullable Function<ApiRequest<?>, JsonNode> transport;
  private @Nullable DeploymentContext deploymentContext;

  /** Returns the {@code by} argument of a mutating request. */
  static String getUserName() {
    return System.getProperty("user.name");
  }

  <R> ParsedReply<R> sendRequest(ApiRequest<R> request) {
    if (transport == null) {
      transport = selectTransport(System.getenv());
    }
    JsonNode response = transport.apply(request);
    return new ParsedReply<>(request.parseReply(response), response);
  }

  /** Sends a command's last request, prints the reply, and closes the connection. */
  <R> void sendAndPrint(ApiRequest<R> request, Function<R, List<String>> formatter) {
    try (this) {
      ParsedReply<R> reply = sendRequest(request);
      printResult(reply.json(), () -> formatter.apply(reply.body()));
    }
  }

  private Function<ApiRequest<?>, JsonNode> selectTransport(Map<String, String> environment) {
    Logging.configureLevels("error", "off");
    if (configFile != null && url != null) {
      throw new ConfigurationException("Specify --config or --url, not both");
    }
    Optional<BearerToken> token = BearerToken.from(environment);
    String urlVariable = environment.getOrDefault("SLUICE_URL", "");
    String configVariable = environment.getOrDefault("SLUICE_CONFIG", "");
    if (configFile != null || (url == null && urlVariable.isEmpty() && !configVariable.isEmpty())) {
      return createKafkaTransport(
          new ConfigurationLoader(environment, Map.of(), Map.of())
              .loadWithoutPolicies(configFile != null ? configFile : Path.of(configVariable)),
          token);
    }
    String baseUrl =
        parseBaseUrl(url != null ? url : urlVariable.isEmpty() ? DEFAULT_URL : urlVariable);
    ApiClient client = new ApiClient(token);
    return request -> {
      try {
        return client.sendRequest(baseUrl, request, REQUEST_TIMEOUT).join();
      } catch (CompletionException e) {
        throw e.getCause() instanceof RequestRejectedException rejection ? rejection : e;
      }
    };
  }

  private Function<ApiRequest<?>, JsonNode> createKafkaTransport(
      Configuration configuration, Optional<BearerToken> token) {
    deploymentContext = DeploymentContext.openForCommand(configuration);
    return new AdminApi(deploymentContext, null, token)::executeCliRequest;
  }

  /** Normalizes a URL copied from a browser, or a bare {@code host:port}, to the API's base URL. */
  private static String parseBaseUrl(String rawUrl) {
    String url =
        rawUrl.strip().replaceFirst("[#?].*", "").replaceFirst("(/api|/health/\\w+)?/*$", "");
    String absoluteUrl = url.contains("://") ? url : "http://" + url;
    try {
      URI uri = HttpRequest.newBuilder(URI.create(absoluteUrl)).build().uri();
      if (uri.getUserInfo() == null && uri.getPort() <= 65_535) {
        return absoluteUrl;
      }
    } catch (IllegalArgumentException _) {
      // The URL parser's message is omitted because it quotes the URL, which may contain a secret.
    }
    throw new ConfigurationException(
        "--url takes an address such as " + DEFAULT_URL + ", with no password");
  }

  /** Prints {@code jsonValue} if {@code --json} is set, and otherwise {@code lines}. */
  void printResult(Object jsonValue, Supplier<List<String>> lines) {
    PrintWriter out = requireNonNull(spec).commandLine().getOut();
    if (json) {
      out.println(new String(ApiJson.toBytes(jsonValue), UTF_8));
    } else {
      out.print(
          lines.get().stream()
              .map(line -> ControlCharacterFilter.sanitizeLine(line) + "\n")
              .collect(joining()));
    }
    out.flush();
  }

  /**
   * Returns stderr, for progress, prompts and warnings that must not mix with the result on stdout.
   */
  PrintWriter getErrorWriter() {
    return requireNonNull(spec).commandLine().getErr();
  }

  @Override
  public void close() {
    if (deploymentContext != null) {
      deploymentContext.close();
      deploymentContext = null;
    }
  }
}
