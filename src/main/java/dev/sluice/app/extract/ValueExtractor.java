package dev.sluice.app.extract;

import dev.sluice.app.schema.registry.CachingSchemaResolver;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Extracts a tenant, plan or subkey from one {@link ExtractorSpec}. Thread-safe. */
interface ValueExtractor {
  /** Returns the source's bytes in this record, or null if they are missing or empty. */
  byte @Nullable [] extractBytes(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      CachingSchemaResolver schemaResolver);

  static ValueExtractor from(ExtractorSpec source) {
    return switch (source.kind()) {
      case KEY -> (key, _, _, _) -> convertEmptyToNull(key);
      case ALL -> (_, _, _, _) -> ExtractorChain.EMPTY_TENANT;
      case HEADER -> (_, _, headers, _) -> getHeaderValue(headers.lastHeader(source.argument()));
      case JSON, AVRO, PROTOBUF, KEY_JSON, KEY_AVRO, KEY_PROTOBUF -> {
        FieldExtractor field = new FieldExtractor(source);
        yield (key, value, headers, schemaResolver) ->
            convertEmptyToNull(field.extractBytes(key, value, headers, schemaResolver));
      }
      case EVENTS, BYTES ->
          throw new IllegalArgumentException("Source " + source + " is valid only for a cost");
    };
  }

  private static byte @Nullable [] getHeaderValue(@Nullable Header header) {
    return header == null ? null : convertEmptyToNull(header.value());
  }

  private static byte @Nullable [] convertEmptyToNull(byte @Nullable [] bytes) {
    return bytes == null || bytes.length == 0 ? null : bytes;
  }
}
