package dev.sluice.app.extract;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.sluice.app.schema.KeyOrValue;
import dev.sluice.internal.event.CostValues;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Extracts one field from a JSON document, which may be prefixed with a schema id. Parsing stops at
 * the field. Thread-safe.
 */
public final class JsonFieldExtractor {
  /** The maximum nesting depth of the content that precedes the field. */
  public static final int MAX_DEPTH = 200;

  private static final JsonFactory JSON_FACTORY =
      JsonFactory.builder()
          .streamReadConstraints(StreamReadConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          .build();

  private final JsonPointer pointer;

  /**
   * Creates an extractor for {@code pointer}, which is a JSON Pointer such as {@code /customer/id}.
   */
  public JsonFieldExtractor(String pointer) {
    this.pointer = compilePointer(pointer);
  }

  static JsonPointer compilePointer(String pointer) {
    if (!pointer.startsWith("/")) {
      throw new IllegalArgumentException(
          "\"%s\" is not a JSON Pointer, which starts with a slash. Try /%s"
              .formatted(pointer, pointer.replaceFirst("^\\$?\\.", "").replace('.', '/')));
    }
    return JsonPointer.compile(pointer);
  }

  /**
   * Returns the text of a string, number or boolean. Returns null for any other value, a missing
   * field or malformed JSON.
   */
  public @Nullable String extractText(byte @Nullable [] json) {
    if (json == null) {
      return null;
    }
    try (JsonParser parser = createParser(json)) {
      JsonToken token = seekToField(parser);
      return token != JsonToken.VALUE_NULL && token.isScalarValue() ? parser.getText() : null;
    } catch (IOException _) {
      return null;
    }
  }

  /** Returns the field as a cost, or {@link CostValues#MISSING} or {@link CostValues#INVALID}. */
  public long extractCost(byte @Nullable [] json) {
    if (json == null) {
      return CostValues.MISSING;
    }
    try (JsonParser parser = createParser(json)) {
      return seekToField(parser) == JsonToken.VALUE_NULL
          ? CostValues.MISSING
          : CostValues.parse(parser.getText());
    } catch (IOException _) {
      return CostValues.INVALID;
    }
  }

  private static JsonParser createParser(byte[] json) throws IOException {
    int start = KeyOrValue.getJsonOffset(json);
    return JSON_FACTORY.createParser(json, start, json.length - start);
  }

  /**
   * Advances {@code parser} to the field and returns its token, or {@code VALUE_NULL} if the field
   * is missing.
   */
  private JsonToken seekToField(JsonParser parser) throws IOException {
    JsonToken token = parser.nextToken();
    for (JsonPointer segment = pointer;
        token != null && !segment.matches();
        segment = segment.tail()) {
      token =
          switch (token) {
            case START_OBJECT -> seekToProperty(parser, segment.getMatchingProperty());
            case START_ARRAY -> seekToElement(parser, segment.getMatchingIndex());
            default -> null;
          };
    }
    return token == null ? JsonToken.VALUE_NULL : token;
  }

  private static @Nullable JsonToken seekToProperty(JsonParser parser, String targetName)
      throws IOException {
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      JsonToken value = parser.nextToken();
      if (name.equals(targetName)) {
        return value;
      }
      parser.skipChildren();
    }
    return null;
  }

  private static @Nullable JsonToken seekToElement(JsonParser parser, int targetIndex)
      throws IOException {
    for (int index = 0; index <= targetIndex; index++) {
      JsonToken value = parser.nextToken();
      if (value == null || value == JsonToken.END_ARRAY) {
        return null;
      }
      if (index == targetIndex) {
        return value;
      }
      parser.skipChildren();
    }
    return null;
  }

  @Override
  public String toString() {
    return pointer.toString();
  }
}
