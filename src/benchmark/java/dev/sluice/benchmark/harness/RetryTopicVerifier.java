package dev.sluice.benchmark.harness;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Verifies that each excess event of a flood is on Sluice's retry topic exactly once, unmodified
 * and in its tenant's order. A violation throws {@link InvalidRunException}.
 */
final class RetryTopicVerifier {
  private final EventGenerator events;
  private final OutputVerifier recordVerifier;
  private final int[] checkedCountByTenant;
  private int nextEventNumber;

  RetryTopicVerifier(String subjectLabel, EventGenerator events) {
    this.events = events;
    recordVerifier = new OutputVerifier(subjectLabel + " to its retry topic", events, false);
    checkedCountByTenant = new int[events.tenantCount()];
  }

  /** Ignores probe records, which have no ticket. An event without one is reported as missing. */
  void verifyRecord(ConsumerRecord<byte[], byte[]> record, int sentCount) {
    if (record.headers().lastHeader("sluice-ticket") != null) {
      recordVerifier.verifyRecord(record, sentCount);
    }
  }

  /**
   * Fails if an event that was sent since the last call has no retry record. A tenant's first
   * {@code maxNonExcessCount} events are exempt, because whether they are excess depends on when
   * they are read.
   */
  void requireComplete(int sentCount, double maxNonExcessCount) {
    for (; nextEventNumber < sentCount; nextEventNumber++) {
      int tenantIndex = events.tenantIndexFunction().applyAsInt(nextEventNumber);
      if (++checkedCountByTenant[tenantIndex] > maxNonExcessCount) {
        recordVerifier.requireReceived(nextEventNumber);
      }
    }
  }
}
