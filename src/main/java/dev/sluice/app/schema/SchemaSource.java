package dev.sluice.app.schema;

/**
 * The text of one schema from the registry: Avro JSON, or a Base64-encoded Protobuf file
 * descriptor.
 *
 * @param name the name by which other schemas import this schema
 */
public record SchemaSource(String name, String text) {}
