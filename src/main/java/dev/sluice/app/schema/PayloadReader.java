package dev.sluice.app.schema;

import java.util.Arrays;

/**
 * Reads a payload sequentially. Every read is bounds-checked and throws {@link
 * PayloadDecodeException}, so lengths in the payload need not be trusted. Not thread-safe.
 */
public final class PayloadReader {
  /** The maximum nesting depth of a payload and of a field path. */
  static final int MAX_DEPTH = 200;

  private final byte[] bytes;
  private int position;
  private int end;

  public PayloadReader(byte[] bytes) {
    this.bytes = bytes;
    end = bytes.length;
  }

  /**
   * Returns {@code depth + 1}, or throws {@link PayloadDecodeException} if that exceeds the
   * maximum.
   */
  public static int incrementDepth(int depth) {
    if (depth >= MAX_DEPTH) {
      throw new PayloadDecodeException("the payload is nested over " + MAX_DEPTH + " levels deep");
    }
    return depth + 1;
  }

  public static long decodeZigZag(long zigZagValue) {
    return (zigZagValue >>> 1) ^ -(zigZagValue & 1);
  }

  public int position() {
    return position;
  }

  public int remaining() {
    return end - position;
  }

  /**
   * Restricts reading to a range that an earlier read has bounds-checked, and moves to {@code
   * start}.
   */
  public PayloadReader setRange(int start, int newEnd) {
    position = start;
    end = newEnd;
    return this;
  }

  public void seekTo(int newPosition) {
    position = newPosition;
  }

  /** Skips {@code length} bytes and returns the position of the first. */
  public int skipBytes(long length) {
    if (length < 0 || length > end - position) {
      throw createTruncationError();
    }
    int start = position;
    position += (int) length;
    return start;
  }

  public byte[] readBytes(long length) {
    int start = skipBytes(length);
    return Arrays.copyOfRange(bytes, start, position);
  }

  /** Consumes {@code length} bytes and returns whether they equal {@code expected}. */
  public boolean readAndCompareBytes(long length, byte[] expected) {
    int start = skipBytes(length);
    return Arrays.equals(bytes, start, position, expected, 0, expected.length);
  }

  public long readVarLong() {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      if (position == end) {
        throw createTruncationError();
      }
      byte nextByte = bytes[position++];
      value |= (nextByte & 0x7FL) << shift;
      if (nextByte >= 0) {
        return value;
      }
    }
    throw new PayloadDecodeException("the payload has a varint of over 10 bytes");
  }

  public long readZigZagLong() {
    return decodeZigZag(readVarLong());
  }

  public long readBigEndian(int byteCount) {
    long value = 0;
    for (int i = skipBytes(byteCount); i < position; i++) {
      value = value << 8 | (bytes[i] & 0xFF);
    }
    return value;
  }

  public long readLittleEndian(int byteCount) {
    return Long.reverseBytes(readBigEndian(byteCount)) >>> (Long.SIZE - 8 * byteCount);
  }

  private static PayloadDecodeException createTruncationError() {
    return new PayloadDecodeException("the payload is truncated, or does not match its schema");
  }
}
