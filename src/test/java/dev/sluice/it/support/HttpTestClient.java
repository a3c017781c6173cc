package dev.sluice.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.networknt.schema.InputFormat;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.sluice.app.http.ServerBootstrap;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** An HTTP client that validates each JSON response against the OpenAPI document. Thread-safe. */
public record HttpTestClient(String url, Map<String, String> headers) {
  public static final ObjectMapper JSON = new ObjectMapper();
  public static final JsonNode OPENAPI = loadOpenApiDocument();
  private static final Map<JsonNode, Schema> SCHEMAS_BY_RESPONSE_SPEC = new ConcurrentHashMap<>();
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  public static HttpTestClient of(ChildProcess instance) {
    return new HttpTestClient(instance.getUrl(), Map.of());
  }

  public HttpTestClient withHeader(String header, String value) {
    return new HttpTestClient(url, Map.of(header, value));
  }

  private static JsonNode loadOpenApiDocument() {
    try {
      JsonNode document =
          new YAMLMapper().readTree(ServerBootstrap.class.getResourceAsStream("openapi.yaml"));
      // Make undocumented fields fail the validation too.
      document
          .at("/components/schemas")
          .valueStream()
          .filter(schema -> schema.has("properties"))
          .forEach(schema -> ((ObjectNode) schema).put("additionalProperties", false));
      return document;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sends a POST, or a GET if {@code body} is null. The response is not validated. */
  public HttpResponse<String> sendRequest(String path, String body) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path));
    if (body != null) {
      request
          .POST(HttpRequest.BodyPublishers.ofString(body))
          .header("Content-Type", "application/json");
    }
    headers.forEach(request::setHeader);
    return CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join();
  }

  public JsonNode getJson(String path) {
    return expectStatus(200, path, null);
  }

  public JsonNode postJson(String path, Map<String, ?> body) {
    return expectStatus(200, path, body);
  }

  /** Retries status 503, which an instance returns while the tenant's stream thread is busy. */
  public JsonNode getTenantReport(String tenant) {
    String path = "/api/tenant?tenant=" + URLEncoder.encode(tenant, UTF_8);
    HttpResponse<String> response =
        Waits.createWait("a report of tenant " + tenant)
            .until(() -> sendRequest(path, null), candidate -> candidate.statusCode() != 503);
    return validateResponse(200, response);
  }

  public void awaitTenantReport(String tenant, Predicate<JsonNode> condition) {
    Waits.createWait("the expected report of tenant " + tenant)
        .until(() -> getTenantReport(tenant), condition);
  }

  public long getPolicyVersion() {
    return getJson("/api/policies").required("version").asLong();
  }

  public JsonNode expectStatus(int expectedStatus, String path, Map<String, ?> body) {
    return validateResponse(
        expectedStatus, sendRequest(path, body == null ? null : JSON.valueToTree(body).toString()));
  }

  private static JsonNode validateResponse(int expectedStatus, HttpResponse<String> response) {
    assertThat(response.statusCode()).as(response::body).isEqualTo(expectedStatus);
    JsonNode responseSpec =
        OPENAPI
            .path("paths")
            .path(response.uri().getPath())
            .path(response.request().method().toLowerCase(Locale.ROOT))
            .path("responses")
            .path(expectedStatus == 200 ? "200" : "default");
    if (responseSpec.has("$ref")) {
      responseSpec = OPENAPI.at(responseSpec.path("$ref").asText().substring(1));
    }
    if (!responseSpec.isMissingNode()) {
      Schema schema =
          SCHEMAS_BY_RESPONSE_SPEC.computeIfAbsent(responseSpec, HttpTestClient::compileSchema);
      assertThat(schema.validate(response.body(), InputFormat.JSON)).isEmpty();
    }
    return parseJson(response.body());
  }

  private static Schema compileSchema(JsonNode responseSpec) {
    ObjectNode schema = responseSpec.at("/content/application~1json/schema").deepCopy();
    schema.set("components", OPENAPI.path("components"));
    return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
        .getSchema(schema.toString());
  }

  public static JsonNode parseJson(String json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new AssertionError(json, e);
    }
  }
}
