package dev.sluice.app.extract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.schema.registry.CachingSchemaResolver;
import dev.sluice.internal.event.CostValues;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExtractorChainTest {
  private static byte[] encodeUtf8(String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }

  private static String extractTenant(
      List<ExtractorSpec> sources, String key, String value, String header) {
    byte[] tenant =
        new ExtractorChain(sources)
            .extractBytes(
                encodeUtf8(key),
                encodeUtf8(value),
                new RecordHeaders().add("t", encodeUtf8(header)),
                new CachingSchemaResolver(Optional.empty()));
    return tenant == null ? null : new String(tenant, UTF_8);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /id     | {"id": 42}                                  | 42
          /id     | {"id": "42"}                                | 42
          /id     | {"id": 12345678901234567890123}             | 12345678901234567890123
          /id     | {"x": {"id": 1}, "y": [{"id": 2}], "id": 3} | 3
          /a/1/id | {"a": [{"id": 1}, {"id": "\\u00e9"}]}       | é
          /a~1b   | {"a/b": true}                               | true
          /0      | {"0": "key"}                                | key
          /id     | \uFEFF{"id": "bom"}                         | bom
          /id     | {"id": null}                                |
          /id     | {"id": ""}                                  |
          /id     | {"id": {"a": 1}}                            |
          /a/2    | {"a": [1, 2]}                               |
          /a/id   | {"a": 5, "id": 6}                           |
          /id     | {"x": oops, "id": 1}                        |
          /id     | {"id": "cut                                 |
          /id     | not json                                    |
          /id     |                                             |
          """)
  void extractsScalarAtJsonPointer(String pointer, String json, String tenant) {
    assertThat(
            extractTenant(List.of(new ExtractorSpec(ExtractorKind.JSON, pointer)), "k", json, null))
        .isEqualTo(tenant);
  }

  @ParameterizedTest
  @CsvSource({"199, a", "200,", "100000,"})
  void limitsJsonNestingDepth(int depth, String tenant) {
    String json = "{\"x\":" + "[".repeat(depth) + "]".repeat(depth) + ",\"id\":\"a\"}";

    assertThat(
            extractTenant(List.of(new ExtractorSpec(ExtractorKind.JSON, "/id")), "k", json, null))
        .isEqualTo(tenant);
  }

  @Test
  void neverThrowsOnCorruptJson() {
    JsonFieldExtractor field = new JsonFieldExtractor("/a/0");
    Random random = new Random(1);
    byte[] validJson = encodeUtf8("{\"z\":[1,{\"y\":\"\\u00e9\"}],\"a\":[17.5e1]}");
    Set<Long> costs = new HashSet<>();
    for (int i = 0; i < 50_000; i++) {
      byte[] json = Arrays.copyOf(validJson, random.nextInt(validJson.length + 3));
      for (int mutationCount = random.nextInt(3);
          mutationCount > 0 && json.length > 0;
          mutationCount--) {
        json[random.nextInt(json.length)] = (byte) (random.nextBoolean() ? 0 : random.nextInt());
      }
      field.extractText(json);
      costs.add(field.extractCost(json));
    }

    assertThat(costs)
        .contains(175L, CostValues.MISSING, CostValues.INVALID)
        .allMatch(amount -> amount >= CostValues.INVALID);
  }

  @Test
  void parsesCanonicalFormWithCommasInArguments() {
    List<ExtractorSpec> sources =
        List.of(
            new ExtractorSpec(ExtractorKind.HEADER, "a, b,"),
            new ExtractorSpec(ExtractorKind.KEY_JSON, "/c,key:d,header"),
            new ExtractorSpec(ExtractorKind.KEY, ""));

    assertThat(ExtractorSpec.parseList(new ExtractorChain(sources).toString())).isEqualTo(sources);
  }

  @Test
  void usesFirstSourceWithValue() {
    List<ExtractorSpec> sources =
        List.of(
            new ExtractorSpec(ExtractorKind.HEADER, "t"),
            new ExtractorSpec(ExtractorKind.JSON, "/id"),
            new ExtractorSpec(ExtractorKind.KEY_JSON, "/id"));

    assertThat(extractTenant(sources, "{\"id\":1}", "{\"id\":2}", "3")).isEqualTo("3");
    assertThat(extractTenant(sources, "{\"id\":1}", "{\"id\":2}", "")).isEqualTo("2");
    assertThat(extractTenant(sources, "{\"id\":1}", null, null)).isEqualTo("1");
  }

  @Test
  void tombstoneHasNoTenantWhenSourceIsValue() {
    assertThat(
            extractTenant(List.of(new ExtractorSpec(ExtractorKind.JSON, "/id")), "key", null, null))
        .isNull();
  }

  @Test
  void keylessEventsShareEmptyTenantUnderKeyOrAll() {
    ExtractorSpec key = new ExtractorSpec(ExtractorKind.KEY, "");
    ExtractorSpec header = new ExtractorSpec(ExtractorKind.HEADER, "t");

    assertThat(extractTenant(List.of(key), null, "v", null)).isEmpty();
    assertThat(extractTenant(List.of(header, key), null, "v", null)).isNull();
    assertThat(
            extractTenant(
                List.of(header, new ExtractorSpec(ExtractorKind.ALL, "")), "k", "v", null))
        .isEmpty();
  }
}
