package dev.sluice.app.api;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.UncheckedIOException;

/**
 * The API's JSON mapper. Its output is ASCII, so a tenant name cannot inject terminal control
 * codes.
 */
public final class ApiJson {
  public static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .enable(SerializationFeature.WRITE_ENUMS_USING_TO_STRING)
          .enable(
              DeserializationFeature.READ_ENUMS_USING_TO_STRING,
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          // A reply from an instance of a later release may have fields that this release lacks.
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .build();

  private ApiJson() {}

  /** Binds {@code json} to {@code type}, and reads an unknown enum constant as null. */
  static Object convertLeniently(JsonNode json, Class<?> type) {
    try {
      return MAPPER
          .reader(DeserializationFeature.READ_UNKNOWN_ENUM_VALUES_AS_NULL)
          .treeToValue(json, type);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static byte[] toBytes(Object value) {
    try {
      return MAPPER.writeValueAsBytes(value);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
