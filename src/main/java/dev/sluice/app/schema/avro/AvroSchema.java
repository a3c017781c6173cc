package dev.sluice.app.schema.avro;

import dev.sluice.app.schema.FieldPath;
import dev.sluice.app.schema.FieldReaderCache;
import dev.sluice.app.schema.PayloadReader;
import dev.sluice.app.schema.SchemaId;
import dev.sluice.app.schema.SchemaSource;
import dev.sluice.app.schema.WriterSchema;
import java.util.List;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** A parsed Avro schema, including the named types that it references. */
public final class AvroSchema implements WriterSchema {
  private final FieldReaderCache readers;

  /** Parses a schema. {@code sources} must be in dependency order, with the root schema last. */
  public AvroSchema(SchemaId id, List<SchemaSource> sources) {
    // Disables validation, because registries accept invalid names and defaults, and neither
    // affects the encoding.
    Schema.Parser parser =
        new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
    sources.subList(0, sources.size() - 1).forEach(source -> parser.parse(source.text()));
    Schema root = parser.parse(sources.getLast().text());
    AvroSkipperCompiler skipperCompiler = new AvroSkipperCompiler(root);
    readers =
        new FieldReaderCache(
            id,
            root.getFullName(),
            path ->
                // The registry's serializers write a top-level `bytes` value without a length.
                root.getType() == Schema.Type.BYTES && path.getSegments().isEmpty()
                    ? input -> input.readBytes(input.remaining())
                    : new AvroFieldReaderCompiler(skipperCompiler, path).getReader(root, 0));
  }

  @Override
  public byte @Nullable [] readField(
      FieldPath path, PayloadReader schemaIdReader, PayloadReader payload) {
    return readers.getReader(path).read(payload);
  }
}
