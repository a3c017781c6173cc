package dev.sluice.app.schema.protobuf;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.sluice.app.schema.FieldPath;
import dev.sluice.app.schema.FieldReader;
import dev.sluice.app.schema.PayloadReader;
import dev.sluice.app.schema.ScalarFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Compiles the {@link FieldReader} for one path into a Protobuf message. Each segment narrows the
 * byte ranges to read. The private {@code compile} methods return null if the schema has no field
 * at the path.
 */
final class ProtobufFieldReaderCompiler {
  /** A wrapper message is read as its {@code value} field, as in Protobuf's JSON mapping. */
  private static final Pattern WRAPPER_TYPE =
      Pattern.compile("google\\.protobuf\\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value");

  private static final List<FieldPath.Segment> WRAPPER_VALUE_PATH =
      List.of(new FieldPath.Segment("value", -1));

  /** Reads the remaining path segments from the occurrences of a field. */
  private interface PathReader {
    byte @Nullable [] read(ByteRanges occurrences, PayloadReader input);
  }

  private ProtobufFieldReaderCompiler() {}

  static FieldReader compileReader(Descriptor message, FieldPath path) {
    PathReader tailReader = compileMessage(message, path.getSegments());
    if (tailReader == null) {
      return FieldReader.ABSENT;
    }
    return input -> {
      ByteRanges messageRange = new ByteRanges();
      messageRange.add(input.position(), input.position() + input.remaining());
      return tailReader.read(messageRange, input);
    };
  }

  private static @Nullable PathReader compileMessage(
      Descriptor type, List<FieldPath.Segment> segments) {
    if (segments.isEmpty()) {
      return WRAPPER_TYPE.matcher(type.getFullName()).matches()
          ? compileMessage(type, WRAPPER_VALUE_PATH)
          : (_, input) -> FieldReader.NON_SCALAR.read(input);
    }
    FieldDescriptor field = findField(type, segments.getFirst().name());
    if (field == null) {
      return null;
    }
    PathReader tailReader =
        field.isRepeated()
            ? compileRepeated(field, dropFirstSegment(segments))
            : compileValue(field, dropFirstSegment(segments));
    if (tailReader == null) {
      return null;
    }
    ProtobufFieldScanner scanner = new ProtobufFieldScanner(field);
    boolean canBeUnset = field.hasPresence();
    return (message, input) -> {
      ByteRanges occurrences = scanner.findOccurrences(message, input);
      return canBeUnset && occurrences.size() == 0 ? null : tailReader.read(occurrences, input);
    };
  }

  private static @Nullable FieldDescriptor findField(Descriptor type, String name) {
    FieldDescriptor fieldByName = type.findFieldByName(name);
    return fieldByName != null
        ? fieldByName
        : type.getFields().stream()
            .filter(field -> field.getJsonName().equals(name))
            .findFirst()
            .orElse(null);
  }

  private static @Nullable PathReader compileValue(
      FieldDescriptor field, List<FieldPath.Segment> segments) {
    if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
      return compileMessage(field.getMessageType(), segments);
    }
    return segments.isEmpty() ? new ProtobufScalarReader(field)::readLastOccurrence : null;
  }

  private static @Nullable PathReader compileRepeated(
      FieldDescriptor field, List<FieldPath.Segment> segments) {
    if (segments.isEmpty()) {
      return (_, input) -> FieldReader.NON_SCALAR.read(input);
    }
    if (field.isMapField()) {
      return compileMap(
          field.getMessageType(),
          ScalarFormatter.encodeUtf8(segments.getFirst().name()),
          dropFirstSegment(segments));
    }
    int index = segments.getFirst().index();
    PathReader tailReader = index < 0 ? null : compileValue(field, dropFirstSegment(segments));
    return tailReader == null
        ? null
        : (elements, input) ->
            index < elements.size() ? tailReader.read(elements.copyRange(index), input) : null;
  }

  /**
   * Compiles the reader for one key of a Protobuf map. If the key occurs twice, the last entry
   * wins. An omitted key or value has its type's default.
   */
  private static @Nullable PathReader compileMap(
      Descriptor entryType, byte[] targetKey, List<FieldPath.Segment> segments) {
    FieldDescriptor keyField = entryType.findFieldByNumber(1);
    FieldDescriptor valueField = entryType.findFieldByNumber(2);
    PathReader tailReader =
        keyField == null || valueField == null ? null : compileValue(valueField, segments);
    if (tailReader == null) {
      return null;
    }
    ProtobufFieldScanner keyScanner = new ProtobufFieldScanner(keyField);
    ProtobufScalarReader keyReader = new ProtobufScalarReader(keyField);
    ProtobufFieldScanner valueScanner = new ProtobufFieldScanner(valueField);
    return (entries, input) -> {
      for (int i = entries.size() - 1; i >= 0; i--) {
        ByteRanges entryRange = entries.copyRange(i);
        if (Arrays.equals(
            targetKey,
            keyReader.readLastOccurrence(keyScanner.findOccurrences(entryRange, input), input))) {
          return tailReader.read(valueScanner.findOccurrences(entryRange, input), input);
        }
      }
      return null;
    };
  }

  private static List<FieldPath.Segment> dropFirstSegment(List<FieldPath.Segment> segments) {
    return segments.subList(1, segments.size());
  }
}
