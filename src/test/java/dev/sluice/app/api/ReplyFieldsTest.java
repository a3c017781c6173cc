package dev.sluice.app.api;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Pins the JSON of every HTTP reply. Record components are the field names, so renaming a component
 * or an enum constant would break clients, and instances of another release.
 */
class ReplyFieldsTest {
  private static final Path EXPECTED_FIELDS =
      Path.of("src/test/resources/formats/http-replies.txt");

  @Test
  void fieldNamesTypesAndEnumValuesAreUnchanged() throws IOException {
    List<String> fields = new ArrayList<>();
    for (ApiOperation operation : ApiOperation.values()) {
      collectFields(
          operation.getPath() + " ",
          ApiJson.MAPPER.constructType(operation.getReplyType()),
          fields);
    }
    assertThat(fields).containsExactlyElementsOf(Files.readAllLines(EXPECTED_FIELDS));
  }

  /** Adds one line to {@code fields} for each scalar at or below {@code path}. */
  private static void collectFields(String path, JavaType type, List<String> fields) {
    if (type.isCollectionLikeType()) {
      collectFields(path + "[]", type.getContentType(), fields);
    } else if (type.isMapLikeType()) {
      collectFields(
          path + "{" + describeScalar(type.getKeyType()) + "}", type.getContentType(), fields);
    } else if (type.isRecordType()) {
      for (BeanPropertyDefinition property :
          ApiJson.MAPPER.getSerializationConfig().introspect(type).findProperties()) {
        boolean isUnwrapped = property.getAccessor().hasAnnotation(JsonUnwrapped.class);
        collectFields(
            isUnwrapped ? path : path + "." + property.getName(),
            property.getAccessor().getType(),
            fields);
      }
    } else {
      fields.add(path + ": " + describeScalar(type));
    }
  }

  private static String describeScalar(JavaType type) {
    if (type.isEnumType()) {
      return Stream.of(type.getRawClass().getEnumConstants())
          .map(constant -> ApiJson.MAPPER.valueToTree(constant).asText())
          .collect(joining("|"));
    }
    return switch (type.getRawClass().getSimpleName()) {
      case "String" -> "string";
      case "boolean", "Boolean" -> "boolean";
      case "int", "Integer", "long", "Long" -> "integer";
      case "double", "Double" -> "number";
      default -> throw new AssertionError("unexpected type in a reply: " + type);
    };
  }
}
