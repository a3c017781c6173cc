package dev.sluice.app.schema.protobuf;

import dev.sluice.app.schema.PayloadReader;
import java.util.Arrays;

/**
 * The byte ranges at which a Protobuf field occurs in a payload. The occurrences of a message are
 * merged, and for a scalar the last occurrence wins.
 */
final class ByteRanges {
  private int[] bounds = new int[2];
  private int count;

  int size() {
    return count;
  }

  void add(int start, int end) {
    if (2 * count == bounds.length) {
      bounds = Arrays.copyOf(bounds, 2 * bounds.length);
    }
    bounds[2 * count] = start;
    bounds[2 * count + 1] = end;
    count++;
  }

  void clear() {
    count = 0;
  }

  /** Restricts {@code input} to the range at {@code index}, and returns {@code input}. */
  PayloadReader selectRange(int index, PayloadReader input) {
    return input.setRange(bounds[2 * index], bounds[2 * index + 1]);
  }

  ByteRanges copyRange(int index) {
    ByteRanges singleRange = new ByteRanges();
    singleRange.add(bounds[2 * index], bounds[2 * index + 1]);
    return singleRange;
  }
}
