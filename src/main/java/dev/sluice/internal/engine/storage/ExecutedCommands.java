package dev.sluice.internal.engine.storage;

import static java.util.stream.Collectors.toSet;

import dev.sluice.policy.Controls.Command;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/**
 * The ids of the operator commands that a partition has executed. Part of the {@link
 * PartitionMetadata}.
 *
 * <p>An id is usually a time in milliseconds, so one high-water mark covers most ids. An id far
 * ahead of the clock is stored individually, because as the high-water mark it would make every
 * later command count as executed.
 */
public final class ExecutedCommands {
  /**
   * A command id that is further than this ahead of the wall clock does not advance the high-water
   * mark.
   */
  private static final long MAX_CLOCK_SKEW_MS = 3_600_000;

  /**
   * If the high-water mark is in the future, a command with a lower id is still executed, provided
   * that it is at most this old.
   */
  private static final long MAX_MASKED_AGE_MS = 600_000;

  /**
   * The number of future command ids that are remembered after the controls stop listing them, in
   * case the partition's next owner still has the older list.
   */
  private static final int MAX_UNLISTED_IDS = 1000;

  /**
   * A command id above this value is treated as invalid. It exceeds any epoch time in nanoseconds,
   * which a library user may have chosen for ids.
   */
  private static final long IMPLAUSIBLE_ID = 1L << 62;

  /** Every id up to this value counts as executed. */
  private long highWaterMark;

  private final NavigableSet<Long> futureIds = new TreeSet<>();

  public long getHighWaterMark() {
    return highWaterMark;
  }

  /** Returns the commands that have not been executed, in order. Changes nothing. */
  public List<Command> findUnexecutedCommands(List<Command> commands, long wallMs) {
    boolean isMarkInFuture = isInFuture(highWaterMark, wallMs);
    int firstIndex =
        isMarkInFuture ? commands.stream().map(Command::id).toList().indexOf(highWaterMark) + 1 : 0;
    return commands.stream()
        .skip(firstIndex)
        .filter(command -> !futureIds.contains(command.id()))
        .filter(command ->
            command.id() > highWaterMark || (isMarkInFuture && isRecent(command.id(), wallMs)))
        .toList();
  }

  /**
   * Records every listed command as executed, and lowers the high-water mark if it is in the
   * future.
   */
  public void markExecuted(List<Command> commands, long wallMs) {
    if (commands.isEmpty() && highWaterMark < IMPLAUSIBLE_ID) {
      // The commands that the high-water mark refers to may not have been loaded yet, so the mark
      // is kept.
      return;
    }
    if (isInFuture(highWaterMark, wallMs)) {
      futureIds.add(highWaterMark);
      highWaterMark = wallMs - MAX_MASKED_AGE_MS;
    }
    for (Command command : commands) {
      if (isInFuture(command.id(), wallMs)) {
        futureIds.add(command.id());
      } else {
        highWaterMark = Math.max(highWaterMark, command.id());
      }
    }
    futureIds.headSet(highWaterMark, true).clear();
    if (futureIds.size() > MAX_UNLISTED_IDS) {
      Set<Long> listedIds = commands.stream().map(Command::id).collect(toSet());
      futureIds.descendingSet().stream()
          .filter(id -> !listedIds.contains(id))
          .skip(MAX_UNLISTED_IDS)
          .toList()
          .forEach(futureIds::remove);
    }
  }

  private static boolean isInFuture(long id, long wallMs) {
    return id > wallMs + MAX_CLOCK_SKEW_MS;
  }

  private static boolean isRecent(long id, long wallMs) {
    return id > wallMs - MAX_MASKED_AGE_MS && !isInFuture(id, wallMs);
  }

  void readHighWaterMark(ByteReader in) {
    highWaterMark = in.readVarLong();
  }

  /**
   * Encodes the future command ids as differences, since consecutive ids then take one byte each.
   */
  void writeFutureIds(ByteWriter out) {
    out.writeVarLong(futureIds.size());
    long previousId = 0;
    for (long id : futureIds) {
      out.writeVarLong(id - previousId);
      previousId = id;
    }
  }

  void readFutureIds(ByteReader in) {
    long id = 0;
    for (long difference : in.readVarLongs()) {
      id += difference;
      futureIds.add(id);
    }
  }
}
