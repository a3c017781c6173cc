package dev.sluice.benchmark.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.benchmark.baseline.TenantLocation;
import java.util.Arrays;
import java.util.BitSet;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;

/**
 * Verifies that a subject releases each event exactly once, unmodified, in order and within its
 * limit. A violation throws {@link InvalidRunException}.
 */
public final class OutputVerifier {
  private final String subjectLabel;
  private final boolean keyedByTenant;
  private final BitSet receivedEventNumbers = new BitSet();

  /** The last received event number plus one, for each pair of tenant and input partition. */
  private int[] nextEventNumberByQueue = {};

  private EventGenerator events;
  private int receivedCount;

  /**
   * Creates a verifier for the output of {@code events}.
   *
   * @param keyedByTenant whether the subject replaces each key with the tenant, as the
   *     repartitioning pass-through baseline does
   */
  OutputVerifier(String subjectLabel, EventGenerator events, boolean keyedByTenant) {
    this.subjectLabel = subjectLabel;
    this.keyedByTenant = keyedByTenant;
    setExpectedEvents(events);
  }

  /**
   * Replaces the generator. {@code newEvents} must generate the same events for numbers already
   * sent.
   */
  void setExpectedEvents(EventGenerator newEvents) {
    events = newEvents;
    nextEventNumberByQueue =
        Arrays.copyOf(nextEventNumberByQueue, events.tenantCount() * getQueuesPerTenant());
  }

  /** Verifies the next output record, and returns its event number. */
  int verifyRecord(ConsumerRecord<byte[], byte[]> record, int sentCount) {
    int eventNumber = EventGenerator.parseEventNumber(record.value());
    require(eventNumber < sentCount, eventNumber, "was never sent");
    require(!receivedEventNumbers.get(eventNumber), eventNumber, "was received twice");
    ProducerRecord<byte[], byte[]> inputRecord = events.createRecord("", eventNumber);
    byte[] expectedKey =
        keyedByTenant ? events.getTenantName(eventNumber).getBytes(UTF_8) : inputRecord.key();
    boolean isUnchanged =
        Arrays.equals(record.key(), expectedKey)
            && Arrays.equals(record.value(), inputRecord.value());
    for (Header header : inputRecord.headers()) {
      isUnchanged &= header.equals(record.headers().lastHeader(header.key()));
    }
    require(isUnchanged, eventNumber, "was modified");
    int queueIndex = getQueueIndex(eventNumber, inputRecord);
    require(
        eventNumber >= nextEventNumberByQueue[queueIndex],
        eventNumber,
        "was received after a later event of its tenant");
    nextEventNumberByQueue[queueIndex] = eventNumber + 1;
    receivedEventNumbers.set(eventNumber);
    receivedCount++;
    return eventNumber;
  }

  void requireReceived(int eventNumber) {
    require(receivedEventNumbers.get(eventNumber), eventNumber, "is missing");
  }

  public int getReceivedCount() {
    return receivedCount;
  }

  /**
   * Fails if an event is missing although a later event of the same queue was received. Events that
   * are still in a backlog are allowed.
   */
  public void requireNoneSkipped(int sentCount) {
    for (int eventNumber = receivedEventNumbers.nextClearBit(0);
        eventNumber < sentCount;
        eventNumber = receivedEventNumbers.nextClearBit(eventNumber + 1)) {
      require(
          eventNumber
              >= nextEventNumberByQueue[
                  getQueueIndex(eventNumber, events.createRecord("", eventNumber))],
          eventNumber,
          "is missing");
    }
  }

  /** Fails if more than {@code maxCount} events were received. */
  public void requireAtMost(double maxCount) {
    if (receivedCount > maxCount) {
      throw new InvalidRunException(
          "%s released %,d events, but its limit allows %,.0f"
              .formatted(subjectLabel, receivedCount, maxCount));
    }
  }

  private int getQueuesPerTenant() {
    return events.tenantLocation() == TenantLocation.KEY ? 1 : events.partitionCount();
  }

  private int getQueueIndex(int eventNumber, ProducerRecord<byte[], byte[]> inputRecord) {
    int queueCount = getQueuesPerTenant();
    return events.tenantIndexFunction().applyAsInt(eventNumber) * queueCount
        + inputRecord.partition() % queueCount;
  }

  private void require(boolean condition, int eventNumber, String violation) {
    if (!condition) {
      throw new InvalidRunException(
          "in the output of %s, event %d %s".formatted(subjectLabel, eventNumber, violation));
    }
  }
}
