package dev.sluice.internal.engine;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Writes one retry record for each excess event. Writing it costs more than storing the event, so
 * it is deferred while the input lags, and the events behind a burst are reached sooner. The
 * event's queue stores which records are pending, in the same transaction as the records that are
 * written.
 */
final class RetryRecordWriter<E extends Event> {
  /** A report of lag applies for this long, which spans a poll and a commit. */
  private static final long LAG_REPORT_MS = 50;

  /** Records that have been pending for this long are written even while the input lags. */
  private static final long MAX_DEFERRAL_MS = 10_000;

  /** A tick ends after this much work, where a unit is one record or one KiB. */
  private static final int WORK_PER_TICK = 4000;

  private final EventSink<E> sink;
  private final TenantStateRepository states;
  private final Function<RawEvent, E> deserializer;
  private final PartitionClock clock;
  private long laggingUntilMs = Long.MIN_VALUE;
  private long deferringSinceMs;
  private long completedWork;

  // The last cause, which is cached because formatting a limit is slow.
  private @Nullable Policy causePolicy;
  private @Nullable Limit causeLimit;
  private String cause = "";

  RetryRecordWriter(
      EventSink<E> sink,
      TenantStateRepository states,
      Function<RawEvent, E> deserializer,
      PartitionClock clock) {
    this.sink = sink;
    this.states = states;
    this.deserializer = deserializer;
    this.clock = clock;
  }

  void recordInputLag() {
    laggingUntilMs = clock.getMonotonicMs() + LAG_REPORT_MS;
  }

  /**
   * Writes the retry record of an event that is about to be appended to {@code queue}, or defers
   * it.
   *
   * @return the details to store with the event if its record is deferred, and otherwise null
   */
  @Nullable ExcessDetails writeOrDefer(EventQueue queue, E event, ThrottleDetails throttle) {
    ExcessDetails details = new ExcessDetails(throttle.retryAfterMs(), describeCause(throttle));
    // A queue's records are written in order, so one pending record defers the later ones.
    if (queue.hasPendingRetries()) {
      return details;
    }
    if (clock.getMonotonicMs() >= laggingUntilMs) {
      writeRecord(queue, event, details);
      return null;
    }
    if (states.getBacklogs().peekQueueWithPendingRetries() == null) {
      deferringSinceMs = clock.getMonotonicMs();
    }
    return details;
  }

  @SuppressWarnings("ReferenceEquality") // Comparing values would cost as much as formatting them.
  private String describeCause(ThrottleDetails throttle) {
    if (throttle.policy() != causePolicy || throttle.limit() != causeLimit) {
      causePolicy = throttle.policy();
      causeLimit = throttle.limit();
      cause = causeLimit + ";" + requireNonNull(causePolicy).name();
    }
    return cause;
  }

  void writeRecord(EventQueue queue, E event, ExcessDetails details) {
    sink.writeRetryRecord(queue.getTenantState().getTenant(), event, details);
  }

  /**
   * Returns the monotonic time at which pending records are written, or {@link
   * PartitionClock#NEVER}.
   */
  long getDueMs() {
    return states.getBacklogs().peekQueueWithPendingRetries() == null
        ? PartitionClock.NEVER
        : Math.max(
            clock.getMonotonicMs(), Math.min(laggingUntilMs, deferringSinceMs + MAX_DEFERRAL_MS));
  }

  /** Writes a bounded number of pending records, one segment of each queue in turn. */
  void writeDueRecords() {
    completedWork = 0;
    while (completedWork < WORK_PER_TICK && getDueMs() <= clock.getMonotonicMs()) {
      writeSegment(requireNonNull(states.getBacklogs().peekQueueWithPendingRetries()));
    }
  }

  /** Writes the pending records in the next segment of a queue that has some. */
  void writeSegment(EventQueue queue) {
    completedWork++;
    queue.takePendingRetries((event, details) -> {
      writeRecord(queue, deserializer.apply(event), details);
      completedWork += 1 + event.getSizeBytes() / 1024;
    });
    states.markDirty(queue.getTenantOrSubkeyState());
  }
}
