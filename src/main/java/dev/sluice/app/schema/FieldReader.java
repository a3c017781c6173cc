package dev.sluice.app.schema;

import org.jspecify.annotations.Nullable;

/** Reads one field from payloads of one schema, and skips the other fields. Thread-safe. */
public interface FieldReader {
  /** The reader for a field that the schema does not define. */
  FieldReader ABSENT = _ -> null;

  /** The reader for a record, list or map, which cannot be used as a tenant or a cost. */
  FieldReader NON_SCALAR =
      _ -> {
        throw new PayloadDecodeException(
            "the field is a record, a list or a map, not a single value");
      };

  /**
   * Returns the field as formatted by {@link ScalarFormatter}, or null if the payload does not
   * contain it.
   *
   * @throws PayloadDecodeException if the payload does not match the schema
   */
  byte @Nullable [] read(PayloadReader input);

  default boolean isAbsent() {
    return equals(ABSENT);
  }
}
