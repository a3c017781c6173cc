package dev.sluice.app.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryData;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;

/**
 * Encodes test payloads with the Avro and Protobuf libraries, in the schema registry wire format.
 */
public final class TestPayloads {
  private TestPayloads() {}

  /** Parses a schema whose JSON uses single quotes. */
  public static Schema parseAvroSchema(String json) {
    return new Schema.Parser().parse(json.replace('\'', '"'));
  }

  /** Converts a value from Avro's JSON encoding, with single quotes, to the binary encoding. */
  public static byte[] encodeAvro(Schema schema, String json) {
    try {
      Object value =
          new GenericDatumReader<>(schema)
              .read(null, DecoderFactory.get().jsonDecoder(schema, json.replace('\'', '"')));
      return encodeAvroDatum(schema, value, false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * With {@code inBlocks}, arrays and maps are split into several blocks that include their sizes.
   */
  public static byte[] encodeAvroDatum(Schema schema, Object value, boolean inBlocks)
      throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    EncoderFactory factory = new EncoderFactory().configureBlockSize(64);
    Encoder encoder =
        inBlocks ? factory.blockingBinaryEncoder(out, null) : factory.binaryEncoder(out, null);
    new GenericDatumWriter<>(schema).write(value, encoder);
    encoder.flush();
    return out.toByteArray();
  }

  /** Parses a file descriptor from Protobuf's text format. */
  public static FileDescriptor parseProtoFile(String text, FileDescriptor... imports) {
    try {
      return FileDescriptor.buildFrom(TextFormat.parse(text, FileDescriptorProto.class), imports);
    } catch (TextFormat.ParseException | DescriptorValidationException e) {
      throw new AssertionError(e);
    }
  }

  /** Converts a message from Protobuf's text format to the binary encoding. */
  public static byte[] encodeProtobuf(Descriptor type, String text) {
    DynamicMessage.Builder message = DynamicMessage.newBuilder(type);
    try {
      TextFormat.merge(text, message);
    } catch (TextFormat.ParseException e) {
      throw new AssertionError(e);
    }
    return message.build().toByteArray();
  }

  public static byte[] prependSchemaId(int id, byte[]... parts) {
    return concatBytes(ByteBuffer.allocate(5).put((byte) 0).putInt(id).array(), concatBytes(parts));
  }

  public static byte[] prependSchemaId(UUID guid, byte[]... parts) {
    ByteBuffer frame = ByteBuffer.allocate(17).put((byte) 1);
    frame.putLong(guid.getMostSignificantBits()).putLong(guid.getLeastSignificantBits());
    return concatBytes(frame.array(), concatBytes(parts));
  }

  /** Encodes zigzag varints, the format of Avro longs and of Protobuf message indexes. */
  public static byte[] encodeZigZag(long... numbers) {
    byte[] bytes = new byte[10 * numbers.length];
    int length = 0;
    for (long number : numbers) {
      length += BinaryData.encodeLong(number, bytes, length);
    }
    return Arrays.copyOf(bytes, length);
  }

  public static byte[] concatBytes(byte[]... parts) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Stream.of(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }

  public static byte[] encodeUtf8(String text) {
    return text.getBytes(UTF_8);
  }
}
