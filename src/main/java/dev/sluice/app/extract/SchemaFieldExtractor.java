package dev.sluice.app.extract;

import com.fasterxml.jackson.core.JsonPointer;
import dev.sluice.app.schema.FieldPath;
import dev.sluice.app.schema.KeyOrValue;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.PayloadReader;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.SchemaId;
import dev.sluice.app.schema.registry.CachingSchemaResolver;
import dev.sluice.app.schema.registry.RegistryOutageException;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Extracts one field from an Avro or Protobuf payload in the schema registry wire format.
 * Thread-safe.
 */
public final class SchemaFieldExtractor {
  private final SchemaFormat format;
  private final KeyOrValue part;
  private final FieldPath path;

  public SchemaFieldExtractor(SchemaFormat format, KeyOrValue part, JsonPointer pointer) {
    this.format = format;
    this.part = part;
    path = new FieldPath(pointer);
  }

  /**
   * Returns the bytes of a string or binary field, the text of any other scalar, or null if the
   * field is missing. The caller must not modify the array.
   *
   * @throws PayloadDecodeException if the payload cannot be decoded
   * @throws RegistryOutageException if the payload's schema is temporarily unavailable
   */
  public byte @Nullable [] extractBytes(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      CachingSchemaResolver schemaResolver) {
    byte[] bytes = part.selectBytes(key, value);
    if (bytes == null) {
      return null;
    }
    PayloadReader payload = new PayloadReader(bytes);
    PayloadReader schemaIdReader = part.getSchemaIdReader(payload, headers);
    return schemaResolver
        .resolveSchema(format, SchemaId.read(schemaIdReader))
        .readField(path, schemaIdReader, payload);
  }
}
