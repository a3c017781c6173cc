package dev.sluice.internal.engine.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Encodes a stored value: a version byte, then zigzag varints and length-prefixed byte strings. */
public final class ByteWriter {
  /**
   * The original format version. Each later version only adds fields. Single events, cap values and
   * lists of limits are version 1, or 3 for a list with a {@code per}. All other values are written
   * as {@link #CURRENT_VERSION}.
   */
  static final byte VERSION_1 = 1;

  public static final byte VERSION_2 = 2;
  public static final byte VERSION_3 = 3;
  public static final byte VERSION_4 = 4;
  public static final byte VERSION_5 = 5;
  public static final byte CURRENT_VERSION = VERSION_5;

  public static final int MAX_VARINT_BYTES = 10;

  private byte[] buffer;
  private int size;

  /** Creates a writer for a value whose format version is initially {@link #VERSION_1}. */
  public ByteWriter(int expectedBytes) {
    buffer = new byte[1 + expectedBytes];
    buffer[size++] = VERSION_1;
  }

  /** Sets the value's version byte. */
  public ByteWriter setVersion(byte version) {
    buffer[0] = version;
    return this;
  }

  public ByteWriter writeVarLong(long value) {
    ensureCapacity(MAX_VARINT_BYTES);
    long zigzag = (value << 1) ^ (value >> 63);
    while ((zigzag & ~0x7FL) != 0) {
      buffer[size++] = (byte) (zigzag | 0x80);
      zigzag >>>= 7;
    }
    buffer[size++] = (byte) zigzag;
    return this;
  }

  public ByteWriter writeDouble(double value) {
    return writeVarLong(Double.doubleToLongBits(value));
  }

  public ByteWriter writeBoolean(boolean value) {
    return writeVarLong(value ? 1 : 0);
  }

  public ByteWriter writeVarLongs(long[] values) {
    writeVarLong(values.length);
    for (long value : values) {
      writeVarLong(value);
    }
    return this;
  }

  public ByteWriter writeString(@Nullable String value) {
    return writeBytes(value == null ? null : value.getBytes(UTF_8));
  }

  public ByteWriter writeBytes(byte @Nullable [] value) {
    if (value == null) {
      return writeVarLong(-1);
    }
    writeVarLong(value.length);
    ensureCapacity(value.length);
    System.arraycopy(value, 0, buffer, size, value.length);
    size += value.length;
    return this;
  }

  private void ensureCapacity(int extraBytes) {
    if (size + extraBytes > buffer.length) {
      buffer = Arrays.copyOf(buffer, Math.max(size + extraBytes, 2 * buffer.length));
    }
  }

  public int getSize() {
    return size;
  }

  ByteReader createReaderAt(int offset) {
    return new ByteReader(buffer, offset);
  }

  public byte[] toBytes() {
    return Arrays.copyOf(buffer, size);
  }

  /** Returns the version byte followed by the bytes from {@code offset}. */
  byte[] toBytesFrom(int offset) {
    byte[] suffix = Arrays.copyOfRange(buffer, offset - 1, size);
    suffix[0] = buffer[0];
    return suffix;
  }
}
