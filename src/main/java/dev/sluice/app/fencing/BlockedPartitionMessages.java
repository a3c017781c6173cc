package dev.sluice.app.fencing;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.kafka.transaction.BlockedPartitionProbe;
import dev.sluice.app.kafka.transaction.BlockedPartitionProbe.BlockedPartition;
import dev.sluice.app.kafka.transaction.OpenTransaction;
import dev.sluice.app.kafka.transaction.OpenTransaction.CoordinatorState;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * Formats the operator's message, with the remedy, for each way in which a transaction can block a
 * partition. A message contains no duration, so it stays constant while the partition is blocked,
 * and is logged once.
 */
final class BlockedPartitionMessages {
  private final String commandPrefix;

  BlockedPartitionMessages(String bootstrapServers) {
    commandPrefix =
        "kafka-transactions.sh --bootstrap-server " + bootstrapServers.replaceAll("\\s", "");
  }

  String describeOtherProducersTransaction(OpenTransaction transaction) {
    return "A hanging transaction of another application blocks consumers %s. To abort it, run: %s"
        .formatted(transaction.describeLocation(), formatAbortCommand(transaction));
  }

  String describePossiblyCommittedTransaction(OpenTransaction transaction) {
    return ("A hanging transaction blocks consumers %s. Sluice does not abort it, because it may have been committed."
            + " To discard its records, run: %s")
        .formatted(transaction.describeLocation(), formatAbortCommand(transaction));
  }

  /**
   * Describes an abort that failed. It names only the class of {@code failure}, because a Kafka
   * client's message can quote the client's settings.
   */
  String describeFailedAbort(OpenTransaction transaction, KafkaException failure) {
    Throwable cause = failure.getCause() == null ? failure : failure.getCause();
    return "A hanging transaction blocks consumers %s, and Sluice failed to abort it (%s). To abort it, run: %s"
        .formatted(
            transaction.describeLocation(),
            cause.getClass().getSimpleName(),
            formatAbortCommand(transaction));
  }

  String describeUnverifiedTransaction(OpenTransaction transaction) {
    return "An open transaction blocks consumers %s, and Sluice finds no transactional id for it. If `%s` lists it, run: %s"
        .formatted(
            transaction.describeLocation(),
            formatFindCommand(transaction.partition()),
            formatAbortCommand(transaction));
  }

  /**
   * Describes a transaction whose marker is missing. It advises against an abort, which would
   * discard records that may be committed.
   */
  String describeMissingMarker(OpenTransaction transaction) {
    CoordinatorState coordinator = requireNonNull(transaction.coordinator());
    return ("A transaction in state %s blocks consumers %s, because its coordinator has not written the marker."
            + " Do not abort it. Check the partition's in-sync replicas. If they are complete, restart broker %d")
        .formatted(
            coordinator.description().state(),
            transaction.describeLocation(),
            coordinator.description().coordinatorId());
  }

  /**
   * Describes a blocked partition whose producers Sluice cannot identify, because it lacks the Read
   * ACL.
   */
  String describeUnreadablePartition(BlockedPartition stall) {
    TopicPartition partition = stall.partition();
    return switch (stall.kind()) {
      case READ ->
          ("An open transaction blocks consumers on topic %s, partition %d, from offset %d, and Sluice needs Read on the topic to identify its producer."
                  + " If `%s` lists it, run: %s")
              .formatted(
                  partition.topic(),
                  partition.partition(),
                  stall.offset(),
                  formatFindCommand(partition),
                  formatAbortCommand(partition, stall.offset()));
      case OFFSET_FETCH ->
          ("An open transaction blocks the group's offsets, and Sluice needs Read on topic %s to identify its producer."
                  + " Take PARTITION and OFFSET from `%s`, and run: %s abort --topic %1$s --partition PARTITION --start-offset OFFSET")
              .formatted(
                  BlockedPartitionProbe.OFFSETS_TOPIC,
                  formatFindCommand(BlockedPartitionProbe.OFFSETS_TOPIC),
                  commandPrefix);
    };
  }

  private String formatAbortCommand(OpenTransaction transaction) {
    return formatAbortCommand(transaction.partition(), transaction.getStartOffset());
  }

  private String formatAbortCommand(TopicPartition partition, long startOffset) {
    return "%s abort --topic %s --partition %d --start-offset %d"
        .formatted(commandPrefix, partition.topic(), partition.partition(), startOffset);
  }

  private String formatFindCommand(TopicPartition partition) {
    return formatFindCommand(partition.topic()) + " --partition " + partition.partition();
  }

  /**
   * Formats the command that finds hanging transactions. Without {@code --max-transaction-timeout
   * 0}, Kafka's tool omits a transaction that has written in the last 15 minutes.
   */
  private String formatFindCommand(String topic) {
    return commandPrefix + " find-hanging --max-transaction-timeout 0 --topic " + topic;
  }
}
