package dev.sluice.app.extract;

import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.EventFunction;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.config.parse.LimitOverrideParser;
import dev.sluice.app.config.parse.PolicyDocument;
import dev.sluice.app.schema.TestPayloads;
import dev.sluice.app.schema.registry.MockRegistry;
import dev.sluice.app.schema.registry.RegistryOutageException;
import dev.sluice.internal.event.CostValues;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EventExtractorsTest {
  private static final Headers NO_HEADERS = new RecordHeaders();
  private static final Schema CALL_SCHEMA =
      TestPayloads.parseAvroSchema(
          """
          {'type':'record','name':'Call','fields':[
            {'name':'shop','type':'long'}, {'name':'path','type':'string'},
            {'name':'tokens','type':['null','double']}]}
          """);

  @AutoClose private final MockRegistry registry = new MockRegistry();
  private final int schemaId = registry.registerAvro(CALL_SCHEMA);
  private final List<String> decodeErrors = new ArrayList<>();

  private byte[] encodeCall(String tokens) {
    return prependSchemaId(
        schemaId,
        TestPayloads.encodeAvro(
            CALL_SCHEMA, "{'shop':42,'path':'/buy','tokens':%s}".formatted(tokens)));
  }

  private Configuration loadConfiguration(String settings, Map<String, String> environment)
      throws IOException {
    String yaml =
        "topics: {input: in}\npolicies: [{name: default, limits: unlimited}]\n" + settings;
    return new ConfigurationLoader(environment, Map.of(), Map.of())
        .load("f", new ByteArrayInputStream(yaml.getBytes(UTF_8)));
  }

  private EventExtractors createExtractors(String settings) throws IOException {
    return loadConfiguration(settings, Map.of("SLUICE_SCHEMA_REGISTRY", registry.getUrl()))
        .createExtractors(error -> decodeErrors.add(error.getMessage()));
  }

  @Test
  void fetchesSchemaOnceForTenantPlanSubkeyAndCost() throws IOException {
    EventExtractors extractors = createExtractors("tenant: key-avro:/shop\nplan: avro:/path");
    byte[] payload = encodeCall("{'double':2.5}");

    assertThat(extractors.getTenantExtractor().apply(payload, null, NO_HEADERS))
        .asString()
        .isEqualTo("42");
    assertThat(extractors.getPlanExtractor().orElseThrow().apply(null, payload, NO_HEADERS))
        .isEqualTo("/buy");
    assertThat(
            extractors
                .getSubkeyExtractor("header:path,avro:/path")
                .apply(null, payload, NO_HEADERS))
        .asString()
        .isEqualTo("/buy");
    assertThat(
            extractors
                .getCostExtractor("avro:/tokens")
                .orElseThrow()
                .apply(null, payload, NO_HEADERS))
        .isEqualTo(3);
    assertThat(registry.requests).hasSize(1);
  }

  @Test
  void distinguishesMissingCostFromInvalidCost() throws IOException {
    EventFunction<byte[], byte[], Long> cost =
        createExtractors("").getCostExtractor("avro:/tokens").orElseThrow();

    assertThat(cost.apply(null, encodeCall("null"), NO_HEADERS)).isNull();
    assertThat(cost.apply(null, null, NO_HEADERS)).isNull();
    assertThat(cost.apply(null, encodeCall("{'double':-5}"), NO_HEADERS))
        .isEqualTo(CostValues.INVALID);
    assertThat(cost.apply(null, prependSchemaId(schemaId), NO_HEADERS))
        .isEqualTo(CostValues.INVALID);
    assertThat(decodeErrors).singleElement().asString().contains("truncated");
  }

  @Test
  void triesEachFormatAndReportsFirstDecodeError() throws IOException {
    EventFunction<byte[], byte[], byte[]> tenant =
        createExtractors("tenant: [protobuf:/shop, avro:/shop, json:/shop]").getTenantExtractor();

    assertThat(tenant.apply(null, encodeCall("null"), NO_HEADERS)).asString().isEqualTo("42");
    assertThat(tenant.apply(null, "{\"shop\":42}".getBytes(UTF_8), NO_HEADERS))
        .asString()
        .isEqualTo("42");
    assertThat(decodeErrors).isEmpty();
    assertThat(tenant.apply(null, prependSchemaId(schemaId), NO_HEADERS)).isNull();
    assertThat(decodeErrors).containsExactly("schema 1 is AVRO, not PROTOBUF");
  }

  @Test
  void registryOutageDoesNotFallBackToNextSource() throws IOException {
    EventFunction<byte[], byte[], byte[]> tenant =
        createExtractors("tenant: [avro:/shop, all]").getTenantExtractor();
    registry.close();

    assertThatThrownBy(() -> tenant.apply(null, encodeCall("null"), NO_HEADERS))
        .isInstanceOf(RegistryOutageException.class);
  }

  /** Includes ids that contain the byte of a brace or a space, with which JSON can also start. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 123, 32, 100_001, '{' << 24})
  void readsJsonAfterSchemaIdWithoutRegistry(int schema) throws IOException {
    EventExtractors extractors =
        loadConfiguration("tenant: json:/shop", Map.of()).createExtractors(_ -> {});
    byte[] value = prependSchemaId(schema, "{\"shop\":\"acme\",\"n\":7}".getBytes(UTF_8));

    assertThat(extractors.getTenantExtractor().apply(null, value, NO_HEADERS))
        .asString()
        .isEqualTo("acme");
    assertThat(extractors.getCostExtractor("json:/n").orElseThrow().apply(null, value, NO_HEADERS))
        .isEqualTo(7);
  }

  @Test
  void usesCredentialsFromVariableWithoutPrintingThem() throws IOException {
    registry.credentials = "me:hunter2";
    Configuration config =
        loadConfiguration(
            "tenant: avro:/shop\nschema-registry: " + registry.getUrl(),
            Map.of("SLUICE_SCHEMA_REGISTRY_LOGIN", registry.credentials));

    assertThat(
            config
                .createExtractors(_ -> {})
                .getTenantExtractor()
                .apply(null, encodeCall("null"), NO_HEADERS))
        .asString()
        .isEqualTo("42");
    assertThat(config.toString()).contains(registry.getUrl()).doesNotContain("hunter2");
  }

  @Test
  void rejectsSchemaSourceInLiveChangeWithoutRegistry() {
    ExtractorCapabilities noCapabilities = new ExtractorCapabilities(false, false);

    assertThatThrownBy(() ->
            PolicyDocument.parse(
                "[{name: d, limits: [{rate: 5/s, per: 'avro:/path'}]}]", noCapabilities))
        .hasMessageContaining("Set `schema-registry`");
    assertThatThrownBy(() ->
            LimitOverrideParser.requireSupportedSources(
                Map.of("rate", "5/s", "cost", "protobuf:/n"), noCapabilities))
        .hasMessageContaining("Set `schema-registry`");
  }
}
