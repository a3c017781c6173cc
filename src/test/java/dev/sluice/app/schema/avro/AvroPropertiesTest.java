package dev.sluice.app.schema.avro;

import static dev.sluice.app.schema.TestPayloads.encodeUtf8;
import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.TestPayloads;
import dev.sluice.app.schema.registry.RegistryFixture;
import dev.sluice.fuzz.Fuzzer;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.util.RandomData;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Compares field extraction with Avro's own reader, on random schemas and values. */
class AvroPropertiesTest {
  private static final List<Schema.Type> PRIMITIVES =
      List.of(
          Schema.Type.NULL,
          Schema.Type.BOOLEAN,
          Schema.Type.INT,
          Schema.Type.LONG,
          Schema.Type.FLOAT,
          Schema.Type.DOUBLE,
          Schema.Type.STRING,
          Schema.Type.BYTES);

  @AutoClose private final RegistryFixture fixture = new RegistryFixture(SchemaFormat.AVRO);
  private final Random random = new Random(1);
  private int nameCount;

  @Test
  void matchesGenericDatumReader() throws IOException {
    int comparisonCount = 0;
    for (int round = 0; round < 250; round++) {
      Schema schema = createRandomRecord(3);
      int id = fixture.mockRegistry.registerAvro(schema);
      for (Object datum : new RandomData(schema, 3, round)) {
        byte[] body = TestPayloads.encodeAvroDatum(schema, datum, random.nextBoolean());
        byte[] payload = prependSchemaId(id, body);
        for (Map.Entry<String, Object> leaf : decodeLeaves(schema, body).entrySet()) {
          assertFieldEquals(leaf.getValue(), leaf.getKey(), payload, schema);
          comparisonCount++;
        }
      }
    }
    assertThat(comparisonCount).isGreaterThan(5000);
  }

  @Test
  void truncatedPayloadGivesCompleteValueOrDecodeError() throws IOException {
    for (int round = 0; round < 30; round++) {
      Schema schema = createRandomRecord(1);
      byte[] body =
          TestPayloads.encodeAvroDatum(
              schema, new RandomData(schema, 1, round).iterator().next(), false);
      byte[] payload = prependSchemaId(fixture.mockRegistry.registerAvro(schema), body);
      for (String pointer : decodeLeaves(schema, body).keySet().stream().limit(5).toList()) {
        byte[] expectedValue = fixture.readBytes(pointer, payload);
        for (int length = 0; length < payload.length; length++) {
          byte[] truncatedPayload = Arrays.copyOf(payload, length);
          Fuzzer.tryParse(
                  PayloadDecodeException.class,
                  () -> Arrays.toString(fixture.readBytes(pointer, truncatedPayload)))
              .ifPresent(
                  actualValue -> assertThat(actualValue).isEqualTo(Arrays.toString(expectedValue)));
        }
      }
    }
  }

  @Test
  void corruptPayloadThrowsOnlyDecodeError() throws IOException {
    List<Boolean> outcomes = new ArrayList<>();
    for (int round = 0; round < 30; round++) {
      Schema schema = createRandomRecord(2);
      int id = fixture.mockRegistry.registerAvro(schema);
      byte[] body =
          TestPayloads.encodeAvroDatum(
              schema, new RandomData(schema, 1, round).iterator().next(), round % 2 == 0);
      String lastPointer = decodeLeaves(schema, body).keySet().stream().reduce("/f0", (_, b) -> b);
      Fuzzer.fuzzBytes(
          300,
          List.of(body),
          corruptBody ->
              outcomes.add(
                  Fuzzer.tryParse(
                          PayloadDecodeException.class,
                          () ->
                              Arrays.toString(
                                  fixture.readBytes(lastPointer, prependSchemaId(id, corruptBody))))
                      .isPresent()));
    }
    assertThat(outcomes).contains(false);
    assertThat(outcomes).filteredOn(isRead -> isRead).hasSizeGreaterThan(outcomes.size() / 10);
  }

  private void assertFieldEquals(Object expected, String pointer, byte[] payload, Schema schema) {
    if (expected instanceof Float || expected instanceof Double) {
      assertThat(new BigDecimal(fixture.readText(pointer, payload)))
          .isEqualByComparingTo(expected.toString());
    } else {
      assertThat(fixture.readBytes(pointer, payload))
          .as("%s in %s", pointer, schema)
          .isEqualTo(toExpectedBytes(expected));
    }
  }

  private static byte[] toExpectedBytes(Object value) {
    if (value instanceof ByteBuffer buffer) {
      byte[] bytes = new byte[buffer.remaining()];
      buffer.get(bytes);
      return bytes;
    }
    return value instanceof GenericFixed fixed
        ? fixed.bytes()
        : value == null ? null : encodeUtf8(value.toString());
  }

  private static Map<String, Object> decodeLeaves(Schema schema, byte[] body) throws IOException {
    Map<String, Object> leaves = new LinkedHashMap<>();
    collectLeaves(
        "",
        new GenericDatumReader<>(schema).read(null, DecoderFactory.get().binaryDecoder(body, null)),
        leaves);
    return leaves;
  }

  /** Also adds one absent path for each list and map, with a null value. */
  private static void collectLeaves(String path, Object value, Map<String, Object> leaves) {
    switch (value) {
      case GenericRecord record ->
          record
              .getSchema()
              .getFields()
              .forEach(field ->
                  collectLeaves(path + "/" + field.name(), record.get(field.pos()), leaves));
      case List<?> list -> {
        IntStream.range(0, list.size())
            .forEach(i -> collectLeaves(path + "/" + i, list.get(i), leaves));
        leaves.put(path + "/" + list.size(), null);
      }
      case Map<?, ?> map -> {
        map.forEach((key, entry) -> collectLeaves(path + "/" + key, entry, leaves));
        leaves.put(path + "/no such key", null);
      }
      case null, default -> leaves.put(path, value);
    }
  }

  private Schema createRandomRecord(int depth) {
    List<Schema.Field> fields =
        IntStream.range(0, 1 + random.nextInt(6))
            .mapToObj(i -> new Schema.Field("f" + i, createRandomType(depth, true)))
            .toList();
    return Schema.createRecord("R" + nameCount++, null, "test", false, fields);
  }

  private Schema createRandomType(int depth, boolean mayBeUnion) {
    return switch (random.nextInt(depth == 0 ? 8 : mayBeUnion ? 13 : 11)) {
      case 0 -> Schema.createFixed("F" + nameCount++, null, "test", random.nextInt(5));
      case 1 -> Schema.createEnum("E" + nameCount++, null, "test", List.of("A", "B", "C"));
      case 8 -> createRandomRecord(depth - 1);
      case 9 -> Schema.createArray(createRandomType(depth - 1, true));
      case 10 -> Schema.createMap(createRandomType(depth - 1, true));
      case 11, 12 -> {
        Map<String, Schema> branches = new LinkedHashMap<>();
        IntStream.range(0, 3)
            .mapToObj(_ -> createRandomType(depth - 1, false))
            .forEach(branch -> branches.put(branch.getFullName(), branch));
        yield Schema.createUnion(List.copyOf(branches.values()));
      }
      default -> Schema.create(PRIMITIVES.get(random.nextInt(PRIMITIVES.size())));
    };
  }
}
