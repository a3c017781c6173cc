package dev.sluice.app.schema;

import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** The key or the value of a record. Its schema id is in a prefix of its bytes, or in a header. */
public enum KeyOrValue {
  KEY("__key_schema_id"),
  VALUE("__value_schema_id");

  private final String headerName;

  KeyOrValue(String headerName) {
    this.headerName = headerName;
  }

  public byte @Nullable [] selectBytes(byte @Nullable [] key, byte @Nullable [] value) {
    return this == KEY ? key : value;
  }

  /**
   * Returns a reader of the schema id: the schema id header if the record has one, and otherwise
   * {@code payload}. The registry's deserializers use the same precedence.
   */
  public PayloadReader getSchemaIdReader(PayloadReader payload, Headers headers) {
    Header schemaIdHeader = headers.lastHeader(headerName);
    return schemaIdHeader == null || schemaIdHeader.value() == null
        ? payload
        : new PayloadReader(schemaIdHeader.value());
  }

  /** Returns the length of the schema id prefix of a JSON payload, or 0 if it has no prefix. */
  public static int getJsonOffset(byte[] payload) {
    if (payload.length > SchemaId.GUID_PREFIX_BYTES && payload[0] == 1) {
      return SchemaId.GUID_PREFIX_BYTES;
    }
    boolean hasNumericId = payload.length > SchemaId.NUMERIC_PREFIX_BYTES && payload[0] == 0;
    return hasNumericId ? SchemaId.NUMERIC_PREFIX_BYTES : 0;
  }
}
