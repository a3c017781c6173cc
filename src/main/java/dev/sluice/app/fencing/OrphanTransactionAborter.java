package dev.sluice.app.fencing;

import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.deployment.GroupTimeouts;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.app.kafka.transaction.TransactionRecovery;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.streams.StreamsConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Aborts a crashed instance's open transaction as soon as the instance has left the group. While
 * the transaction is open, no other instance can restore the partitions and no consumer can read
 * past it, and the broker would take up to 20 s to abort it. This class also runs the {@link
 * BlockedPartitionMonitor}, which handles transactions that the broker never ends.
 */
public final class OrphanTransactionAborter {
  public static final long POLL_INTERVAL_MS = 500;

  private static final Logger LOG = LoggerFactory.getLogger(OrphanTransactionAborter.class);

  /**
   * How long after a rebalance to check for orphaned transactions. By the end of this window, the
   * broker has aborted them itself.
   */
  private static final long POST_REBALANCE_WINDOW_NANOS = TimeUnit.SECONDS.toNanos(20);

  private static final int STREAMS_TRANSACTION_TIMEOUT_MS = 10_000;

  private final TransactionAdmin transactionAdmin;
  private final MonitoredPartitions partitions;
  private final TransactionRecovery recovery;
  private final BlockedPartitionMonitor stallMonitor;
  private final long minOpenDurationMs;
  private volatile long lastRebalanceNanos = System.nanoTime();
  private boolean isAbortUnavailable;

  public OrphanTransactionAborter(TransactionAdmin transactionAdmin, KafkaSettings kafkaSettings) {
    this.transactionAdmin = transactionAdmin;
    Object sessionTimeoutMs =
        kafkaSettings
            .getMainConsumerSettings()
            .getOrDefault(
                ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG, GroupTimeouts.SESSION_TIMEOUT_MS);
    Object transactionTimeoutMs =
        kafkaSettings
            .getClientSettings(StreamsConfig.PRODUCER_PREFIX)
            .getOrDefault(
                ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, STREAMS_TRANSACTION_TIMEOUT_MS);
    partitions = new MonitoredPartitions(transactionAdmin);
    recovery =
        new TransactionRecovery(
            transactionAdmin,
            partitions::listWrittenPartitions,
            new TopicRecordClient(kafkaSettings));
    stallMonitor =
        new BlockedPartitionMonitor(
            transactionAdmin,
            partitions,
            new BlockingTransactionResolver(
                transactionAdmin,
                recovery,
                kafkaSettings.bootstrapServers(),
                parseMillis(transactionTimeoutMs)),
            () -> System.nanoTime() / 1_000_000);
    // The minimum age of a transaction to abort. A custom client.id hides which instance a group
    // member belongs to, so then only timed-out transactions are aborted. Otherwise the age is
    // below the session timeout, because a crashed instance may have begun its transaction after
    // its last heartbeat.
    minOpenDurationMs =
        kafkaSettings.isConfigured(StreamsConfig.CLIENT_ID_CONFIG)
            ? parseMillis(transactionTimeoutMs)
            : parseMillis(sessionTimeoutMs) * 3 / 4;
  }

  private static long parseMillis(Object setting) {
    return Long.parseLong(setting.toString().strip());
  }

  public void recordRebalance() {
    lastRebalanceNanos = System.nanoTime();
  }

  /**
   * Adds the input, output, retry and dead-letter topics to the topics that are checked for
   * blocking transactions.
   */
  public void monitorTopics(TopicNames topics) {
    partitions.addTopics(topics);
  }

  public TransactionRecovery getTransactionRecovery() {
    return recovery;
  }

  /** Describes the oldest blocking transaction that needs an operator's action, if any. */
  public Optional<String> getBlockedPartitionMessage() {
    return stallMonitor.getBlockedPartitionMessage();
  }

  public void checkTransactions() {
    abortOrphanedTransactions();
    stallMonitor.checkIfDue();
  }

  private void abortOrphanedTransactions() {
    if (isAbortUnavailable
        || System.nanoTime() - lastRebalanceNanos > POST_REBALANCE_WINDOW_NANOS) {
      return;
    }
    try {
      transactionAdmin
          .abortOrphanedTransactions(minOpenDurationMs)
          .forEach(transactionalId ->
              LOG.info(
                  "Aborted the open transaction of {}, which has left the group", transactionalId));
    } catch (AuthorizationException | UnsupportedVersionException e) {
      isAbortUnavailable = true;
      LOG.warn(
          "Cannot abort a crashed instance's transaction ({}). A failover may wait 20 s for the broker to abort it",
          e.getMessage());
    } catch (KafkaException e) {
      LOG.debug("The check for orphaned transactions failed, and will be retried", e);
    }
  }
}
