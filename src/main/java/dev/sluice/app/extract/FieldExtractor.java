package dev.sluice.app.extract;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonPointer;
import dev.sluice.app.schema.KeyOrValue;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.registry.CachingSchemaResolver;
import dev.sluice.internal.event.CostValues;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Extracts one JSON, Avro or Protobuf field from a record's key or value. For Avro and Protobuf it
 * throws the exceptions of {@link SchemaFieldExtractor#extractBytes}. Thread-safe.
 */
final class FieldExtractor {
  private final KeyOrValue part;
  private final JsonFieldExtractor jsonExtractor;
  private final @Nullable SchemaFieldExtractor schemaExtractor;

  /**
   * Creates an extractor for {@code source}, for which {@link ExtractorKind#isField} must be true.
   */
  FieldExtractor(ExtractorSpec source) {
    part = requireNonNull(source.kind().getRecordPart());
    jsonExtractor = new JsonFieldExtractor(source.argument());
    SchemaFormat format = source.kind().getSchemaFormat();
    schemaExtractor =
        format == null
            ? null
            : new SchemaFieldExtractor(format, part, JsonPointer.compile(source.argument()));
  }

  /** Returns the field's text or binary value, or null if the field is missing. */
  byte @Nullable [] extractBytes(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      CachingSchemaResolver schemaResolver) {
    if (schemaExtractor != null) {
      return schemaExtractor.extractBytes(key, value, headers, schemaResolver);
    }
    String text = jsonExtractor.extractText(part.selectBytes(key, value));
    return text == null ? null : text.getBytes(UTF_8);
  }

  /** Returns the field as a cost, or {@link CostValues#MISSING} or {@link CostValues#INVALID}. */
  long extractCost(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      CachingSchemaResolver schemaResolver) {
    if (schemaExtractor == null) {
      return jsonExtractor.extractCost(part.selectBytes(key, value));
    }
    byte[] text = schemaExtractor.extractBytes(key, value, headers, schemaResolver);
    return text == null ? CostValues.MISSING : CostValues.parse(new String(text, UTF_8));
  }
}
