package dev.sluice.app.schema.avro;

import dev.sluice.app.schema.FieldReader;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.ScalarFormatter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.UUID;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;

/** Creates the readers for the Avro value at the end of a path. */
final class AvroScalarReaders {
  /** Bounds a decimal's length, because formatting a number takes superlinear time. */
  private static final int MAX_DECIMAL_BYTES = 64;

  private static final int MAX_DECIMAL_SCALE = 200;
  private static final int UUID_BYTES = 16;

  private AvroScalarReaders() {}

  /** Creates the reader for a scalar of {@code type}, which must not be a union. */
  static FieldReader createReader(Schema type) {
    return switch (type.getType()) {
      case NULL -> FieldReader.ABSENT;
      case BOOLEAN -> input -> ScalarFormatter.formatBoolean(input.readLittleEndian(1));
      case INT, LONG -> input -> ScalarFormatter.formatSigned(input.readZigZagLong());
      case FLOAT -> input -> ScalarFormatter.formatFloat(input.readLittleEndian(Float.BYTES));
      case DOUBLE -> input -> ScalarFormatter.formatDouble(input.readLittleEndian(Double.BYTES));
      case ENUM -> {
        byte[][] symbols =
            type.getEnumSymbols().stream().map(ScalarFormatter::encodeUtf8).toArray(byte[][]::new);
        yield input -> symbols[AvroValueSkipper.readBranchOrEnumIndex(input, symbols.length)];
      }
      case STRING -> input -> input.readBytes(input.readZigZagLong());
      case BYTES, FIXED -> createBinaryReader(type);
      case RECORD, ARRAY, MAP, UNION -> FieldReader.NON_SCALAR;
    };
  }

  private static FieldReader createBinaryReader(Schema type) {
    LogicalType logicalType = type.getLogicalType();
    int fixedSize = type.getType() == Schema.Type.FIXED ? type.getFixedSize() : -1;
    if (logicalType instanceof LogicalTypes.Decimal decimal) {
      return input ->
          formatDecimal(
              input.readBytes(fixedSize < 0 ? input.readZigZagLong() : fixedSize),
              decimal.getScale());
    }
    if (fixedSize == UUID_BYTES && "uuid".equals(type.getProp(LogicalType.LOGICAL_TYPE_PROP))) {
      return input ->
          ScalarFormatter.encodeUtf8(
              new UUID(input.readBigEndian(Long.BYTES), input.readBigEndian(Long.BYTES))
                  .toString());
    }
    return input -> input.readBytes(fixedSize < 0 ? input.readZigZagLong() : fixedSize);
  }

  private static byte[] formatDecimal(byte[] unscaledBytes, int scale) {
    if (unscaledBytes.length == 0
        || unscaledBytes.length > MAX_DECIMAL_BYTES
        || scale > MAX_DECIMAL_SCALE) {
      throw new PayloadDecodeException(
          "a decimal must have 1 to %d bytes and a scale of at most %d, but has %d bytes and scale %d"
              .formatted(MAX_DECIMAL_BYTES, MAX_DECIMAL_SCALE, unscaledBytes.length, scale));
    }
    return ScalarFormatter.encodeUtf8(
        new BigDecimal(new BigInteger(unscaledBytes), scale).stripTrailingZeros().toPlainString());
  }
}
