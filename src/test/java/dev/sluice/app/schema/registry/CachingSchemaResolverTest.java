package dev.sluice.app.schema.registry;

import static dev.sluice.app.schema.TestPayloads.encodeUtf8;
import static dev.sluice.app.schema.TestPayloads.encodeZigZag;
import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.registry.MockRegistry.Reference;
import dev.sluice.app.schema.registry.MockRegistry.Reply;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests caching, and the classification of failures as decode errors or registry outages. */
class CachingSchemaResolverTest {
  private static final String LONG_SCHEMA = "\"long\"";

  @AutoClose private final RegistryFixture fixture = new RegistryFixture(SchemaFormat.AVRO);
  private final MockRegistry mockRegistry = fixture.mockRegistry;
  private final byte[] firstPayload = createPayload(mockRegistry.registerAvro(LONG_SCHEMA));
  private final byte[] secondPayload = createPayload(mockRegistry.registerAvro(LONG_SCHEMA));

  private static byte[] createPayload(int id) {
    return prependSchemaId(id, encodeZigZag(42));
  }

  private void assertDecodes(byte[] payload) {
    assertThat(fixture.readText("/", payload)).isEqualTo("42");
  }

  @Test
  void cachesSchemaAfterFirstFetch() {
    IntStream.range(0, 1000).parallel().forEach(_ -> assertDecodes(firstPayload));
    assertThat(mockRegistry.requests).containsExactly("/schemas/ids/1");

    mockRegistry.close();

    assertDecodes(firstPayload);
    fixture.assertOutage("/", secondPayload).hasMessageContaining("cannot be reached");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          0   |                      | gives no response
          500 | {"error_code":50001} | is failing (status 500, error 50001)
          503 | <html>               | is failing (status 503)
          429 | {"error_code":429}   | is failing
          401 | {"error_code":401}   | rejects the credentials
          403 | {"error_code":40301} | denies access
          403 | {"error_code":40403} | denies access
          404 | no such route        | Check its address
          404 | {"error_code":404}   | Check its address
          302 | moved                | Check its address
          200 | <html>               | Check its address
          200 | {"schema":           | Check its address
          """)
  void failureOfAllSchemasNeverTimesOut(int status, String body, String message) {
    mockRegistry.faultInjector = _ -> new Reply(status, body);

    fixture.assertOutage("/", firstPayload).hasMessageContainingAll(mockRegistry.getUrl(), message);
    for (int attempt = 0; attempt < 3; attempt++) {
      fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS);
      assertThat(fixture.schemaResolver.retryFailedFetch()).isPresent();
    }
    mockRegistry.faultInjector = _ -> null;
    assertThat(fixture.schemaResolver.retryFailedFetch()).isEmpty();
    assertDecodes(firstPayload);
  }

  @Test
  void failureOfAllIdLookupsIsOutage() {
    mockRegistry.faultInjector =
        request -> request.startsWith("/schemas/") ? Reply.error(500, 50001) : null;

    fixture.assertOutage("/", secondPayload);
    fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS);
    fixture.assertOutage("/", secondPayload);
  }

  @ParameterizedTest
  @CsvSource({"403, 40301", "500, 500"})
  void errorForSingleSchemaTimesOutAfterFiveMinutes(int status, int code) {
    failAllButFirstSchema(Reply.error(status, code));
    fixture.assertOutage("/", secondPayload);
    fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS - 1);
    assertThat(fixture.schemaResolver.retryFailedFetch()).isPresent();

    fixture.sleepMs(1);

    assertThat(fixture.schemaResolver.retryFailedFetch()).isEmpty();
    fixture
        .assertDecodeError("/", secondPayload)
        .hasMessageContainingAll("schema 2", "status " + status);
    // Only a denial is permanent, so only then does the next schema share the expired timeout.
    if (status == 403) {
      fixture.assertDecodeError("/", createPayload(99));
    } else {
      fixture.assertOutage("/", createPayload(99));
    }
    mockRegistry.faultInjector = _ -> null;
    fixture.sleepMs(2000);
    assertDecodes(secondPayload);
  }

  @Test
  void recoveryOrOutageResetsErrorTimeout() {
    failAllButFirstSchema(Reply.error(403, 40301));
    fixture.assertOutage("/", secondPayload);
    mockRegistry.faultInjector = _ -> null;
    assertThat(fixture.schemaResolver.retryFailedFetch()).isEmpty();

    fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS);
    failAllButFirstSchema(Reply.error(403, 40301));
    fixture.assertOutage("/", createPayload(3));
    mockRegistry.faultInjector = _ -> Reply.DISCONNECT;
    assertThat(fixture.schemaResolver.retryFailedFetch()).isPresent();

    fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS);
    failAllButFirstSchema(Reply.error(403, 40301));
    assertThat(fixture.schemaResolver.retryFailedFetch()).isPresent();
  }

  @Test
  void notFoundResponseResetsErrorTimeout() {
    failAllButFirstSchema(Reply.error(403, 40301));
    fixture.assertOutage("/", createPayload(99));
    mockRegistry.faultInjector = _ -> null;
    assertThat(fixture.schemaResolver.retryFailedFetch()).isEmpty();

    fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS);
    failAllButFirstSchema(Reply.error(403, 40301));
    fixture.assertOutage("/", secondPayload);
  }

  private void failAllButFirstSchema(Reply reply) {
    mockRegistry.faultInjector = request -> request.matches("/schemas/ids/(?!1$).*") ? reply : null;
  }

  @Test
  void unknownSchemaIsDecodeErrorUntilRegistered() {
    for (int i = 0; i < 100; i++) {
      fixture
          .assertDecodeError("/", createPayload(3))
          .hasMessage("schema 3: not found in the registry");
    }
    assertThat(mockRegistry.requests).hasSize(2);

    mockRegistry.registerAvro(LONG_SCHEMA);
    fixture.sleepMs(2000);
    assertDecodes(createPayload(3));
  }

  @Test
  void retriesAfterReplicaLag() {
    mockRegistry.faultInjector = _ -> fixture.nowMs() < 300 ? Reply.error(404, 40403) : null;

    assertDecodes(firstPayload);
  }

  @Test
  void throttlesUnknownIdsAndStillResolvesNewSchema() {
    assertDecodes(firstPayload);
    Random random = new Random(1);
    for (int i = 0; i < 20_000; i++) {
      fixture.assertDecodeError("/", createPayload(random.nextInt()));
    }
    assertThat(mockRegistry.requests).hasSizeLessThan(100);
    assertDecodes(secondPayload);

    long startMs = fixture.nowMs();
    IntStream.range(1000, 1200).forEach(id -> fixture.assertDecodeError("/", createPayload(id)));
    assertThat(fixture.nowMs() - startMs)
        .as("total sleep time for 200 unknown ids within range")
        .isBetween(3000L, 5000L);
  }

  @Test
  void rejectsInvalidWireFormatWithoutRequest() {
    fixture.assertDecodeError("/", encodeUtf8("{}")).hasMessageContaining("wire format");
    fixture.assertDecodeError("/", new byte[0]).hasMessageContaining("wire format");
    fixture.assertDecodeError("/", new byte[] {0, 0, 1}).hasMessageContaining("truncated");
    assertThat(fixture.readBytes("/", null)).isNull();
    assertThat(mockRegistry.requests).isEmpty();
  }

  @Test
  void invalidSchemaIsDecodeError() {
    fixture
        .assertDecodeError("/", createPayload(mockRegistry.registerSchema("json", "JSON", "{}")))
        .hasMessage("schema 3 is JSON, not AVRO");
    fixture
        .assertDecodeError("/", createPayload(mockRegistry.registerAvro("\"a\\nb\"")))
        .hasMessageContaining("not valid")
        .hasMessageNotContaining("\n");
    fixture
        .assertDecodeError("/", createPayload(mockRegistry.registerAvro("[".repeat(100_000))))
        .hasMessageContaining("not valid");
    fixture
        .assertDecodeError("/", createPayload(mockRegistry.registerAvro(" ".repeat(5 << 20))))
        .hasMessageContaining("over 4 MB");
    fixture
        .assertDecodeError(
            "/",
            createPayload(
                mockRegistry.registerSchema("a", "AVRO", "\"B\"", new Reference("B", "gone", 1))))
        .hasMessageContaining("reference gone, version 1");
    fixture
        .assertDecodeError(
            "/",
            createPayload(
                mockRegistry.registerSchema(
                    "loop", "AVRO", "\"B\"", new Reference("B", "loop", 1))))
        .hasMessageContaining("not valid");
  }

  @Test
  void rejectsUnboundedReferenceChain() {
    mockRegistry.faultInjector =
        _ ->
            new Reply(
                200,
                Map.of(
                    "schema",
                    LONG_SCHEMA,
                    "references",
                    new Reference[] {new Reference("n", "s", mockRegistry.requests.size())}));

    fixture.assertDecodeError("/", firstPayload).hasMessageContaining("over 200 references");
  }

  @Test
  void guidIsDecodeErrorWhenRegistryLacksGuidSupport() {
    assertDecodes(prependSchemaId(MockRegistry.toGuid(1), encodeZigZag(42)));
    mockRegistry.faultInjector =
        request -> request.contains("guids") ? Reply.error(404, 404) : null;

    fixture
        .assertDecodeError("/", prependSchemaId(MockRegistry.toGuid(2), encodeZigZag(42)))
        .hasMessageContaining("cannot look up a GUID");
  }

  @Test
  void evictsSchemasAboveSizeLimit() {
    assertDecodes(firstPayload);
    for (int i = 0; i < 3; i++) {
      assertDecodes(createPayload(mockRegistry.registerAvro(LONG_SCHEMA + " ".repeat(3 << 20))));
    }
    assertDecodes(firstPayload);

    assertThat(mockRegistry.requests).filteredOn("/schemas/ids/1"::equals).hasSize(2);
  }

  @Test
  void sendsCredentialsWithoutPrintingThem() {
    mockRegistry.credentials = "key:s3cr/et+";
    fixture.schemaResolver = new CachingSchemaResolver(mockRegistry.getEndpoint(), fixture);
    assertDecodes(firstPayload);

    fixture.schemaResolver =
        new CachingSchemaResolver(
            Optional.of(
                HttpEndpoint.parse(mockRegistry.getUrl().replace("//", "//key:wrong@"), "")),
            fixture);
    fixture
        .assertOutage("/", firstPayload)
        .hasNoCause()
        .hasMessage(
            "The schema registry at %s rejects the credentials (status 401, error 401). Check schema-registry-login",
            mockRegistry.getUrl());
  }
}
