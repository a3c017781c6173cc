package dev.sluice.app.schema.avro;

import dev.sluice.app.schema.FieldPath;
import dev.sluice.app.schema.FieldReader;
import dev.sluice.app.schema.ScalarFormatter;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.avro.Schema;

/**
 * Compiles the {@link FieldReader} for one path into an Avro schema. A union consumes no path
 * segment.
 */
final class AvroFieldReaderCompiler {
  private final AvroSkipperCompiler skipperCompiler;
  private final List<FieldPath.Segment> segments;

  /**
   * The compiled readers for each path segment, by schema. Without this cache, unions of recursive
   * records would take exponential time.
   */
  private final List<Map<Schema, FieldReader>> readersByDepth;

  AvroFieldReaderCompiler(AvroSkipperCompiler skipperCompiler, FieldPath path) {
    this.skipperCompiler = skipperCompiler;
    segments = path.getSegments();
    readersByDepth =
        Stream.<Map<Schema, FieldReader>>generate(IdentityHashMap::new)
            .limit(segments.size() + 1L)
            .toList();
  }

  /**
   * Returns the reader for a value of {@code type} that is reached after {@code depth} segments.
   */
  FieldReader getReader(Schema type, int depth) {
    FieldReader reader = readersByDepth.get(depth).get(type);
    if (reader == null) {
      reader = compileReader(type, depth);
      readersByDepth.get(depth).put(type, reader);
    }
    return reader;
  }

  private FieldReader compileReader(Schema type, int depth) {
    if (type.isUnion()) {
      return compileUnion(type, depth);
    }
    if (depth == segments.size()) {
      return AvroScalarReaders.createReader(type);
    }
    FieldPath.Segment segment = segments.get(depth);
    return switch (type.getType()) {
      case RECORD -> compileRecordField(type, segment.name(), depth);
      case ARRAY -> compileArrayElement(type.getElementType(), segment.index(), depth + 1);
      case MAP ->
          compileMapEntry(
              type.getValueType(), ScalarFormatter.encodeUtf8(segment.name()), depth + 1);
      default -> FieldReader.ABSENT;
    };
  }

  private FieldReader compileUnion(Schema union, int depth) {
    FieldReader[] branches =
        union.getTypes().stream().map(type -> getReader(type, depth)).toArray(FieldReader[]::new);
    return Stream.of(branches).allMatch(FieldReader::isAbsent)
        ? FieldReader.ABSENT
        : input ->
            branches[AvroValueSkipper.readBranchOrEnumIndex(input, branches.length)].read(input);
  }

  private FieldReader compileRecordField(Schema record, String name, int depth) {
    Schema.Field field = record.getField(name);
    FieldReader tailReader =
        field == null ? FieldReader.ABSENT : getReader(field.schema(), depth + 1);
    if (field == null || tailReader.isAbsent() || field.pos() == 0) {
      return tailReader;
    }
    AvroValueSkipper precedingFieldSkipper =
        skipperCompiler.compileFields(record.getFields().subList(0, field.pos()));
    return input -> {
      precedingFieldSkipper.skipValue(input, depth);
      return tailReader.read(input);
    };
  }

  private FieldReader compileArrayElement(Schema type, int index, int depth) {
    FieldReader tailReader = index < 0 ? FieldReader.ABSENT : getReader(type, depth);
    if (tailReader.isAbsent()) {
      return tailReader;
    }
    AvroValueSkipper itemSkipper = skipperCompiler.getSkipper(type);
    return input -> {
      long itemsToSkip = index;
      for (long count = AvroValueSkipper.readBlockCount(input);
          count != 0;
          count = AvroValueSkipper.readBlockCount(input)) {
        itemSkipper.skipValues(input, depth, Math.min(itemsToSkip, count));
        if (itemsToSkip < count) {
          return tailReader.read(input);
        }
        itemsToSkip -= count;
      }
      return null;
    };
  }

  /**
   * Compiles the reader for one key of an Avro map. If the key occurs twice, the last entry wins,
   * as in Avro's own reader.
   */
  private FieldReader compileMapEntry(Schema type, byte[] key, int depth) {
    FieldReader tailReader = getReader(type, depth);
    if (tailReader.isAbsent()) {
      return tailReader;
    }
    AvroValueSkipper valueSkipper = skipperCompiler.getSkipper(type);
    return input -> {
      int valuePosition = -1;
      for (long count = AvroValueSkipper.readBlockCount(input);
          count != 0;
          count = AvroValueSkipper.readBlockCount(input)) {
        for (long i = 0; i < count; i++) {
          if (input.readAndCompareBytes(input.readZigZagLong(), key)) {
            valuePosition = input.position();
          }
          valueSkipper.skipValue(input, depth);
        }
      }
      if (valuePosition < 0) {
        return null;
      }
      input.seekTo(valuePosition);
      return tailReader.read(input);
    };
  }
}
