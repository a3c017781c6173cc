package dev.sluice.internal.engine.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.event.NewerFormatException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a value that a {@link ByteWriter} wrote. Every read is bounds-checked, and throws {@link
 * IllegalStateException} if the value is corrupt or has a newer format version.
 */
public final class ByteReader {
  /** The offset of a value's first field, after the version byte. */
  static final int CONTENT_OFFSET = 1;

  private final byte[] buffer;
  private int position;

  public ByteReader(byte[] value) {
    this(value, CONTENT_OFFSET);
  }

  ByteReader(byte[] value, int offset) {
    if (value.length == 0 || value[0] <= 0) {
      throw createCorruptionError("the value has no valid version byte");
    }
    if (value[0] > ByteWriter.CURRENT_VERSION) {
      throw new NewerFormatException("stored data", value[0], ByteWriter.CURRENT_VERSION);
    }
    buffer = value;
    position = offset;
  }

  /**
   * Throws a corruption error with {@code problem} and the current offset unless {@code isValid}.
   */
  public void requireValid(boolean isValid, String problem) {
    if (!isValid) {
      throw createCorruptionError(
          "%s, at byte %d of %d".formatted(problem, position, buffer.length));
    }
  }

  /** Creates the exception for stored data that no version of Sluice could have written. */
  public static IllegalStateException createCorruptionError(String problem) {
    return new IllegalStateException(
        "stored data is corrupt: "
            + problem
            + ". Delete the state directory to restore it from the changelog."
            + " If the error recurs, another producer has written to Sluice's internal topics");
  }

  /** Returns whether the value's format version is at least {@code version}. */
  public boolean hasVersionAtLeast(byte version) {
    return buffer[0] >= version;
  }

  public long readVarLong() {
    long zigzag = 0;
    byte nextByte;
    int shift = 0;
    do {
      requireValid(position < buffer.length, "the value is truncated");
      nextByte = buffer[position++];
      zigzag |= (nextByte & 0x7FL) << shift;
      shift += 7;
    } while (nextByte < 0);
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  public int readVarInt() {
    long value = readVarLong();
    requireValid(value == (int) value, "a number exceeds the range of int");
    return (int) value;
  }

  /** Reads the length of a list. Each item takes at least one byte, which bounds the allocation. */
  public int readListLength() {
    int count = readVarInt();
    requireValid(count >= 0 && count <= buffer.length - position, "a length is out of range");
    return count;
  }

  public double readDouble() {
    double value = readSignedDouble();
    requireValid(value >= 0, "a double is negative");
    return value;
  }

  public double readSignedDouble() {
    double value = Double.longBitsToDouble(readVarLong());
    requireValid(Double.isFinite(value), "a double is not finite");
    return value;
  }

  public boolean readBoolean() {
    return readVarLong() != 0;
  }

  public long[] readVarLongs() {
    long[] values = new long[readListLength()];
    Arrays.setAll(values, _ -> readVarLong());
    return values;
  }

  public String readString() {
    return new String(readBytes(), UTF_8);
  }

  public @Nullable String readNullableString() {
    byte[] bytes = readNullableBytes();
    return bytes == null ? null : new String(bytes, UTF_8);
  }

  public byte[] readBytes() {
    return readRawBytes(readListLength());
  }

  byte @Nullable [] readNullableBytes() {
    int length = readVarInt();
    requireValid(length <= buffer.length - position, "a length is out of range");
    return length < 0 ? null : readRawBytes(length);
  }

  private byte[] readRawBytes(int length) {
    position += length;
    return Arrays.copyOfRange(buffer, position - length, position);
  }

  public int getPosition() {
    return position;
  }
}
