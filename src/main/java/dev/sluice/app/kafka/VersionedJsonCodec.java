package dev.sluice.app.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.internal.event.NewerFormatException;
import java.io.IOException;
import java.util.function.Consumer;

/**
 * Encodes and decodes stored JSON documents that state their format version. Decoding is strict: a
 * missing, null or unknown field is an error.
 *
 * @param formatField the name of the field that holds the version
 * @param newestFormat the newest version that this release reads
 */
public record VersionedJsonCodec(String formatField, int newestFormat) {
  private static final ObjectMapper MAPPER =
      new ObjectMapper()
          .enable(
              DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES,
              DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES,
              DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
          .setDefaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);

  public static byte[] encode(Object document) {
    return MAPPER.valueToTree(document).toString().getBytes(UTF_8);
  }

  /**
   * Decodes a stored JSON document, and rejects an unsupported format version.
   *
   * @param sourceName the topic or file to name in an error message
   * @throws IllegalArgumentException if {@code json} is not a valid document of {@code type}
   * @throws NewerFormatException if its version exceeds {@link #newestFormat}
   */
  public <T> T decode(byte[] json, Class<T> type, String sourceName) {
    return decode(json, type, sourceName, _ -> {});
  }

  /** Decodes a document after {@code migration} has converted it in place to the newest format. */
  public <T> T decode(
      byte[] json, Class<T> type, String sourceName, Consumer<ObjectNode> migration) {
    try {
      JsonNode tree = MAPPER.readTree(json);
      int storedFormat = tree.path(formatField).asInt();
      if (storedFormat > newestFormat) {
        throw new NewerFormatException(sourceName, storedFormat, newestFormat);
      }
      if (storedFormat >= 1 && tree instanceof ObjectNode document) {
        migration.accept(document);
        return MAPPER.treeToValue(document, type);
      }
    } catch (IOException _) {
      // The parser's message would quote the record, which may be another application's payload.
    }
    throw new IllegalArgumentException("Sluice did not write it");
  }
}
