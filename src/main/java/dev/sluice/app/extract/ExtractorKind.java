package dev.sluice.app.extract;

import dev.sluice.app.schema.KeyOrValue;
import dev.sluice.app.schema.SchemaFormat;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where an event's tenant, plan, subkey or cost comes from: the keyword before the colon, such as
 * {@code header} in {@code header:customer}. The keywords are stored in Kafka, and error messages
 * list them in declaration order.
 */
public enum ExtractorKind {
  /** The cost is 1 for each event. */
  EVENTS("events"),
  /** The cost is the size of the event. */
  BYTES("bytes"),
  KEY("key"),
  HEADER("header"),
  JSON("json", KeyOrValue.VALUE, null),
  AVRO("avro", KeyOrValue.VALUE, SchemaFormat.AVRO),
  PROTOBUF("protobuf", KeyOrValue.VALUE, SchemaFormat.PROTOBUF),
  KEY_JSON("key-json", KeyOrValue.KEY, null),
  KEY_AVRO("key-avro", KeyOrValue.KEY, SchemaFormat.AVRO),
  KEY_PROTOBUF("key-protobuf", KeyOrValue.KEY, SchemaFormat.PROTOBUF),
  /** Every event belongs to the empty tenant. */
  ALL("all");

  private final String keyword;
  private final @Nullable KeyOrValue recordPart;
  private final @Nullable SchemaFormat schemaFormat;

  ExtractorKind(String keyword) {
    this(keyword, null, null);
  }

  ExtractorKind(
      String keyword, @Nullable KeyOrValue recordPart, @Nullable SchemaFormat schemaFormat) {
    this.keyword = keyword;
    this.recordPart = recordPart;
    this.schemaFormat = schemaFormat;
  }

  public static Optional<ExtractorKind> findByKeyword(String keyword) {
    return Stream.of(values()).filter(kind -> kind.keyword.equals(keyword)).findAny();
  }

  /** Whether the source is a field of the key or the value, addressed by a JSON Pointer. */
  public boolean isField() {
    return recordPart != null;
  }

  /** Whether a header name or a JSON Pointer must follow the keyword. */
  public boolean requiresArgument() {
    return this == HEADER || isField();
  }

  public boolean requiresSchemaRegistry() {
    return schemaFormat != null;
  }

  /**
   * Returns whether the field is in the record's key or its value, or null if the source is not a
   * field.
   */
  @Nullable KeyOrValue getRecordPart() {
    return recordPart;
  }

  /** Returns the payload format of an Avro or Protobuf field, or null for any other source. */
  @Nullable SchemaFormat getSchemaFormat() {
    return schemaFormat;
  }

  @Override
  public String toString() {
    return keyword;
  }
}
