package dev.sluice.app.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.config.BearerToken;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.httpclient.JsonHttpClient;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Calls an instance's API over HTTP. Thread-safe. */
public final class ApiClient {
  /**
   * The maximum size of a response. It exceeds the largest valid policies document or instance
   * report, after JSON escaping.
   */
  private static final int MAX_RESPONSE_MEGABYTES = 32;

  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

  private final JsonHttpClient httpClient =
      new JsonHttpClient(CONNECT_TIMEOUT, MAX_RESPONSE_MEGABYTES);
  private final Optional<BearerToken> token;

  public ApiClient(Optional<BearerToken> token) {
    this.token = token;
  }

  /**
   * Returns the JSON of the reply. The future fails with a {@link RequestRejectedException} if the
   * instance rejects the request, or does not respond within {@code timeout}.
   */
  public CompletableFuture<JsonNode> sendRequest(
      String baseUrl, ApiRequest<?> request, Duration timeout) {
    HttpRequest httpRequest = createHttpRequest(baseUrl, request, timeout);
    return CompletableFuture.supplyAsync(
        () -> fetchReply(baseUrl, httpRequest), Thread::startVirtualThread);
  }

  private HttpRequest createHttpRequest(String baseUrl, ApiRequest<?> request, Duration timeout) {
    ApiOperation operation = ApiOperation.of(request);
    HttpRequest.Builder builder = HttpRequest.newBuilder().timeout(timeout);
    if (operation.isMutating()) {
      builder
          .uri(URI.create(baseUrl + operation.getPath()))
          .header("Content-Type", "application/json")
          .POST(HttpRequest.BodyPublishers.ofByteArray(ApiJson.toBytes(request)));
    } else {
      builder.uri(URI.create(baseUrl + operation.getPath() + "?" + encodeQuery(request)));
    }
    token.ifPresent(
        bearerToken -> builder.header("Authorization", bearerToken.toAuthorizationHeader()));
    return builder.build();
  }

  private static String encodeQuery(ApiRequest<?> request) {
    JsonNode arguments = ApiJson.MAPPER.valueToTree(request);
    return arguments
        .propertyStream()
        .map(argument ->
            argument.getKey() + "=" + URLEncoder.encode(argument.getValue().asText(), UTF_8))
        .collect(joining("&"));
  }

  private JsonNode fetchReply(String baseUrl, HttpRequest httpRequest) {
    JsonHttpClient.JsonResponse response;
    try {
      response = httpClient.sendRequest(httpRequest);
    } catch (IOException e) {
      throw RequestRejectedException.unavailable(baseUrl + ": " + e.getMessage());
    }
    JsonNode body = response.body();
    if (response.status() == 200 && body.isObject()) {
      return body;
    }
    String message =
        body.path("error").isTextual()
            ? body.path("error").asText()
            : baseUrl + " is not Sluice's API. It responded with status " + response.status();
    throw response.status() >= 500 || response.status() == 429
        ? RequestRejectedException.unavailable(message)
        : RequestRejectedException.invalid(message);
  }
}
