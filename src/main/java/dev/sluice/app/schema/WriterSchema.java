package dev.sluice.app.schema;

import org.jspecify.annotations.Nullable;

/** The parsed schema with which a payload was written. Thread-safe. */
public interface WriterSchema {
  /**
   * Reads the field at {@code path}, with the contract of {@link FieldReader#read}.
   *
   * @param schemaIdReader positioned after the schema id. It is {@code payload}, unless the id is
   *     in a header
   */
  byte @Nullable [] readField(FieldPath path, PayloadReader schemaIdReader, PayloadReader payload);
}
