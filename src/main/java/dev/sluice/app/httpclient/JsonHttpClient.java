package dev.sluice.app.httpclient;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * A blocking HTTP client for JSON responses, with a bound on the duration of each exchange and on
 * the size of each body. It follows no redirects, so credentials reach only the requested server.
 * Thread-safe.
 */
public final class JsonHttpClient {
  private static final int DEFAULT_MAX_RESPONSE_MEGABYTES = 4;
  private static final String TIMEOUT_MESSAGE = "the server did not respond in time";
  private static final ObjectMapper MAPPER = new ObjectMapper();

  /** A complete response. {@code body} is a {@link MissingNode} if it is not valid JSON. */
  public record JsonResponse(int status, JsonNode body) {}

  /** The response body exceeded the size limit, and the download was cancelled. */
  public static final class ResponseTooLargeException extends IOException {
    private static final long serialVersionUID = 1;

    ResponseTooLargeException(int maxMegabytes) {
      super("the response is over " + maxMegabytes + " MB");
    }
  }

  private final Duration timeout;
  private final int maxResponseMegabytes;
  private final HttpClient client;

  /** Creates a client that accepts response bodies of up to 4 MB. */
  public JsonHttpClient(Duration timeout) {
    this(timeout, DEFAULT_MAX_RESPONSE_MEGABYTES);
  }

  /**
   * Creates a client. {@code timeout} bounds connecting, and each exchange whose request sets no
   * timeout.
   */
  public JsonHttpClient(Duration timeout, int maxResponseMegabytes) {
    this.timeout = timeout;
    this.maxResponseMegabytes = maxResponseMegabytes;
    client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(timeout)
            .build();
  }

  /**
   * Sends a GET request with the credentials of {@code endpoint}.
   *
   * @param pathAndQuery percent-encoded, and relative to the endpoint's base URL
   * @throws IOException as {@link #sendRequest} does
   */
  public JsonResponse getJson(HttpEndpoint endpoint, String pathAndQuery) throws IOException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(endpoint.baseUrl() + pathAndQuery))
            .header("Accept", "application/json")
            .timeout(timeout);
    String authorization = endpoint.getAuthorizationHeader();
    if (authorization != null) {
      request.header("Authorization", authorization);
    }
    return sendRequest(request.build());
  }

  /**
   * Sends {@code request}, whose timeout also covers the download of the body.
   *
   * @throws IOException if no complete response arrives. The message is written for an operator
   */
  public JsonResponse sendRequest(HttpRequest request) throws IOException {
    HttpResponse<byte[]> response = downloadResponse(request);
    try {
      return new JsonResponse(response.statusCode(), MAPPER.readTree(response.body()));
    } catch (IOException _) {
      return new JsonResponse(response.statusCode(), MissingNode.getInstance());
    }
  }

  private HttpResponse<byte[]> downloadResponse(HttpRequest request) throws IOException {
    HttpResponse.BodyHandler<byte[]> bodyHandler =
        BodyHandlers.limiting(BodyHandlers.ofByteArray(), (long) maxResponseMegabytes << 20);
    // HttpClient.sendAsync is avoided because it completes in the common pool, which has one thread
    // on a two-core host.
    FutureTask<HttpResponse<byte[]>> exchange =
        new FutureTask<>(() -> client.send(request, bodyHandler));
    Thread.startVirtualThread(exchange);
    try {
      // HttpClient applies the request's timeout only until the response headers arrive.
      return exchange.get(request.timeout().orElse(timeout).toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw toOperatorException(e.getCause());
    } catch (TimeoutException | InterruptedException _) {
      throw new IOException(TIMEOUT_MESSAGE);
    } finally {
      exchange.cancel(true);
    }
  }

  private IOException toOperatorException(@Nullable Throwable cause) {
    return switch (cause) {
      case ConnectException _ -> new IOException("the server cannot be reached");
      case HttpTimeoutException _ -> new IOException(TIMEOUT_MESSAGE);
      case SSLException e -> new IOException("TLS failed: " + e.getMessage());
      // BodyHandlers.limiting fails with a plain IOException, so only the text identifies it.
      case IOException e when String.valueOf(e.getMessage()).contains("exceeds capacity") ->
          new ResponseTooLargeException(maxResponseMegabytes);
      case null -> new IOException("the request failed");
      default -> new IOException(cause.getMessage());
    };
  }
}
