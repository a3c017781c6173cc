package dev.sluice.app.schema.protobuf;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DurationProto;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.StructProto;
import com.google.protobuf.TimestampProto;
import com.google.protobuf.WrappersProto;
import dev.sluice.app.schema.SchemaSource;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/**
 * Links a Protobuf file descriptor with its imports. A registry lists no reference for its built-in
 * imports, so their types are opaque unless they are in {@link #WELL_KNOWN_FILES}.
 */
final class DescriptorLinker {
  private static final List<FileDescriptor> WELL_KNOWN_FILES =
      List.of(
          WrappersProto.getDescriptor(),
          StructProto.getDescriptor(),
          TimestampProto.getDescriptor(),
          DurationProto.getDescriptor());

  private DescriptorLinker() {}

  /**
   * Links the files in {@code sources}, which must be in dependency order, and returns the
   * descriptor of the last file.
   */
  static FileDescriptor linkDescriptors(List<SchemaSource> sources) {
    List<FileDescriptor> descriptors = new ArrayList<>(WELL_KNOWN_FILES);
    for (SchemaSource source : sources) {
      try {
        descriptors.add(
            FileDescriptor.buildFrom(
                parseDescriptor(source), descriptors.toArray(FileDescriptor[]::new), true));
      } catch (InvalidProtocolBufferException | DescriptorValidationException e) {
        throw new IllegalArgumentException(e.getMessage(), e);
      }
    }
    return descriptors.getLast();
  }

  private static FileDescriptorProto parseDescriptor(SchemaSource source)
      throws InvalidProtocolBufferException {
    FileDescriptorProto.Builder proto =
        FileDescriptorProto.parseFrom(Base64.getDecoder().decode(source.text())).toBuilder()
            .setName(source.name())
            .clearService()
            .clearExtension();
    proto.getMessageTypeBuilderList().forEach(DescriptorLinker::stripImportDependencies);
    return proto.build();
  }

  /**
   * Removes extensions, defaults and options that fail to link if an import is missing, and that
   * field readers do not use. Also clears the type of enum fields so that the linker infers it,
   * because the linker creates placeholders only for messages.
   */
  private static void stripImportDependencies(DescriptorProto.Builder message) {
    message.clearExtension();
    for (FieldDescriptorProto.Builder field : message.getFieldBuilderList()) {
      field.clearDefaultValue();
      if (field.hasOptions()) {
        field.getOptionsBuilder().clearPacked();
      }
      if (field.getType() == FieldDescriptorProto.Type.TYPE_ENUM) {
        field.clearType();
      }
    }
    message.getNestedTypeBuilderList().forEach(DescriptorLinker::stripImportDependencies);
  }
}
