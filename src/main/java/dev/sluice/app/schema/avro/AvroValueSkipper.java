package dev.sluice.app.schema.avro;

import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.PayloadReader;
import java.util.List;

/**
 * Skips one Avro value without decoding it. The time is bounded by the payload's size, because only
 * a {@link FixedSizeSkipper} value can be empty and those are skipped without a loop.
 *
 * <p>Avro's own {@code GenericDatumReader.skip} is not used: it has no depth limit, and iterates
 * over empty items.
 */
interface AvroValueSkipper {
  AvroValueSkipper VARINT = (input, _) -> input.readVarLong();
  AvroValueSkipper LENGTH_PREFIXED = (input, _) -> input.skipBytes(input.readZigZagLong());

  void skipValue(PayloadReader input, int depth);

  /** Skips {@code count} consecutive values. */
  default void skipValues(PayloadReader input, int depth, long count) {
    for (long i = 0; i < count; i++) {
      skipValue(input, depth);
    }
  }

  /**
   * Reads the header of an array or map block and returns its item count, which is 0 for the last
   * block.
   */
  static long readBlockCount(PayloadReader input) {
    long count = input.readZigZagLong();
    if (count < 0) {
      input.readZigZagLong();
    }
    return count == Long.MIN_VALUE ? Long.MAX_VALUE : Math.abs(count);
  }

  /**
   * Reads a union branch index or an enum symbol index, which must be below {@code optionCount}.
   */
  static int readBranchOrEnumIndex(PayloadReader input, int optionCount) {
    long index = input.readZigZagLong();
    if (index < 0 || index >= optionCount) {
      throw new PayloadDecodeException(
          "the payload has union or enum index %d, but its schema defines %d options"
              .formatted(index, optionCount));
    }
    return (int) index;
  }

  /**
   * Skips a value of constant size. Sizes are capped at the maximum array length, so products
   * cannot overflow.
   */
  record FixedSizeSkipper(long byteCount) implements AvroValueSkipper {
    public FixedSizeSkipper {
      byteCount = Math.min(byteCount, Integer.MAX_VALUE);
    }

    @Override
    public void skipValue(PayloadReader input, int depth) {
      input.skipBytes(byteCount);
    }

    @Override
    public void skipValues(PayloadReader input, int depth, long count) {
      input.skipBytes(byteCount * Math.min(count, Integer.MAX_VALUE));
    }
  }

  /**
   * Skips the fields of a record. The skippers are set after construction, because a record may be
   * recursive.
   */
  final class RecordFieldsSkipper implements AvroValueSkipper {
    private AvroValueSkipper[] fieldSkippers = {};

    RecordFieldsSkipper setSkippers(List<AvroValueSkipper> skippers) {
      fieldSkippers = skippers.toArray(AvroValueSkipper[]::new);
      return this;
    }

    @Override
    public void skipValue(PayloadReader input, int depth) {
      int nestedDepth = PayloadReader.incrementDepth(depth);
      for (AvroValueSkipper fieldSkipper : fieldSkippers) {
        fieldSkipper.skipValue(input, nestedDepth);
      }
    }
  }

  static AvroValueSkipper forUnion(AvroValueSkipper[] branches) {
    return (input, depth) ->
        branches[readBranchOrEnumIndex(input, branches.length)].skipValue(input, depth);
  }

  /**
   * Skips an array or a map. A block with a negative count includes its size, and is skipped in one
   * step.
   */
  static AvroValueSkipper forArrayOrMap(AvroValueSkipper itemSkipper) {
    return (input, depth) -> {
      for (long count = input.readZigZagLong(); count != 0; count = input.readZigZagLong()) {
        if (count < 0) {
          input.skipBytes(input.readZigZagLong());
        } else {
          itemSkipper.skipValues(input, PayloadReader.incrementDepth(depth), count);
        }
      }
    };
  }
}
