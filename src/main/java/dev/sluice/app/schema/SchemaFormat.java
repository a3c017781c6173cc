package dev.sluice.app.schema;

/**
 * A payload encoding that requires a schema. The constant names match the registry's {@code
 * schemaType}.
 */
public enum SchemaFormat {
  AVRO,
  PROTOBUF
}
