package dev.sluice.app.fencing;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.kafka.transaction.BlockedPartitionProbe;
import dev.sluice.app.kafka.transaction.BlockedPartitionProbe.BlockedPartition;
import dev.sluice.app.kafka.transaction.OpenTransaction;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.app.kafka.transaction.TransactionInspector;
import dev.sluice.app.kafka.transaction.TransactionRecovery;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TopicAuthorizationException;

/**
 * Handles the transaction that causes a stall. It aborts a transaction that is hanging, was not
 * committed, and belongs to this deployment. Any other transaction that will not end by itself is
 * only reported.
 */
final class BlockingTransactionResolver {
  /**
   * The time beyond a transaction's timeout before its stall is reported. It is twice the default
   * interval at which a broker aborts timed-out transactions.
   */
  private static final long TIMEOUT_MARGIN_MS = 20_000;

  /** The brokers' default {@code transaction.max.timeout.ms}. */
  private static final long MAX_TRANSACTION_TIMEOUT_MS = TimeUnit.MINUTES.toMillis(15);

  private final TransactionAdmin transactionAdmin;
  private final BlockedPartitionProbe probe;
  private final TransactionInspector inspector;
  private final TransactionRecovery recovery;
  private final BlockedPartitionMessages messages;

  /** The longest time for which a normal transaction of this deployment can block a partition. */
  private final long maxOwnStallMs;

  BlockingTransactionResolver(
      TransactionAdmin transactionAdmin,
      TransactionRecovery recovery,
      String bootstrapServers,
      long transactionTimeoutMs) {
    this.transactionAdmin = transactionAdmin;
    probe = transactionAdmin.createBlockedPartitionProbe();
    inspector = transactionAdmin.createInspector();
    this.recovery = recovery;
    messages = new BlockedPartitionMessages(bootstrapServers);
    maxOwnStallMs = transactionTimeoutMs + TIMEOUT_MARGIN_MS;
  }

  /**
   * Returns the action that an operator must take on {@code stall}, or empty if none is needed yet.
   *
   * @param durationMs how long the stall has been observed
   * @param hasOtherProducers whether other applications, whose transactions may be long, write to
   *     the partition
   */
  Optional<String> resolveBlockedPartition(
      BlockedPartition stall, long durationMs, boolean hasOtherProducers) {
    List<OpenTransaction> openTransactions;
    try {
      openTransactions = listBlockingTransactions(stall);
    } catch (TopicAuthorizationException _) {
      return durationMs > maxOwnStallMs
          ? Optional.of(messages.describeUnreadablePartition(stall))
          : Optional.empty();
    }
    List<String> problems = new ArrayList<>();
    for (OpenTransaction transaction : openTransactions) {
      resolveTransaction(transaction, durationMs, hasOtherProducers).ifPresent(problems::add);
    }
    return problems.stream().findFirst();
  }

  private List<OpenTransaction> listBlockingTransactions(BlockedPartition stall) {
    return switch (stall.kind()) {
      case READ ->
          inspector.listOpenTransactions(stall.partition()).stream()
              .filter(transaction -> transaction.getStartOffset() == stall.offset())
              .toList();
      // Kafka does not expose which open transaction has written the pending offset.
      case OFFSET_FETCH -> inspector.listOpenTransactions(probe.findOffsetsPartition());
    };
  }

  private Optional<String> resolveTransaction(
      OpenTransaction transaction, long durationMs, boolean hasOtherProducers) {
    return switch (transaction.getStatus()) {
      case ONGOING -> Optional.empty();
      case HANGING -> abortIfOwnTransaction(transaction, durationMs);
      case AWAITING_MARKER ->
          isMarkerOverdue(transaction, durationMs)
              ? Optional.of(messages.describeMissingMarker(transaction))
              : Optional.empty();
      case UNVERIFIED ->
          isUnverifiedTransactionOverdue(durationMs, hasOtherProducers)
              ? Optional.of(messages.describeUnverifiedTransaction(transaction))
              : Optional.empty();
    };
  }

  /**
   * Returns whether a transaction's marker is late. Every transaction awaits its markers briefly,
   * so the threshold is the transaction's timeout.
   */
  private static boolean isMarkerOverdue(OpenTransaction transaction, long durationMs) {
    long timeoutMs = requireNonNull(transaction.coordinator()).description().transactionTimeoutMs();
    return durationMs > timeoutMs + TIMEOUT_MARGIN_MS;
  }

  /**
   * Returns whether a transaction with an unknown coordinator state has been open too long. If ACLs
   * hide its transactional id, it may be a normal transaction until {@link
   * #MAX_TRANSACTION_TIMEOUT_MS} has elapsed.
   */
  private boolean isUnverifiedTransactionOverdue(long durationMs, boolean hasOtherProducers) {
    return durationMs > maxOwnStallMs
        && (!hasOtherProducers
            || durationMs > MAX_TRANSACTION_TIMEOUT_MS + TIMEOUT_MARGIN_MS
            || inspector.canDescribeAllTransactionalIds());
  }

  private Optional<String> abortIfOwnTransaction(OpenTransaction transaction, long durationMs) {
    String transactionalId = requireNonNull(transaction.coordinator()).transactionalId();
    if (!transactionAdmin.isOwnTransactionalId(transactionalId)) {
      return Optional.of(messages.describeOtherProducersTransaction(transaction));
    }
    if (!transaction.isHangingAndUncommitted()) {
      // The producer's next commit in the partition ends the transaction, so allow time for that.
      return durationMs > maxOwnStallMs
          ? Optional.of(messages.describePossiblyCommittedTransaction(transaction))
          : Optional.empty();
    }
    try {
      recovery.abortUncommittedTransactions(transactionalId, transaction.producer().producerId());
      return Optional.empty();
    } catch (KafkaException e) {
      return Optional.of(messages.describeFailedAbort(transaction, e));
    }
  }
}
