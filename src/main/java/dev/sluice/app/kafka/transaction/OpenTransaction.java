package dev.sluice.app.kafka.transaction;

import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * A transaction that was open in a partition both before and after its coordinator was queried.
 *
 * <p>A coordinator registers a partition before the first write to it, and removes it only after
 * the partition has acknowledged the transaction's marker. So if {@code coordinator} lacks the
 * partition, no marker for this transaction is pending, and the transaction is hanging (KIP-664).
 *
 * <p>A hanging transaction may have been committed: brokers 4.3.0 and 4.4.0 omit either kind of
 * marker for a partition that has no leader (KAFKA-20734). The producer's next marker in that
 * partition then decides the result of both transactions.
 *
 * @param producer the state at the partition's leader
 * @param coordinator null if no transactional id that this user may describe has the producer id
 */
public record OpenTransaction(
    TopicPartition partition, ProducerState producer, @Nullable CoordinatorState coordinator) {

  /**
   * The transaction coordinator's state for the transactional id that owns the open transaction's
   * producer id.
   */
  public record CoordinatorState(String transactionalId, TransactionDescription description) {}

  /** Whether a marker will end the transaction. */
  public enum Status {
    /** The producer or the transaction timeout will end the transaction. */
    ONGOING,
    /** The coordinator has decided the result, and has yet to write the marker. */
    AWAITING_MARKER,
    /** The coordinator will never write a marker for the transaction. */
    HANGING,
    /** The coordinator's state is not known. */
    UNVERIFIED
  }

  public Status getStatus() {
    if (coordinator == null) {
      return Status.UNVERIFIED;
    }
    if (!coordinator.description().topicPartitions().contains(partition)) {
      return Status.HANGING;
    }
    return coordinator.description().state() == TransactionState.ONGOING
        ? Status.ONGOING
        : Status.AWAITING_MARKER;
  }

  public long getStartOffset() {
    return producer.currentTransactionStartOffset().orElseThrow();
  }

  /**
   * Returns whether the transaction is hanging, and the coordinator's state proves that it was not
   * committed. A coordinator keeps only the last result of a transactional id. It increments the
   * epoch when it ends a transaction and when it initializes a producer, so a larger epoch
   * difference means that the result is unknown.
   */
  public boolean isHangingAndUncommitted() {
    if (coordinator == null || getStatus() != Status.HANGING) {
      return false;
    }
    TransactionDescription description = coordinator.description();
    if (TransactionAborter.wasInitializedByAborter(description)) {
      return true;
    }
    if (TransactionCommitter.wasInitializedByCommitter(description)) {
      return false;
    }
    int epochDifference = description.producerEpoch() - producer.producerEpoch();
    int maxEpochDifference =
        switch (description.state()) {
          case PREPARE_ABORT, COMPLETE_ABORT -> 1;
          // Sluice fences only an ongoing transaction, which increments the producer epoch twice:
          // once for the abort and once for the initialization. After any other initialization, the
          // last transaction may have been committed.
          case EMPTY ->
              description.transactionTimeoutMs() == TransactionAdmin.FENCE_TIMEOUT_MS ? 2 : 1;
          default -> -1;
        };
    return epochDifference >= 0 && epochDifference <= maxEpochDifference;
  }

  /**
   * Returns whether the transaction was committed but lacks its marker. That is known for the
   * producer's last transaction, and for the transaction before its last abort: Sluice writes every
   * abort marker before it begins another transaction, so an older open one was not aborted.
   */
  boolean isHangingAndCommitted() {
    if (coordinator == null) {
      return false;
    }
    TransactionDescription description = coordinator.description();
    if (TransactionCommitter.wasInitializedByCommitter(description)) {
      return getStatus() != Status.AWAITING_MARKER;
    }
    int epochDifference = description.producerEpoch() - producer.producerEpoch();
    return getStatus() == Status.HANGING
        && switch (description.state()) {
          case COMPLETE_COMMIT -> epochDifference == 1;
          case COMPLETE_ABORT -> epochDifference == 2;
          // After fencing, the epoch is ambiguous, because two instances can fence the same id.
          default -> false;
        };
  }

  boolean isInOffsetsTopic() {
    return partition.topic().equals(BlockedPartitionProbe.OFFSETS_TOPIC);
  }

  /**
   * Returns whether it is safe to write an abort marker with this transaction's epoch. It is if the
   * coordinator's epoch is higher, because a later transaction's first write then makes the leader
   * reject the marker.
   */
  boolean hasOutdatedProducerEpoch() {
    return coordinator != null
        && coordinator.description().producerEpoch() > producer.producerEpoch();
  }

  /**
   * Returns the transaction's topic, partition, offset and producer id, formatted for a log line or
   * an error.
   */
  public String describeLocation() {
    return "on topic %s, partition %d, from offset %d (producer id %d%s)"
        .formatted(
            partition.topic(),
            partition.partition(),
            getStartOffset(),
            producer.producerId(),
            coordinator == null ? "" : ", transactional id " + coordinator.transactionalId());
  }
}
