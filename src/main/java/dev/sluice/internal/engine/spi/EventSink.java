package dev.sluice.internal.engine.spi;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.event.Event;
import org.jspecify.annotations.Nullable;

/**
 * Receives a limiter's output: released, retried and dead-lettered events, probes and cap messages.
 * It is called on the limiter's thread and must not call back into the limiter.
 */
public interface EventSink<E extends Event> {
  /**
   * The delay before the host commits an urgent cap message. Without it, slow commits could starve
   * the stream thread: after each commit, Kafka Streams processes one record at a time, and that
   * record could request another commit.
   */
  long URGENT_COMMIT_MS = 15;

  /** The value of {@code delayedMs} for an event that was released on arrival. */
  long NOT_DELAYED = -1;

  /**
   * Sends the event to the output.
   *
   * @return null on success, or the reason why the output cannot accept the event
   */
  @Nullable Reason release(E event, long delayedMs);

  /**
   * Writes the retry record of an excess event, unless it is too large for the retry topic. The
   * event itself waits in the store, so the limiter does not need the record again.
   */
  void writeRetryRecord(Tenant tenant, E event, ExcessDetails details);

  /** Sends the event to the dead-letter topic. */
  void deadLetter(E event, Reason reason, ThrottleDetails details);

  /** Reports an event that {@code excess: drop} discarded. The limiter has already counted it. */
  default void onDrop(E event) {}

  /**
   * Sends a marker through the retry topic, behind all earlier records. The host must deliver it to
   * the limiter's {@code onProbeReturned}.
   */
  void sendProbe(long probeId);

  /**
   * Sends a cap message. The host must deliver it to {@code onCapMessage} of the limiter of {@code
   * partition}.
   *
   * @param urgent whether to commit within {@link #URGENT_COMMIT_MS}
   */
  void sendCapMessage(int partition, byte[] message, boolean urgent);

  /** Reports events that were deleted from the retry topic before the limiter read them. */
  void onEventsLost(Tenant tenant, long eventCount);
}
