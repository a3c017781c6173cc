package dev.sluice.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.api.AdminApi;
import dev.sluice.app.api.ApiOperation;
import dev.sluice.app.api.ArgumentParser;
import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.http.RequestDispatcher.HttpExchange;
import dev.sluice.app.metrics.PrometheusExporter;
import dev.sluice.app.runtime.InstanceStatus;
import dev.sluice.app.runtime.SluiceApplication;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * Routes each request. Health checks, static resources and rejections are served on Jetty's thread.
 * API operations and metrics scrapes go to the {@link RequestDispatcher}.
 */
final class HttpRequestHandler extends Handler.Abstract {
  /**
   * The maximum body size of a request with policies: their maximum size, plus 25% for JSON
   * escapes.
   */
  private static final int MAX_POLICIES_BYTES = CanonicalPolicyYaml.MAX_BYTES * 5 / 4;

  private final SluiceApplication application;
  private final AccessFilter accessFilter;
  private final RequestDispatcher dispatcher;
  private final Map<String, BooleanSupplier> healthChecks;
  private @Nullable AdminApi api;
  private @Nullable PrometheusExporter metrics;

  HttpRequestHandler(
      SluiceApplication application, AccessFilter accessFilter, RequestDispatcher dispatcher) {
    this.application = application;
    this.accessFilter = accessFilter;
    this.dispatcher = dispatcher;
    healthChecks =
        Map.of("/health/live", application::isLive, "/health/ready", application::isReady);
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws IOException {
    HttpExchange exchange = new HttpExchange(request, response, callback);
    String path = Request.getPathInContext(request);
    Optional<ApiOperation> operation = ApiOperation.findByPath(path);
    Optional<HttpReply> reply = getImmediateReply(request, path, operation);
    if (reply.isPresent()) {
      dispatcher.sendReply(exchange, reply.get());
    } else if (operation.isPresent()) {
      dispatchOperation(exchange, operation.get());
    } else {
      dispatcher.submitOperation(
          exchange,
          HttpRequestCategory.METRICS,
          () ->
              new HttpReply(
                  200,
                  PrometheusExporter.CONTENT_TYPE,
                  getOrCreateMetrics().scrapeMetrics().getBytes(UTF_8),
                  Map.of()));
    }
    return true;
  }

  /**
   * Returns the reply to a health check, a static resource or a rejected request. Returns empty for
   * a valid and authorized request for an API operation or the metrics.
   */
  private Optional<HttpReply> getImmediateReply(
      Request request, String path, Optional<ApiOperation> operation) throws IOException {
    boolean isMutating = operation.filter(ApiOperation::isMutating).isPresent();
    if (!request.getMethod().matches(isMutating ? "POST" : "GET|HEAD")) {
      return Optional.of(
          HttpReply.ofError(405, "use " + (isMutating ? "POST" : "GET"))
              .withHeader("Allow", isMutating ? "POST" : "GET, HEAD"));
    }
    BooleanSupplier healthCheck = healthChecks.get(path);
    if (healthCheck != null) {
      return Optional.of(
          healthCheck.getAsBoolean()
              ? HttpReply.ofText(200, "ok")
              : HttpReply.ofText(503, "unavailable"));
    }
    boolean isStaticResource = operation.isEmpty() && !path.equals("/metrics");
    Optional<HttpReply> rejection =
        accessFilter.checkAccess(request.getHeaders()::get, isStaticResource);
    if (rejection.isPresent()) {
      return rejection;
    }
    if (isStaticResource) {
      return Optional.of(
          StaticResources.loadResource(path)
              .orElseGet(() ->
                  HttpReply.ofError(
                      404, "there is no such page. /openapi.yaml describes the API")));
    }
    return operation.flatMap(apiOperation -> rejectMisplacedArguments(request, apiOperation));
  }

  /**
   * Rejects a GET with a body and a POST with a query, whose arguments would otherwise be ignored.
   */
  private static Optional<HttpReply> rejectMisplacedArguments(
      Request request, ApiOperation operation) {
    if (!operation.isMutating()) {
      return request.getLength() > 0 || request.getHeaders().contains(HttpHeader.TRANSFER_ENCODING)
          ? Optional.of(
              HttpReply.ofError(400, "a GET takes its arguments in the query, not in a body"))
          : Optional.empty();
    }
    // Prevents cross-site request forgery: an HTML form cannot send this content type.
    if (!String.valueOf(request.getHeaders().get("Content-Type"))
        .matches("(?i)application/json\\s*(;.*)?")) {
      return Optional.of(HttpReply.ofError(415, "send JSON, with Content-Type: application/json"));
    }
    String query = request.getHttpURI().getQuery();
    return query == null || query.isEmpty()
        ? Optional.empty()
        : Optional.of(
            HttpReply.ofError(400, "a POST takes its arguments in the body, not in the query"));
  }

  private void dispatchOperation(HttpExchange exchange, ApiOperation operation) {
    Request request = exchange.request();
    String origin = Request.getRemoteAddr(request);
    if (operation.isMutating()) {
      dispatcher.submitWithBody(
          exchange,
          HttpRequestCategory.of(operation),
          operation == ApiOperation.APPLY ? MAX_POLICIES_BYTES : BodyMemoryBudget.SMALL_BODY_BYTES,
          body ->
              HttpReply.ofJson(
                  getOrCreateApi()
                      .executeRequest(ArgumentParser.parseBody(operation, body), origin)));
    } else {
      dispatcher.submitOperation(
          exchange,
          HttpRequestCategory.of(operation),
          () ->
              HttpReply.ofJson(
                  getOrCreateApi()
                      .executeRequest(
                          ArgumentParser.parseQuery(operation, decodeQuery(request)), origin)));
    }
  }

  private static Map<String, List<String>> decodeQuery(Request request) {
    try {
      return Request.extractQueryParameters(request).toMultiMap();
    } catch (RuntimeException _) {
      throw RequestRejectedException.invalid(
          "the query is not percent-encoded UTF-8. Write any other byte of a name as \\xNN");
    }
  }

  private InstanceStatus requireInstance() {
    return application
        .getInstanceStatus()
        .orElseThrow(() -> RequestRejectedException.unavailable("this instance is starting"));
  }

  private synchronized AdminApi getOrCreateApi() {
    if (api == null) {
      api = new AdminApi(requireInstance().getContext(), requireInstance(), accessFilter.token());
    }
    return api;
  }

  private synchronized PrometheusExporter getOrCreateMetrics() {
    if (metrics == null) {
      metrics = new PrometheusExporter(requireInstance(), getOrCreateApi().getInputLagReader());
    }
    return metrics;
  }

  @Override
  protected synchronized void doStop() {
    dispatcher.shutDown();
    if (metrics != null) {
      metrics.close();
    }
  }
}
