package dev.sluice.app.schema.avro;

import static dev.sluice.app.schema.TestPayloads.encodeAvro;
import static dev.sluice.app.schema.TestPayloads.encodeUtf8;
import static dev.sluice.app.schema.TestPayloads.encodeZigZag;
import static dev.sluice.app.schema.TestPayloads.parseAvroSchema;
import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.registry.MockRegistry.Reference;
import dev.sluice.app.schema.registry.RegistryFixture;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AvroSchemaTest {
  private static final byte[] ACME = encodeAvro(parseAvroSchema("'string'"), "'acme'");

  @AutoClose private final RegistryFixture fixture = new RegistryFixture(SchemaFormat.AVRO);

  /**
   * Returns a record schema with a field {@code x} of {@code type}, followed by a string field
   * {@code id}.
   */
  private static Schema createRecordSchema(String type) {
    return parseAvroSchema(
        "{'type':'record','name':'R','fields':[{'name':'x','type':%s},{'name':'id','type':'string'}]}"
            .formatted(type));
  }

  private byte[] encodePayload(Schema schema, String json) {
    return prependSchemaId(fixture.mockRegistry.registerAvro(schema), encodeAvro(schema, json));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'long'                       | -42               | -42
          'double'                     | 42.0              | 42
          'double'                     | 1.5e10            | 15000000000
          'float'                      | 0.1               | 0.1
          'boolean'                    | true              | true
          ['null','string']            | {'string':'Zoë'}  | Zoë
          ['null','string']            | null              |
          {'type':'bytes','logicalType':'decimal','precision':9,'scale':2} | '\\u0004\\u00e2' | 12.5
          {'type':'fixed','name':'U','size':16,'logicalType':'uuid'}       | 'abcdefghijklmnop' | 61626364-6566-6768-696a-6b6c6d6e6f70
          """)
  void formatsScalarsAsInJson(String type, String value, String expected) {
    assertThat(
            fixture.readText(
                "/x", encodePayload(createRecordSchema(type), "{'x':%s,'id':''}".formatted(value))))
        .isEqualTo(expected);
  }

  @Test
  void readsEachPayloadWithItsWriterSchema() {
    byte[] first = encodePayload(createRecordSchema("'int'"), "{'x':1,'id':'acme'}");
    byte[] second =
        encodePayload(
            createRecordSchema("{'type':'array','items':'string'}"), "{'x':['a','b'],'id':'acme'}");

    assertThat(fixture.readText("/id", first)).isEqualTo("acme");
    assertThat(fixture.readText("/id", second)).isEqualTo("acme");
    assertThat(fixture.readText("/x/1", first)).isNull();
    assertThat(fixture.readText("/x/1", second)).isEqualTo("b");
    assertThat(fixture.readText("/nothing", second)).isNull();
    fixture.assertDecodeError("/x", second).hasMessageContaining("not a single value");
  }

  @Test
  void rootPointerReadsScalarPayload() {
    assertThat(fixture.readText("/", encodePayload(parseAvroSchema("'string'"), "'acme'")))
        .isEqualTo("acme");
    assertThat(
            fixture.readText(
                "/",
                prependSchemaId(fixture.mockRegistry.registerAvro("\"bytes\""), encodeUtf8("raw"))))
        .isEqualTo("raw");
  }

  @Test
  void fetchesEachReferenceOnceAndEncodesSubject() {
    Reference id = new Reference("Id", "ids/a b?#%", 1);
    fixture.mockRegistry.registerSchema(
        id.subject(),
        "AVRO",
        parseAvroSchema("{'type':'enum','name':'Id','symbols':['A','B']}").toString());
    for (String name : new String[] {"Order", "Refund"}) {
      String text =
          "{'type':'record','name':'%s','fields':[{'name':'id','type':'Id'}]}".formatted(name);
      fixture.mockRegistry.registerSchema(name, "AVRO", text.replace('\'', '"'), id);
    }
    int unionSchemaId =
        fixture.mockRegistry.registerSchema(
            "either",
            "AVRO",
            "[\"Order\",\"Refund\"]",
            new Reference("Order", "Order", 1),
            new Reference("Refund", "Refund", 1));

    assertThat(fixture.readText("/id", prependSchemaId(unionSchemaId, encodeZigZag(0, 1))))
        .isEqualTo("B");
    assertThat(fixture.readText("/id", prependSchemaId(unionSchemaId, encodeZigZag(1, 0))))
        .isEqualTo("A");
    assertThat(fixture.mockRegistry.requests)
        .containsExactly(
            "/schemas/ids/" + unionSchemaId,
            "/subjects/Order/versions/1?deleted=true",
            "/subjects/ids%2Fa%20b%3F%23%25/versions/1?deleted=true",
            "/subjects/Refund/versions/1?deleted=true");
  }

  @Test
  void limitsNestingDepth() {
    int id =
        fixture.mockRegistry.registerAvro(
            createRecordSchema(
                "['null',{'type':'record','name':'Link','fields':[{'name':'next','type':['null','Link']}]}]"));

    assertThat(fixture.readText("/id", prependSchemaId(id, encodeLinkedList(190), ACME)))
        .isEqualTo("acme");
    fixture
        .assertDecodeError("/id", prependSchemaId(id, encodeLinkedList(1_000_000), ACME))
        .hasMessageContaining("over 200 levels");
  }

  private static byte[] encodeLinkedList(int count) {
    long[] branches = new long[count + 1];
    Arrays.fill(branches, 0, count, 1);
    return encodeZigZag(branches);
  }

  @Test
  void rejectsInfinitelyRecursiveRecord() {
    fixture
        .assertDecodeError(
            "/id",
            prependSchemaId(fixture.mockRegistry.registerAvro(createRecordSchema("'R'")), ACME))
        .hasMessageContaining("over 200 levels");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'string'",
        "'bytes'",
        "['null','int']",
        "{'type':'array','items':'int'}",
        "{'type':'array','items':'double'}",
        "{'type':'map','values':'null'}"
      })
  void rejectsOversizedCountOrLength(String type) {
    int id = fixture.mockRegistry.registerAvro(createRecordSchema(type));
    for (long count : new long[] {Integer.MAX_VALUE, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE}) {
      fixture.assertDecodeError("/id", prependSchemaId(id, encodeZigZag(count, count), ACME));
    }
  }

  /**
   * The block counts are {@code Long.MAX_VALUE}, so iterating over the items would not terminate in
   * practice.
   */
  @Test
  void skipsZeroByteItemsWithoutIterating() {
    int id =
        fixture.mockRegistry.registerAvro(
            createRecordSchema(
                "{'type':'array','items':{'type':'record','name':'Void','fields':[{'name':'n','type':'null'}]}}"));

    assertThat(
            fixture.readText(
                "/id", prependSchemaId(id, encodeZigZag(Long.MAX_VALUE, Long.MAX_VALUE, 0), ACME)))
        .isEqualTo("acme");
  }

  @Test
  void rejectsOversizedDecimal() {
    int id =
        fixture.mockRegistry.registerAvro(
            createRecordSchema("{'type':'bytes','logicalType':'decimal','precision':9}"));

    fixture
        .assertDecodeError("/x", prependSchemaId(id, encodeZigZag(1 << 20), new byte[1 << 20]))
        .hasMessageContaining("1 to 64 bytes");
  }
}
