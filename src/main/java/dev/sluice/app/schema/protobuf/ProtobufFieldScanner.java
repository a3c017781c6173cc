package dev.sluice.app.schema.protobuf;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import com.google.protobuf.WireFormat;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.PayloadReader;
import java.util.Arrays;

/**
 * Locates the occurrences of one field in an encoded message. It scans the entire message, because
 * a later occurrence replaces an earlier one. A field with an unexpected wire type is skipped as
 * unknown. Immutable.
 *
 * <p>{@code CodedInputStream} is not used, because it would be allocated for each path segment of
 * each event.
 */
final class ProtobufFieldScanner {
  private static final int NO_TAG = 0;

  private final int tag;
  private final int packedTag;

  /**
   * The sorted tags of the oneof that contains the field. An occurrence of another member of the
   * oneof clears the field.
   */
  private final int[] oneofTags;

  ProtobufFieldScanner(FieldDescriptor field) {
    tag = computeTag(field);
    packedTag =
        field.isPackable() ? field.getNumber() << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED : NO_TAG;
    OneofDescriptor oneof = field.getContainingOneof();
    oneofTags =
        oneof == null
            ? new int[0]
            : oneof.getFields().stream()
                .mapToInt(ProtobufFieldScanner::computeTag)
                .sorted()
                .toArray();
  }

  private static int computeTag(FieldDescriptor field) {
    return field.getNumber() << 3 | field.getLiteType().getWireType();
  }

  /** Returns the range of each value of the field in {@code message}, without its tag or length. */
  ByteRanges findOccurrences(ByteRanges message, PayloadReader input) {
    ByteRanges occurrences = new ByteRanges();
    for (int i = 0; i < message.size(); i++) {
      message.selectRange(i, input);
      while (input.remaining() > 0) {
        int nextTag = readTag(input);
        if (nextTag == tag) {
          addValue(input, occurrences);
        } else if (nextTag == packedTag) {
          addPackedValues(input, occurrences);
        } else {
          skipValue(input, nextTag, 0);
          if (oneofTags.length > 0 && Arrays.binarySearch(oneofTags, nextTag) >= 0) {
            occurrences.clear();
          }
        }
      }
    }
    return occurrences;
  }

  private void addValue(PayloadReader input, ByteRanges occurrences) {
    int start = input.position();
    switch (WireFormat.getTagWireType(tag)) {
      case WireFormat.WIRETYPE_LENGTH_DELIMITED ->
          occurrences.add(input.skipBytes(input.readVarLong()), input.position());
      case WireFormat.WIRETYPE_START_GROUP -> occurrences.add(start, skipGroup(input, tag, 0));
      default -> {
        skipValue(input, tag, 0);
        occurrences.add(start, input.position());
      }
    }
  }

  private void addPackedValues(PayloadReader input, ByteRanges occurrences) {
    int start = input.skipBytes(input.readVarLong());
    int end = input.position();
    int messageEnd = end + input.remaining();
    input.setRange(start, end);
    while (input.remaining() > 0) {
      addValue(input, occurrences);
    }
    input.setRange(end, messageEnd);
  }

  private static int readTag(PayloadReader input) {
    int tag = (int) input.readVarLong();
    if (WireFormat.getTagFieldNumber(tag) == 0) {
      throw createInvalidTagError(tag);
    }
    return tag;
  }

  private static void skipValue(PayloadReader input, int tag, int depth) {
    switch (WireFormat.getTagWireType(tag)) {
      case WireFormat.WIRETYPE_VARINT -> input.readVarLong();
      case WireFormat.WIRETYPE_FIXED64 -> input.skipBytes(Long.BYTES);
      case WireFormat.WIRETYPE_LENGTH_DELIMITED -> input.skipBytes(input.readVarLong());
      case WireFormat.WIRETYPE_START_GROUP -> skipGroup(input, tag, depth);
      case WireFormat.WIRETYPE_FIXED32 -> input.skipBytes(Integer.BYTES);
      default -> throw createInvalidTagError(tag);
    }
  }

  /** Skips a group and returns the position of its end tag. */
  private static int skipGroup(PayloadReader input, int startTag, int depth) {
    int nestedDepth = PayloadReader.incrementDepth(depth);
    int endTag = startTag - WireFormat.WIRETYPE_START_GROUP + WireFormat.WIRETYPE_END_GROUP;
    while (true) {
      int end = input.position();
      int nextTag = readTag(input);
      if (nextTag == endTag) {
        return end;
      }
      skipValue(input, nextTag, nestedDepth);
    }
  }

  private static PayloadDecodeException createInvalidTagError(int tag) {
    return new PayloadDecodeException("the payload has the invalid Protobuf tag " + tag);
  }
}
