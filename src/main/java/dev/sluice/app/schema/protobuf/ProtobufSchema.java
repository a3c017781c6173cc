package dev.sluice.app.schema.protobuf;

import com.google.protobuf.Descriptors.Descriptor;
import dev.sluice.app.schema.FieldPath;
import dev.sluice.app.schema.FieldReaderCache;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.PayloadReader;
import dev.sluice.app.schema.SchemaId;
import dev.sluice.app.schema.SchemaSource;
import dev.sluice.app.schema.WriterSchema;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A parsed Protobuf file. In the wire format, a list of indexes after the schema id selects the
 * message type.
 */
public final class ProtobufSchema implements WriterSchema {
  private record MessageType(FieldReaderCache readers, List<MessageType> nestedTypes) {}

  private final List<MessageType> messageTypes;

  /**
   * Parses a Protobuf file. {@code sources} must be in dependency order, with the root file last.
   */
  public ProtobufSchema(SchemaId id, List<SchemaSource> sources) {
    messageTypes =
        createMessageTypes(id, DescriptorLinker.linkDescriptors(sources).getMessageTypes());
  }

  private static List<MessageType> createMessageTypes(SchemaId id, List<Descriptor> types) {
    return types.stream()
        .map(type ->
            new MessageType(
                new FieldReaderCache(
                    id,
                    type.getFullName(),
                    path -> ProtobufFieldReaderCompiler.compileReader(type, path)),
                createMessageTypes(id, type.getNestedTypes())))
        .toList();
  }

  @Override
  public byte @Nullable [] readField(
      FieldPath path, PayloadReader schemaIdReader, PayloadReader payload) {
    long indexCount = schemaIdReader.readZigZagLong();
    // An empty index list selects the file's first message type.
    MessageType messageType =
        selectMessageType(
            messageTypes,
            indexCount == 0 ? 0 : indexCount < 0 ? -1 : schemaIdReader.readZigZagLong());
    for (long i = 1; i < indexCount; i++) {
      messageType = selectMessageType(messageType.nestedTypes(), schemaIdReader.readZigZagLong());
    }
    return messageType.readers().getReader(path).read(payload);
  }

  private static MessageType selectMessageType(List<MessageType> candidates, long index) {
    if (index < 0 || index >= candidates.size()) {
      throw new PayloadDecodeException(
          "the payload's message index " + index + " is not in its schema");
    }
    return candidates.get((int) index);
  }
}
