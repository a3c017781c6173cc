package dev.sluice.app.schema.registry;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaFormat;
import dev.sluice.app.schema.SchemaId;
import dev.sluice.app.schema.SchemaSource;
import dev.sluice.app.schema.WriterSchema;
import dev.sluice.app.schema.avro.AvroSchema;
import dev.sluice.app.schema.protobuf.ProtobufSchema;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Fetches and parses one schema with its transitive references. Use an instance for one schema. */
final class SchemaFetcher {
  private static final int MAX_REFERENCE_COUNT = 200;
  private static final int MAX_TOTAL_CHARS = 4 << 20;

  private final RegistryClient client;
  private final SchemaFormat format;
  private final List<SchemaSource> sources = new ArrayList<>();
  private final Set<String> visitedReferences = new HashSet<>();
  private int totalChars;

  SchemaFetcher(RegistryClient client, SchemaFormat format) {
    this.client = client;
    this.format = format;
  }

  WriterSchema fetchSchema(SchemaId id) {
    JsonNode schema = client.fetchSchema(id);
    String type = schema.path("schemaType").asText(SchemaFormat.AVRO.name());
    if (!type.equals(format.name())) {
      // A schema of the wrong format is cached too, because a tenant with sources of several
      // formats looks it up for every event.
      PayloadDecodeException formatMismatch =
          new PayloadDecodeException("%s is %.20s, not %s".formatted(id, type, format.name()));
      return (_, _, _) -> {
        throw formatMismatch;
      };
    }
    addSchemaWithReferences(id.toString(), schema, id, "");
    try {
      return format == SchemaFormat.AVRO
          ? new AvroSchema(id, sources)
          : new ProtobufSchema(id, sources);
    } catch (RuntimeException e) {
      // The Avro and Protobuf parsers throw many unrelated exception types.
      throw new PayloadDecodeException("the schema is not valid: %.200s".formatted(e.getMessage()));
    } catch (StackOverflowError _) {
      throw new PayloadDecodeException("the schema's types are nested too deeply");
    }
  }

  /** Returns the total text length of the schema and its references. */
  int getTotalChars() {
    return totalChars;
  }

  private void addSchemaWithReferences(String name, JsonNode schema, SchemaId id, String subject) {
    for (JsonNode reference : schema.path("references")) {
      addReference(reference, subject);
    }
    String text =
        format == SchemaFormat.AVRO
            ? schema.path("schema").asText()
            : client.fetchDescriptor(id, subject);
    totalChars += text.length();
    if (totalChars > MAX_TOTAL_CHARS) {
      throw new PayloadDecodeException("the schema is over 4 MB with its references");
    }
    sources.add(new SchemaSource(name, text));
  }

  private void addReference(JsonNode reference, String referringSubject) {
    String name = reference.path("name").asText();
    String subject =
        qualifySubjectWithContext(referringSubject, reference.path("subject").asText());
    int version = reference.path("version").asInt();
    // A Protobuf import is identified by its name, and an Avro reference by subject and version.
    if (!visitedReferences.add(format == SchemaFormat.AVRO ? version + " " + subject : name)) {
      return;
    }
    if (visitedReferences.size() > MAX_REFERENCE_COUNT) {
      throw new PayloadDecodeException(
          "the schema has over " + MAX_REFERENCE_COUNT + " references");
    }
    JsonNode schema = client.fetchSubjectVersion(subject, version);
    addSchemaWithReferences(name, schema, new SchemaId.Numeric(schema.path("id").asInt()), subject);
  }

  /**
   * Prefixes a {@code subject} that has no context, as in {@code :.context:subject}, with the
   * context of {@code referringSubject}.
   */
  private static String qualifySubjectWithContext(String referringSubject, String subject) {
    return referringSubject.startsWith(":.") && !subject.startsWith(":.")
        ? referringSubject.substring(0, referringSubject.indexOf(':', 1) + 1) + subject
        : subject;
  }
}
