package dev.sluice.app.simulate.trace;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;

/**
 * A stable external merge sort of rows by timestamp. Each full buffer is sorted and written to a
 * temporary file as a run, and iteration merges the runs. After the last row is added, several
 * threads may iterate concurrently.
 */
public final class ExternalSorter implements AutoCloseable {
  /**
   * A sort key holds the row's buffer index in its low 20 bits, and the timestamp in the 43 bits
   * above.
   */
  private static final int ROW_INDEX_BITS = 20;

  /** The exclusive upper bound of a timestamp, which is in the year 2248. */
  public static final long TIMESTAMP_LIMIT_MS = 1L << (Long.SIZE - 1 - ROW_INDEX_BITS);

  private static final int BLOCK_ROWS = 2048;
  private static final int MIN_BLOCK_ROWS = 16;

  private final int rowWidth;
  private final long[] rowBuffer;
  private final long[] sortKeys;
  private final FileChannel file;

  /** The row index in the temporary file at which each sorted run starts. */
  private final List<Long> runStarts = new ArrayList<>();

  private int bufferedRowCount;
  private long writtenRowCount;
  private long lastWrittenMs = Long.MAX_VALUE;

  ExternalSorter(int rowWidth, int bufferBytes) {
    this.rowWidth = rowWidth;
    sortKeys = new long[Math.min(1 << ROW_INDEX_BITS, bufferBytes / Long.BYTES / (rowWidth + 1))];
    rowBuffer = new long[sortKeys.length * rowWidth];
    try {
      file =
          FileChannel.open(
              Files.createTempFile("sluice-trace", null),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw new TempStorageException(e);
    }
  }

  void addRow(long[] row) {
    System.arraycopy(row, 0, rowBuffer, bufferedRowCount * rowWidth, rowWidth);
    sortKeys[bufferedRowCount] =
        row[TraceRowLayout.TIME_INDEX] << ROW_INDEX_BITS | bufferedRowCount;
    if (++bufferedRowCount == sortKeys.length) {
      writeSortedRun();
    }
  }

  private synchronized void writeSortedRun() {
    if (bufferedRowCount == 0) {
      return;
    }
    Arrays.sort(sortKeys, 0, bufferedRowCount);
    if (sortKeys[0] >>> ROW_INDEX_BITS < lastWrittenMs) {
      runStarts.add(writtenRowCount);
    }
    ByteBuffer block = allocateBlock(BLOCK_ROWS);
    try {
      for (int firstRowIndex = 0; firstRowIndex < bufferedRowCount; firstRowIndex += BLOCK_ROWS) {
        LongBuffer blockLongs = block.clear().asLongBuffer();
        for (int i = firstRowIndex;
            i < Math.min(bufferedRowCount, firstRowIndex + BLOCK_ROWS);
            i++) {
          blockLongs.put(
              rowBuffer, (int) (sortKeys[i] & ((1 << ROW_INDEX_BITS) - 1)) * rowWidth, rowWidth);
        }
        block.limit(blockLongs.position() * Long.BYTES);
        while (block.hasRemaining()) {
          file.write(block);
        }
      }
    } catch (IOException e) {
      throw new TempStorageException(e);
    }
    lastWrittenMs = sortKeys[bufferedRowCount - 1] >>> ROW_INDEX_BITS;
    writtenRowCount += bufferedRowCount;
    bufferedRowCount = 0;
  }

  private ByteBuffer allocateBlock(int blockRows) {
    return ByteBuffer.allocate(blockRows * rowWidth * Long.BYTES).order(ByteOrder.nativeOrder());
  }

  /**
   * Visits the rows in timestamp order. The array is reused, so {@code visitor} must not retain it.
   */
  void forEachRow(Consumer<long[]> visitor) {
    writeSortedRun();
    PriorityQueue<RunCursor> runs = new PriorityQueue<>();
    for (int i = 0; i < runStarts.size(); i++) {
      RunCursor run =
          new RunCursor(
              runStarts.get(i), i + 1 < runStarts.size() ? runStarts.get(i + 1) : writtenRowCount);
      run.readNextRow();
      runs.add(run);
    }
    while (!runs.isEmpty()) {
      RunCursor run = runs.remove();
      boolean hasMore;
      do {
        visitor.accept(run.row);
        hasMore = run.readNextRow();
      } while (hasMore && (runs.isEmpty() || run.compareTo(runs.element()) < 0));
      if (hasMore) {
        runs.add(run);
      }
    }
  }

  private final class RunCursor implements Comparable<RunCursor> {
    final long[] row = new long[rowWidth];
    private final ByteBuffer block;
    private final long endPosition;
    private long nextPosition;

    RunCursor(long firstRow, long endRow) {
      // The read buffers of all runs together are about the size of the sort buffer.
      int rowsPerRun = Math.max(MIN_BLOCK_ROWS, sortKeys.length / runStarts.size());
      block = allocateBlock(Math.min(BLOCK_ROWS, rowsPerRun)).limit(0);
      nextPosition = firstRow * rowWidth * Long.BYTES;
      endPosition = endRow * rowWidth * Long.BYTES;
    }

    boolean readNextRow() {
      if (!block.hasRemaining()) {
        if (nextPosition == endPosition) {
          return false;
        }
        readBlock();
      }
      for (int i = 0; i < rowWidth; i++) {
        row[i] = block.getLong();
      }
      return true;
    }

    private void readBlock() {
      block.clear().limit((int) Math.min(block.capacity(), endPosition - nextPosition));
      try {
        while (block.hasRemaining()) {
          if (file.read(block, nextPosition + block.position()) < 0) {
            throw new EOFException("the temporary trace file is truncated");
          }
        }
      } catch (IOException e) {
        throw new TempStorageException(e);
      }
      nextPosition += block.flip().limit();
    }

    @Override
    public int compareTo(RunCursor other) {
      int timeOrder =
          Long.compare(row[TraceRowLayout.TIME_INDEX], other.row[TraceRowLayout.TIME_INDEX]);
      return timeOrder != 0 ? timeOrder : Long.compare(endPosition, other.endPosition);
    }
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw new TempStorageException(e);
    }
  }
}
