package dev.sluice.app.fencing;

import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.app.kafka.transaction.TransactionInspector;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Aborts the transaction of a killed redrive, which would block the retry topic until the broker's
 * timeout. A running redrive writes continuously and commits every second, so inactivity indicates
 * that it was killed. A redrive that was only suspended fails when it resumes, and sends no
 * duplicates.
 */
final class RedriveFencer {
  private static final Logger LOG = LoggerFactory.getLogger(RedriveFencer.class);
  private static final long INACTIVITY_TIMEOUT_MS = 4000;

  /**
   * The state of the redrive's producer, which changes with each new transaction and each write.
   */
  private record ProducerStateSnapshot(
      OptionalLong startTimeMs, Map<TopicPartition, Integer> lastSequences) {}

  private final TransactionAdmin transactionAdmin;
  private final TransactionInspector inspector;
  private Optional<ProducerStateSnapshot> lastActivity = Optional.empty();
  private long lastActivityMs;

  RedriveFencer(TransactionAdmin transactionAdmin) {
    this.transactionAdmin = transactionAdmin;
    inspector = transactionAdmin.createInspector();
  }

  /** Fences the redrive's producer if it is inactive. {@code nowMs} is from a monotonic clock. */
  void fenceIfInactive(long nowMs) {
    String redriveId = transactionAdmin.getRedriveTransactionalId();
    Optional<ProducerStateSnapshot> activity =
        inspector
            .describeTransaction(redriveId)
            .filter(transaction -> transaction.state() == TransactionState.ONGOING)
            .map(this::fetchActivity);
    if (!activity.equals(lastActivity)) {
      lastActivity = activity;
      lastActivityMs = nowMs;
    } else if (activity.isPresent() && nowMs - lastActivityMs >= INACTIVITY_TIMEOUT_MS) {
      transactionAdmin.fenceProducers(List.of(redriveId));
      LOG.info(
          "Aborted the open transaction of {}, which has written nothing for {} ms",
          redriveId,
          nowMs - lastActivityMs);
    }
  }

  private ProducerStateSnapshot fetchActivity(TransactionDescription transaction) {
    Map<TopicPartition, Integer> lastSequences = new HashMap<>();
    inspector
        .findOpenPartitions(transaction.producerId(), transaction.topicPartitions())
        .forEach((partition, producer) -> lastSequences.put(partition, producer.lastSequence()));
    return new ProducerStateSnapshot(transaction.transactionStartTimeMs(), lastSequences);
  }
}
