package dev.sluice.app.schema.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.app.httpclient.JsonHttpClient;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaId;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Set;

/**
 * A client of the schema registry's REST API. A definitive response, such as "schema not found",
 * throws {@link PayloadDecodeException}. Any other failure throws {@link RegistryOutageException}.
 */
final class RegistryClient {
  /**
   * The timeout of a registry request: half of the default transaction timeout of Kafka Streams.
   */
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private static final int SCHEMA_NOT_FOUND = 40403;
  private static final Set<Integer> REFERENCE_NOT_FOUND_CODES =
      Set.of(40401, 40402, SCHEMA_NOT_FOUND);

  private final HttpEndpoint endpoint;
  private final JsonHttpClient client;

  RegistryClient(HttpEndpoint endpoint) {
    this.endpoint = endpoint;
    client = new JsonHttpClient(TIMEOUT);
  }

  JsonNode fetchSchema(SchemaId id) {
    JsonHttpClient.JsonResponse response = sendGet(id.getApiPath());
    if (id instanceof SchemaId.Guid
        && response.status() == 404
        && getErrorCode(response) != SCHEMA_NOT_FOUND) {
      // A registry without GUID support always returns 404, which must not block processing. The
      // lookup is repeated because a proxy may have reconnected to the registry in between.
      if (sendGet("/schemas/types").body().isArray()) {
        response = sendGet(id.getApiPath());
        if (response.status() == 404) {
          throw new PayloadDecodeException("the registry cannot look up a GUID");
        }
      }
    }
    return requireSchema(response, Set.of(SCHEMA_NOT_FOUND), "not found in the registry");
  }

  /**
   * Fetches one version of a subject. Soft-deleted versions are included, because other schemas may
   * still reference them.
   */
  JsonNode fetchSubjectVersion(String subject, int version) {
    return requireSchema(
        sendGet(
            "/subjects/%s/versions/%s?deleted=true".formatted(encodePathSegment(subject), version)),
        REFERENCE_NOT_FOUND_CODES,
        "its reference %s, version %s, is not found in the registry".formatted(subject, version));
  }

  /**
   * Fetches the Base64-encoded descriptor of a Protobuf file. The lookup is by id, which older
   * registries require.
   *
   * @param subject selects the registry context, or is empty for the default context
   */
  String fetchDescriptor(SchemaId id, String subject) {
    String query =
        "?format=serialized" + (subject.isEmpty() ? "" : "&subject=" + encodePathSegment(subject));
    String text =
        requireSchema(sendGet(id.getApiPath() + query), Set.of(), "").path("schema").asText();
    if (!text.matches("[A-Za-z0-9+/=]*+")) {
      throw createOutageException("ignores format=serialized, which Sluice needs for Protobuf", 0);
    }
    return text;
  }

  /**
   * Whether any schema can be fetched by id. The probe uses the latest version of the first
   * subject.
   */
  boolean canReadAnySchema() {
    try {
      JsonNode subject = client.getJson(endpoint, "/subjects").body().path(0);
      if (!subject.isTextual()) {
        return false;
      }
      JsonNode latestVersion =
          client
              .getJson(
                  endpoint, "/subjects/" + encodePathSegment(subject.asText()) + "/versions/latest")
              .body();
      return hasSchema(
          client.getJson(
              endpoint, new SchemaId.Numeric(latestVersion.path("id").asInt()).getApiPath()));
    } catch (IOException _) {
      return false;
    }
  }

  private static boolean hasSchema(JsonHttpClient.JsonResponse response) {
    return response.status() == 200 && response.body().path("schema").isTextual();
  }

  private JsonNode requireSchema(
      JsonHttpClient.JsonResponse response, Set<Integer> notFoundCodes, String notFoundMessage) {
    int status = response.status();
    if (hasSchema(response)) {
      return response.body();
    }
    if (status == 404 && notFoundCodes.contains(getErrorCode(response))) {
      throw new PayloadDecodeException(notFoundMessage);
    }
    // The error message omits the response body, because a proxy may echo the request's credentials
    // in it.
    String statusDescription =
        "status "
            + status
            + (getErrorCode(response) == 0 ? "" : ", error " + getErrorCode(response));
    throw createOutageException(
        switch (status) {
          case 401 ->
              "rejects the credentials (" + statusDescription + "). Check schema-registry-login";
          case 403 ->
              "denies access ("
                  + statusDescription
                  + "). Grant Sluice's user read access to the subjects";
          default ->
              status == 429 || status >= 500
                  ? "is failing (" + statusDescription + ")"
                  : "returned an unexpected response ("
                      + statusDescription
                      + "). Check its address";
        },
        status);
  }

  private static int getErrorCode(JsonHttpClient.JsonResponse response) {
    return response.body().path("error_code").asInt();
  }

  private JsonHttpClient.JsonResponse sendGet(String path) {
    try {
      return client.getJson(endpoint, path);
    } catch (JsonHttpClient.ResponseTooLargeException _) {
      throw new PayloadDecodeException("the response is over 4 MB");
    } catch (IOException e) {
      throw createOutageException("gives no response: " + e.getMessage(), 0);
    }
  }

  private RegistryOutageException createOutageException(String description, int status) {
    return new RegistryOutageException(
        "The schema registry at " + endpoint + " " + description, status);
  }

  private static String encodePathSegment(String name) {
    return URLEncoder.encode(name, UTF_8).replace("+", "%20");
  }
}
