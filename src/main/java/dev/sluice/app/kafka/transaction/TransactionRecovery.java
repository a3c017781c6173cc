package dev.sluice.app.kafka.transaction;

import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicRecordClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Completes a deployment's transaction in the partitions that did not receive its marker. The open
 * records there block consumers, and would get the result of the producer's next transaction: an
 * aborted record could be committed as a duplicate, and a committed one aborted. Thread-safe.
 */
public final class TransactionRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(TransactionRecovery.class);
  private static final Duration MARKER_TIMEOUT = Duration.ofSeconds(3);

  private final TransactionAdmin transactionAdmin;
  private final Function<String, List<TopicPartition>> writtenPartitions;
  private final BlockedPartitionProbe probe;
  private final TransactionInspector inspector;
  private final TransactionAborter aborter;
  private final TransactionCommitter committer;

  /**
   * Creates an instance. {@code writtenPartitions} lists the partitions that a transactional id
   * writes to.
   */
  public TransactionRecovery(
      TransactionAdmin transactionAdmin,
      Function<String, List<TopicPartition>> writtenPartitions,
      TopicRecordClient recordClient) {
    this.transactionAdmin = transactionAdmin;
    this.writtenPartitions = writtenPartitions;
    probe = transactionAdmin.createBlockedPartitionProbe();
    inspector = transactionAdmin.createInspector();
    aborter = transactionAdmin.createAborter(recordClient);
    committer = transactionAdmin.createCommitter(recordClient);
  }

  /**
   * Ends the last transaction of {@code transactionalId} and verifies its marker in every
   * partition. A producer calls this before {@code initTransactions}, which erases the
   * coordinator's record of the result, and before its first transaction after an abort.
   *
   * @throws TimeoutException if the result cannot be verified, for example while a partition has no
   *     leader. The caller must not use the id until a retry succeeds
   */
  public void completeLastTransaction(String transactionalId) {
    try {
      inspector
          .describeTransaction(transactionalId)
          .map(description -> endTransaction(transactionalId, description))
          .ifPresent(description -> writeMissingMarkers(transactionalId, description.producerId()));
    } catch (InterruptException e) {
      throw e;
    } catch (KafkaException e) {
      if (isTransientFailure(e)) {
        throw new TimeoutException("cannot verify the last transaction of " + transactionalId, e);
      }
      // The ACLs or the broker version do not permit the verification. BlockedPartitionMonitor
      // reports any partition that stays blocked.
      LOG.debug("Cannot verify the last transaction of {}", transactionalId, e);
    }
  }

  /**
   * Returns whether the failure should be retried. Being fenced counts as transient, because it
   * means that another instance performs the same abort.
   */
  private static boolean isTransientFailure(KafkaException failure) {
    return Stream.of(failure, failure.getCause())
        .anyMatch(cause ->
            cause instanceof RetriableException
                || cause instanceof ProducerFencedException
                || cause instanceof InvalidProducerEpochException);
  }

  private TransactionDescription endTransaction(
      String transactionalId, TransactionDescription description) {
    if (hasTransactionEnded(description)
        || TransactionAborter.wasInitializedByAborter(description)
        || TransactionCommitter.wasInitializedByCommitter(description)) {
      return description;
    }
    if (description.state() == TransactionState.ONGOING) {
      transactionAdmin.fenceProducers(List.of(transactionalId));
    }
    return AdminFacade.pollUntilPresent(
            MARKER_TIMEOUT,
            () ->
                inspector
                    .describeTransaction(transactionalId)
                    .filter(TransactionRecovery::hasTransactionEnded))
        .orElseThrow(() -> new TimeoutException("the coordinator is still writing markers"));
  }

  private static boolean hasTransactionEnded(TransactionDescription description) {
    return switch (description.state()) {
      case EMPTY, COMPLETE_ABORT, COMPLETE_COMMIT -> true;
      default -> false;
    };
  }

  /** Aborts first, because the commit erases the coordinator's evidence of an abort. */
  private synchronized void writeMissingMarkers(String transactionalId, long producerId) {
    List<OpenTransaction> transactions = listOpenTransactions(transactionalId, producerId);
    abortUncommitted(transactionalId, transactions);
    List<OpenTransaction> committed =
        transactions.stream().filter(OpenTransaction::isHangingAndCommitted).toList();
    if (!committed.isEmpty()) {
      committer.commitTransactions(transactionalId, committed);
      committed.forEach(transaction ->
          LOG.warn(
              "Completed the commit of a hanging transaction {}", transaction.describeLocation()));
    }
  }

  /**
   * Aborts each {@link OpenTransaction#isHangingAndUncommitted} transaction of {@code producerId},
   * which belongs to {@code transactionalId}. All partitions are inspected first, because an abort
   * can change the coordinator's state.
   */
  public synchronized void abortUncommittedTransactions(String transactionalId, long producerId) {
    abortUncommitted(transactionalId, listOpenTransactions(transactionalId, producerId));
  }

  private List<OpenTransaction> listOpenTransactions(String transactionalId, long producerId) {
    List<TopicPartition> candidates = new ArrayList<>(writtenPartitions.apply(transactionalId));
    findOffsetsPartition().ifPresent(candidates::add);
    return inspector.findOpenPartitions(producerId, candidates).keySet().stream()
        .flatMap(partition -> inspector.listOpenTransactions(partition).stream())
        .filter(transaction -> transaction.producer().producerId() == producerId)
        .toList();
  }

  private void abortUncommitted(String transactionalId, List<OpenTransaction> transactions) {
    List<OpenTransaction> uncommitted =
        transactions.stream().filter(OpenTransaction::isHangingAndUncommitted).toList();
    aborter.abortTransactions(transactionalId, uncommitted);
    uncommitted.forEach(transaction ->
        LOG.warn("Aborted a hanging transaction {}", transaction.describeLocation()));
  }

  private Optional<TopicPartition> findOffsetsPartition() {
    try {
      return Optional.of(probe.findOffsetsPartition());
    } catch (TopicAuthorizationException | UnknownTopicOrPartitionException _) {
      return Optional.empty();
    }
  }
}
