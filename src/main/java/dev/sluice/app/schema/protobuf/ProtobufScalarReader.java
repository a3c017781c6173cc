package dev.sluice.app.schema.protobuf;

import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.sluice.app.schema.FieldReader;
import dev.sluice.app.schema.PayloadReader;
import dev.sluice.app.schema.ScalarFormatter;
import org.jspecify.annotations.Nullable;

/** Reads the value of a scalar or enum Protobuf field. */
final class ProtobufScalarReader {
  private final FieldReader decoder;
  private final byte[] defaultValue;

  ProtobufScalarReader(FieldDescriptor field) {
    decoder = createDecoder(field);
    defaultValue =
        switch (field.getJavaType()) {
          case BOOLEAN -> ScalarFormatter.formatBoolean(0);
          case ENUM ->
              ScalarFormatter.encodeUtf8(field.getEnumType().getValues().getFirst().getName());
          case STRING, BYTE_STRING, MESSAGE -> new byte[0];
          case INT, LONG, FLOAT, DOUBLE -> ScalarFormatter.formatSigned(0);
        };
  }

  /**
   * Returns the value of the field's last occurrence. If there is none, returns the type's default
   * value, which encoders omit.
   */
  byte @Nullable [] readLastOccurrence(ByteRanges occurrences, PayloadReader input) {
    return occurrences.size() == 0
        ? defaultValue
        : decoder.read(occurrences.selectRange(occurrences.size() - 1, input));
  }

  private static FieldReader createDecoder(FieldDescriptor field) {
    return switch (field.getType()) {
      case STRING, BYTES -> input -> input.readBytes(input.remaining());
      case BOOL -> input -> ScalarFormatter.formatBoolean(input.readVarLong());
      case INT32 -> input -> ScalarFormatter.formatInt((int) input.readVarLong());
      case INT64 -> input -> ScalarFormatter.formatSigned(input.readVarLong());
      case UINT32 -> input -> ScalarFormatter.formatUnsigned(input.readVarLong() & 0xFFFF_FFFFL);
      case UINT64 -> input -> ScalarFormatter.formatUnsigned(input.readVarLong());
      case SINT32 ->
          input ->
              ScalarFormatter.formatSigned(
                  PayloadReader.decodeZigZag(input.readVarLong() & 0xFFFF_FFFFL));
      case SINT64 -> input -> ScalarFormatter.formatSigned(input.readZigZagLong());
      case FIXED32 ->
          input -> ScalarFormatter.formatUnsigned(input.readLittleEndian(Integer.BYTES));
      case FIXED64 -> input -> ScalarFormatter.formatUnsigned(input.readLittleEndian(Long.BYTES));
      case SFIXED32 ->
          input -> ScalarFormatter.formatInt((int) input.readLittleEndian(Integer.BYTES));
      case SFIXED64 -> input -> ScalarFormatter.formatSigned(input.readLittleEndian(Long.BYTES));
      case FLOAT -> input -> ScalarFormatter.formatFloat(input.readLittleEndian(Float.BYTES));
      case DOUBLE -> input -> ScalarFormatter.formatDouble(input.readLittleEndian(Double.BYTES));
      case ENUM -> input -> formatEnum(field, (int) input.readVarLong());
      case MESSAGE, GROUP -> FieldReader.NON_SCALAR;
    };
  }

  private static byte[] formatEnum(FieldDescriptor field, int number) {
    EnumValueDescriptor value = field.getEnumType().findValueByNumber(number);
    return value == null
        ? ScalarFormatter.formatSigned(number)
        : ScalarFormatter.encodeUtf8(value.getName());
  }
}
