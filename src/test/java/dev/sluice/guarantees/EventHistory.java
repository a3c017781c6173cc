package dev.sluice.guarantees;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The events sent to a limiter and its committed output, as a {@code read_committed} consumer sees
 * them. Not thread-safe.
 */
public final class EventHistory {
  /**
   * An input event.
   *
   * @param content the event's key, value and application headers, encoded for comparison
   */
  public record SentEvent(
      long id, String tenant, int partition, long cost, long sentAtMs, String content) {}

  /**
   * An output record.
   *
   * @param delayedMs the time that the event spent queued, or -1 if it was not queued
   */
  public record ReleasedEvent(
      long id, int partition, long releasedAtMs, long delayedMs, String content) {}

  public record DeadLetter(long id, String reason, String content) {}

  /** The input events by id, in the order of sending. */
  public final Map<Long, SentEvent> sentEvents = new LinkedHashMap<>();

  /** The output records, in offset order within each output partition. */
  public final List<ReleasedEvent> releases = new ArrayList<>();

  public final List<DeadLetter> deadLetters = new ArrayList<>();

  /** The number of events that the limiter reports as dropped, or as lost from the retry topic. */
  public long discardedCount;

  public void addSentEvent(SentEvent event) {
    sentEvents.put(event.id(), event);
  }

  public SentEvent getSentEvent(ReleasedEvent release) {
    return sentEvents.get(release.id());
  }

  /** Returns the releases of {@code tenant}, sorted by release time. */
  public List<ReleasedEvent> getReleases(String tenant) {
    return releases.stream()
        .filter(release -> getSentEvent(release).tenant().equals(tenant))
        .sorted(Comparator.comparingLong(ReleasedEvent::releasedAtMs))
        .toList();
  }
}
