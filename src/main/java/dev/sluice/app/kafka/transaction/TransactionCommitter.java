package dev.sluice.app.kafka.transaction;

import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.kafka.AdminFacade;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.FenceProducersOptions;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.CoordinatorNotAvailableException;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.requests.AddOffsetsToTxnRequest;
import org.apache.kafka.common.requests.AddPartitionsToTxnRequest;
import org.apache.kafka.common.requests.EndTxnRequest;

/**
 * Writes the commit markers that a coordinator has omitted. A marker ends every open transaction of
 * its producer id in the partition, so this class commits an empty transaction on those partitions.
 * A {@code KafkaProducer} cannot do that, because it adds a partition only by writing a record.
 */
final class TransactionCommitter {
  /**
   * The transaction timeout of the empty transaction. This distinctive value shows that no producer
   * holds the current epoch, and that an interrupted commit must be resumed instead of aborted.
   */
  static final int TRANSACTION_TIMEOUT_MS = 30_001;

  private final Admin admin;
  private final TransactionInspector inspector;
  private final KafkaSettings settings;
  private final String groupId;

  TransactionCommitter(
      Admin admin, TransactionInspector inspector, KafkaSettings settings, String groupId) {
    this.admin = admin;
    this.inspector = inspector;
    this.settings = settings;
    this.groupId = groupId;
  }

  static boolean wasInitializedByCommitter(TransactionDescription description) {
    return description.transactionTimeoutMs() == TRANSACTION_TIMEOUT_MS;
  }

  /**
   * Commits {@code transactions}, which must all be {@link OpenTransaction#isHangingAndCommitted}.
   * Only the next user of {@code transactionalId} may call it, because a concurrent call would
   * fence this one and thereby abort them.
   */
  void commitTransactions(String transactionalId, List<OpenTransaction> transactions) {
    if (!wasInitializedByCommitter(describeTransaction(transactionalId))) {
      // Otherwise a delayed write of the previous producer could join the transaction.
      FenceProducersOptions options = new FenceProducersOptions().timeoutMs(TRANSACTION_TIMEOUT_MS);
      AdminFacade.awaitResult(admin.fenceProducers(List.of(transactionalId), options).all());
    }
    TransactionDescription description = describeTransaction(transactionalId);
    long producerId = description.producerId();
    short epoch = (short) description.producerEpoch();
    List<TopicPartition> partitions =
        transactions.stream()
            .filter(transaction -> !transaction.isInOffsetsTopic())
            .map(OpenTransaction::partition)
            .toList();
    try (CoordinatorConnection connection =
        new CoordinatorConnection(settings, findBroker(description.coordinatorId()))) {
      if (!partitions.isEmpty()) {
        connection.sendRequest(
            AddPartitionsToTxnRequest.Builder.forClient(
                transactionalId, producerId, epoch, partitions));
      }
      if (transactions.stream().anyMatch(OpenTransaction::isInOffsetsTopic)) {
        connection.sendRequest(
            new AddOffsetsToTxnRequest.Builder(
                new AddOffsetsToTxnRequestData()
                    .setTransactionalId(transactionalId)
                    .setProducerId(producerId)
                    .setProducerEpoch(epoch)
                    .setGroupId(groupId)));
      }
      connection.sendRequest(
          new EndTxnRequest.Builder(
              new EndTxnRequestData()
                  .setTransactionalId(transactionalId)
                  .setProducerId(producerId)
                  .setProducerEpoch(epoch)
                  .setCommitted(true),
              /* isTransactionV2Enabled= */ false));
    }
  }

  private TransactionDescription describeTransaction(String transactionalId) {
    return inspector.describeTransaction(transactionalId).orElseThrow();
  }

  private Node findBroker(int brokerId) {
    DescribeClusterOptions options =
        new DescribeClusterOptions().timeoutMs(TransactionAdmin.REQUEST_TIMEOUT_MS);
    return AdminFacade.awaitResult(admin.describeCluster(options).nodes()).stream()
        .filter(broker -> broker.id() == brokerId)
        .findFirst()
        .orElseThrow(
            () -> new CoordinatorNotAvailableException("broker " + brokerId + " is offline"));
  }
}
