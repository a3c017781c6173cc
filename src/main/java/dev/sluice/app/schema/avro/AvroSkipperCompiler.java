package dev.sluice.app.schema.avro;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.avro.Schema;

/**
 * Compiles an {@link AvroValueSkipper} for every type in a schema. The constructor compiles all of
 * them, so later calls are read-only and thread-safe.
 */
final class AvroSkipperCompiler {
  private final IdentityHashMap<Schema, AvroValueSkipper> skippers = new IdentityHashMap<>();

  AvroSkipperCompiler(Schema root) {
    getSkipper(root);
  }

  /** Returns the skipper for {@code type}, which must be the root schema or a type nested in it. */
  AvroValueSkipper getSkipper(Schema type) {
    AvroValueSkipper skipper = skippers.get(type);
    if (skipper == null) {
      skipper = compileSkipper(type);
      skippers.put(type, skipper);
    }
    return skipper;
  }

  AvroValueSkipper compileFields(List<Schema.Field> fields) {
    return combineFields(fields, new AvroValueSkipper.RecordFieldsSkipper());
  }

  private AvroValueSkipper compileSkipper(Schema type) {
    return switch (type.getType()) {
      case NULL -> new AvroValueSkipper.FixedSizeSkipper(0);
      case BOOLEAN -> new AvroValueSkipper.FixedSizeSkipper(1);
      case FLOAT -> new AvroValueSkipper.FixedSizeSkipper(Float.BYTES);
      case DOUBLE -> new AvroValueSkipper.FixedSizeSkipper(Double.BYTES);
      case FIXED -> new AvroValueSkipper.FixedSizeSkipper(type.getFixedSize());
      case INT, LONG, ENUM -> AvroValueSkipper.VARINT;
      case STRING, BYTES -> AvroValueSkipper.LENGTH_PREFIXED;
      case UNION ->
          AvroValueSkipper.forUnion(
              type.getTypes().stream().map(this::getSkipper).toArray(AvroValueSkipper[]::new));
      case ARRAY -> AvroValueSkipper.forArrayOrMap(getSkipper(type.getElementType()));
      case MAP -> {
        AvroValueSkipper valueSkipper = getSkipper(type.getValueType());
        yield AvroValueSkipper.forArrayOrMap((input, depth) -> {
          AvroValueSkipper.LENGTH_PREFIXED.skipValue(input, depth);
          valueSkipper.skipValue(input, depth);
        });
      }
      case RECORD -> {
        AvroValueSkipper.RecordFieldsSkipper recordSkipper =
            new AvroValueSkipper.RecordFieldsSkipper();
        skippers.put(type, recordSkipper);
        yield combineFields(type.getFields(), recordSkipper);
      }
    };
  }

  /** Merges adjacent fixed-size fields into one skipper. */
  private AvroValueSkipper combineFields(
      List<Schema.Field> fields, AvroValueSkipper.RecordFieldsSkipper recordSkipper) {
    List<AvroValueSkipper> fieldSkippers = new ArrayList<>();
    long fixedBytes = 0;
    for (Schema.Field field : fields) {
      AvroValueSkipper skipper = getSkipper(field.schema());
      if (skipper instanceof AvroValueSkipper.FixedSizeSkipper fixedSize) {
        fixedBytes += fixedSize.byteCount();
        continue;
      }
      if (fixedBytes > 0) {
        fieldSkippers.add(new AvroValueSkipper.FixedSizeSkipper(fixedBytes));
        fixedBytes = 0;
      }
      fieldSkippers.add(skipper);
    }
    if (fieldSkippers.isEmpty()) {
      return new AvroValueSkipper.FixedSizeSkipper(fixedBytes);
    }
    if (fixedBytes > 0) {
      fieldSkippers.add(new AvroValueSkipper.FixedSizeSkipper(fixedBytes));
    }
    return recordSkipper.setSkippers(fieldSkippers);
  }
}
