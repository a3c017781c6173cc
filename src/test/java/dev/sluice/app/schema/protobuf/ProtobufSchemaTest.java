package dev.sluice.app.schema.protobuf;

import static dev.sluice.app.schema.TestPayloads.encodeProtobuf;
import static dev.sluice.app.schema.TestPayloads.encodeZigZag;
import static dev.sluice.app.schema.TestPayloads.parseProtoFile;
import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonPointer;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.WrappersProto;
import dev.sluice.app.extract.SchemaFieldExtractor;
import dev.sluice.app.schema.KeyOrValue;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.registry.MockRegistry;
import dev.sluice.app.schema.registry.MockRegistry.Reference;
import dev.sluice.app.schema.registry.MockRegistry.Reply;
import dev.sluice.app.schema.registry.RegistryErrorTracker;
import dev.sluice.app.schema.registry.RegistryFixture;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProtobufSchemaTest {
  private static final FileDescriptor THREE_TYPES =
      parseProtoFile(
          """
          syntax: 'proto3'
          message_type { name: 'First' field { name: 'shop_id' number: 1 type: TYPE_STRING } }
          message_type {
            name: 'Second'
            field { name: 'shop_id' number: 2 type: TYPE_STRING }
            nested_type { name: 'Inner' field { name: 'shop_id' number: 3 type: TYPE_STRING } }
          }
          """);
  private static final Descriptor FIRST = THREE_TYPES.findMessageTypeByName("First");
  private static final Descriptor SECOND = THREE_TYPES.findMessageTypeByName("Second");

  private static final FileDescriptor CUSTOMER =
      parseProtoFile(
          """
          name: 'shop/customer.proto' package: 'shop' syntax: 'proto3'
          enum_type { name: 'Plan' value { name: 'FREE' number: 0 } value { name: 'PAID' number: 1 } }
          message_type { name: 'Customer' field { name: 'id' number: 1 type: TYPE_INT64 } }
          """);
  private static final FileDescriptor ORDER =
      parseProtoFile(
          """
          name: 'default' package: 'shop' syntax: 'proto3'
          dependency: ['shop/customer.proto', 'google/protobuf/wrappers.proto']
          message_type {
            name: 'Order'
            field { name: 'plan' number: 1 type: TYPE_ENUM type_name: '.shop.Plan' }
            field { name: 'customer' number: 2 type_name: 'Customer' }
            field { name: 'tokens' number: 3 type_name: 'google.protobuf.Int32Value' }
          }
          """,
          CUSTOMER,
          WrappersProto.getDescriptor());
  private static final byte[] ENCODED_ORDER =
      encodeProtobuf(
          ORDER.getMessageTypes().getFirst(), "plan: PAID customer { id: 42 } tokens { value: 7 }");

  @AutoClose private final RegistryFixture fixture = new RegistryFixture(SchemaFormat.PROTOBUF);
  private final int schemaId = fixture.mockRegistry.registerProtobuf(THREE_TYPES.toProto());

  @Test
  void selectsMessageTypeByIndexes() {
    Descriptor inner = SECOND.getNestedTypes().getFirst();

    assertThat(
            fixture.readText(
                "/shop_id",
                prependSchemaId(schemaId, encodeZigZag(0), encodeProtobuf(FIRST, "shop_id: 'a'"))))
        .isEqualTo("a");
    assertThat(
            fixture.readText(
                "/shop_id",
                prependSchemaId(
                    schemaId, encodeZigZag(1, 0), encodeProtobuf(FIRST, "shop_id: 'b'"))))
        .isEqualTo("b");
    assertThat(
            fixture.readText(
                "/shop_id",
                prependSchemaId(
                    schemaId, encodeZigZag(1, 1), encodeProtobuf(SECOND, "shop_id: 'c'"))))
        .isEqualTo("c");
    assertThat(
            fixture.readText(
                "/shopId",
                prependSchemaId(
                    schemaId, encodeZigZag(2, 1, 0), encodeProtobuf(inner, "shop_id: 'd'"))))
        .isEqualTo("d");
  }

  @Test
  void rejectsInvalidMessageIndexes() {
    for (byte[] indexes :
        List.of(
            encodeZigZag(1, 2),
            encodeZigZag(1, -1),
            encodeZigZag(-1),
            encodeZigZag(Long.MAX_VALUE, 1, 0, 0))) {
      fixture
          .assertDecodeError("/shop_id", prependSchemaId(schemaId, indexes))
          .hasMessageContaining("message index");
    }
  }

  @Test
  void readsGuidAndIndexesFromHeader() {
    Headers headers =
        new RecordHeaders()
            .add(
                "__key_schema_id",
                prependSchemaId(MockRegistry.toGuid(schemaId), encodeZigZag(1, 1)));
    SchemaFieldExtractor field =
        new SchemaFieldExtractor(
            SchemaFormat.PROTOBUF, KeyOrValue.KEY, JsonPointer.compile("/shop_id"));

    assertThat(
            field.extractBytes(
                encodeProtobuf(SECOND, "shop_id: 'a'"), null, headers, fixture.schemaResolver))
        .asString()
        .isEqualTo("a");
  }

  @Test
  void resolvesImportsAndUnwrapsWrapperTypes() {
    fixture.mockRegistry.registerProtobuf("customers", CUSTOMER.toProto(), List.of());
    int order =
        fixture.mockRegistry.registerProtobuf(
            "orders",
            ORDER.toProto(),
            List.of(new Reference("shop/customer.proto", "customers", 1)));
    byte[] payload = prependSchemaId(order, encodeZigZag(0), ENCODED_ORDER);

    assertThat(fixture.readText("/customer/id", payload)).isEqualTo("42");
    assertThat(fixture.readText("/plan", payload)).isEqualTo("PAID");
    assertThat(fixture.readText("/tokens", payload)).isEqualTo("7");
    assertThat(fixture.readText("/tokens", prependSchemaId(order, encodeZigZag(0)))).isNull();
    fixture.assertDecodeError("/customer", payload).hasMessageContaining("not a single value");
  }

  @Test
  void unresolvedImportAffectsOnlyImportedTypes() {
    byte[] payload =
        prependSchemaId(
            fixture.mockRegistry.registerProtobuf(ORDER.toProto()), encodeZigZag(0), ENCODED_ORDER);

    assertThat(fixture.readText("/tokens", payload)).isEqualTo("7");
    assertThat(fixture.readText("/customer/id", payload)).isNull();
  }

  @Test
  void registryWithoutSerializedFormatIsOutage() {
    fixture.mockRegistry.faultInjector =
        request ->
            request.contains("serialized")
                ? new Reply(200, Map.of("schema", "message A {}"))
                : null;

    for (int attempt = 0; attempt < 3; attempt++) {
      fixture
          .assertOutage("/shop_id", prependSchemaId(schemaId, encodeZigZag(0)))
          .hasMessageContaining("ignores format=serialized");
      fixture.sleepMs(RegistryErrorTracker.ERROR_TIMEOUT_MS);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0a05616263, 1, truncated",
    "0affffffff07, 1, truncated",
    "12ffffffffffffffffff01, 1, truncated",
    "10ffffffffffffffffffff01, 1, over 10 bytes",
    "00, 1, invalid Protobuf tag",
    "0f, 1, invalid Protobuf tag",
    "131c, 1, invalid Protobuf tag",
    "13, 1000000, over 200 levels"
  })
  void rejectsMalformedMessage(String hex, int repeatCount, String cause) {
    byte[] body = HexFormat.of().parseHex(hex.repeat(repeatCount));

    fixture
        .assertDecodeError("/shop_id", prependSchemaId(schemaId, encodeZigZag(0), body))
        .hasMessageContaining(cause);
  }
}
