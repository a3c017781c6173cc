package dev.sluice.app.schema.protobuf;

import static dev.sluice.app.schema.TestPayloads.encodeUtf8;
import static dev.sluice.app.schema.TestPayloads.encodeZigZag;
import static dev.sluice.app.schema.TestPayloads.prependSchemaId;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.TestPayloads;
import dev.sluice.app.schema.registry.RegistryFixture;
import dev.sluice.fuzz.Fuzzer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Compares field extraction with Protobuf's own parser, on random messages with every field type.
 */
class ProtobufPropertiesTest {
  private static final String PROTO3 = "syntax: 'proto3'";

  @AutoClose private final RegistryFixture fixture = new RegistryFixture(SchemaFormat.PROTOBUF);
  private final Random random = new Random(1);
  private Descriptor type;
  private int schemaId;
  private int comparisonCount;
  private int rejectionCount;

  private void registerSchema(String dialect) throws IOException {
    String text = Files.readString(Path.of("src/test/resources/schemas/every-type.txtpb"));
    type = TestPayloads.parseProtoFile(text + dialect).getMessageTypes().getFirst();
    schemaId = fixture.mockRegistry.registerProtobuf(type.getFile().toProto());
  }

  /** Concatenated messages are merged, which produces repeated occurrences and oneof conflicts. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        PROTO3,
        "syntax: 'proto2'",
        "syntax: 'editions' edition: EDITION_2023 options { features { message_encoding: DELIMITED } }"
      })
  void matchesDynamicMessageParser(String dialect) throws IOException {
    registerSchema(dialect);
    for (int round = 0; round < 60; round++) {
      byte[] body =
          TestPayloads.concatBytes(
              Stream.generate(() -> createRandomMessage(type, 2).toByteArray())
                  .limit(1 + round % 3)
                  .toArray(byte[][]::new));
      compareMessage(
          "",
          DynamicMessage.parseFrom(type, body),
          prependSchemaId(schemaId, encodeZigZag(0), body));
    }
    assertThat(comparisonCount).isGreaterThan(3000);
  }

  @Test
  void corruptPayloadMatchesDynamicMessageOrIsRejected() throws IOException {
    registerSchema(PROTO3);
    Fuzzer.fuzzBytes(
        3000,
        Stream.generate(() -> createRandomMessage(type, 1).toByteArray()).limit(20).toList(),
        body -> {
          byte[] payload = prependSchemaId(schemaId, encodeZigZag(0), body);
          try {
            compareMessage("", DynamicMessage.parseFrom(type, body), payload);
          } catch (InvalidProtocolBufferException _) {
            for (String pointer : List.of("/child/a_string", "/numbers/1", "/by_name/k1/plan")) {
              if (Fuzzer.tryParse(
                      PayloadDecodeException.class,
                      () -> Arrays.toString(fixture.readBytes(pointer, payload)))
                  .isEmpty()) {
                rejectionCount++;
              }
            }
          }
        });
    assertThat(comparisonCount).isGreaterThan(3000);
    assertThat(rejectionCount).isGreaterThan(1000);
  }

  private void compareMessage(String path, Message message, byte[] payload) {
    for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
      String fieldPath = path + "/" + field.getName();
      if (field.isMapField()) {
        FieldDescriptor keys = field.getMessageType().findFieldByNumber(1);
        FieldDescriptor values = field.getMessageType().findFieldByNumber(2);
        Map<String, Object> map = new HashMap<>();
        for (Object entry : (List<?>) message.getField(field)) {
          String key = ((Message) entry).getField(keys).toString();
          map.put(key.replace("~", "~0").replace("/", "~1"), ((Message) entry).getField(values));
        }
        map.forEach((key, value) -> compareValue(fieldPath + "/" + key, values, value, payload));
      } else if (field.isRepeated()) {
        List<?> list = (List<?>) message.getField(field);
        for (int i = 0; i <= list.size(); i++) {
          compareValue(fieldPath + "/" + i, field, i < list.size() ? list.get(i) : null, payload);
        }
      } else {
        boolean isUnset = field.hasPresence() && !message.hasField(field);
        compareValue(fieldPath, field, isUnset ? null : message.getField(field), payload);
      }
    }
  }

  private void compareValue(String pointer, FieldDescriptor field, Object value, byte[] payload) {
    comparisonCount++;
    switch (value) {
      case Message message -> compareMessage(pointer, message, payload);
      case Float number ->
          assertThat(Float.parseFloat(fixture.readText(pointer, payload)) + 0f)
              .isEqualTo(Float.valueOf(number + 0f));
      case Double number ->
          assertThat(Double.parseDouble(fixture.readText(pointer, payload)) + 0d)
              .isEqualTo(Double.valueOf(number + 0d));
      case null, default ->
          assertThat(fixture.readBytes(pointer, payload))
              .as(pointer)
              .isEqualTo(value == null ? null : toExpectedBytes(field, value));
    }
  }

  private static byte[] toExpectedBytes(FieldDescriptor field, Object value) {
    if (value instanceof EnumValueDescriptor symbol) {
      return encodeUtf8(
          symbol.getIndex() < 0 ? Integer.toString(symbol.getNumber()) : symbol.getName());
    }
    return switch (field.getType()) {
      case BYTES -> ((ByteString) value).toByteArray();
      case UINT32, FIXED32 -> encodeUtf8(TextFormat.unsignedToString((int) (Integer) value));
      case UINT64, FIXED64 -> encodeUtf8(TextFormat.unsignedToString((long) (Long) value));
      default -> encodeUtf8(value.toString());
    };
  }

  private Message createRandomMessage(Descriptor messageType, int depth) {
    DynamicMessage.Builder message = DynamicMessage.newBuilder(messageType);
    for (FieldDescriptor field : messageType.getFields()) {
      boolean isTooDeep = depth <= 0 && field.getJavaType() == FieldDescriptor.JavaType.MESSAGE;
      for (int i = isTooDeep ? 0 : random.nextInt(5) - 2; i > 0; i--) {
        if (field.isRepeated()) {
          message.addRepeatedField(field, createRandomValue(field, depth));
        } else {
          message.setField(field, createRandomValue(field, depth));
        }
      }
    }
    return message.build();
  }

  private Object createRandomValue(FieldDescriptor field, int depth) {
    long number = random.nextLong() >> random.nextInt(64);
    return switch (field.getJavaType()) {
      case INT -> (Object) (int) number;
      case LONG -> number;
      case FLOAT -> Float.intBitsToFloat(random.nextInt());
      case DOUBLE -> Double.longBitsToDouble(random.nextLong());
      case BOOLEAN -> random.nextBoolean();
      case STRING -> "k" + random.nextInt(3);
      case BYTE_STRING -> ByteString.copyFrom(encodeZigZag(number));
      case ENUM -> field.getEnumType().getValues().get(random.nextInt(2));
      case MESSAGE ->
          createRandomMessage(field.getMessageType(), field.isMapField() ? depth : depth - 1);
    };
  }
}
