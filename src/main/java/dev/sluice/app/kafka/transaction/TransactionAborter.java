package dev.sluice.app.kafka.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicRecordClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.AbortTransactionOptions;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ClusterAuthorizationException;

/** Writes an abort marker to each partition of a hanging transaction. */
final class TransactionAborter {
  private static final int TIMEOUT_MS = TransactionAdmin.REQUEST_TIMEOUT_MS;

  /**
   * The transaction timeout of the producer that aborts a hanging transaction. That abort
   * overwrites the coordinator's record of the transaction's result. This distinctive value then
   * shows another instance that it may complete an interrupted abort.
   */
  static final int TRANSACTION_TIMEOUT_MS = 10_001;

  /**
   * The key of the placeholder record that is written and aborted. A compacted topic rejects a
   * record with no key.
   */
  private static final String PLACEHOLDER_KEY = "sluice-abort";

  private final Admin admin;
  private final TopicRecordClient recordClient;
  private final Consumer<List<String>> fencer;

  TransactionAborter(Admin admin, TopicRecordClient recordClient, Consumer<List<String>> fencer) {
    this.fencer = fencer;
    this.admin = admin;
    this.recordClient = recordClient;
  }

  /**
   * Returns whether the transactional id was last initialized for an abort through the coordinator.
   */
  static boolean wasInitializedByAborter(TransactionDescription description) {
    return description.transactionTimeoutMs() == TRANSACTION_TIMEOUT_MS;
  }

  /**
   * Aborts {@code transactions}, which must all be {@link OpenTransaction#isHangingAndUncommitted}
   * and belong to {@code transactionalId}.
   *
   * @throws ClusterAuthorizationException if the Alter ACL is missing and a transaction is in the
   *     offsets topic, to which Sluice cannot produce. The other transactions have been aborted
   */
  void abortTransactions(String transactionalId, List<OpenTransaction> transactions) {
    if (!transactions.stream().allMatch(OpenTransaction::isHangingAndUncommitted)) {
      throw new IllegalArgumentException("transactions may be committed: " + transactions);
    }
    if (!transactions.stream().allMatch(OpenTransaction::hasOutdatedProducerEpoch)) {
      fencer.accept(List.of(transactionalId));
    }
    try {
      transactions.forEach(
          transaction -> writeAbortMarker(transaction.partition(), transaction.producer()));
    } catch (ClusterAuthorizationException e) {
      abortThroughCoordinator(transactionalId, transactions);
      if (transactions.stream().anyMatch(OpenTransaction::isInOffsetsTopic)) {
        throw e;
      }
    }
  }

  /**
   * Writes an abort marker with the admin API, which needs Alter on the cluster and affects no
   * running producer.
   */
  private void writeAbortMarker(TopicPartition partition, ProducerState producer) {
    AbortTransactionSpec marker =
        new AbortTransactionSpec(
            partition,
            producer.producerId(),
            (short) producer.producerEpoch(),
            // The coordinator epoch is empty until the producer's first marker in this partition.
            producer.coordinatorEpoch().orElse(0));
    AdminFacade.awaitResult(
        admin.abortTransaction(marker, new AbortTransactionOptions().timeoutMs(TIMEOUT_MS)).all());
  }

  /**
   * Aborts with only Write on the topic and the transactional id. A new producer inherits the
   * producer id, and a marker ends every open transaction of that producer id in the partition.
   * Aborting a transaction of placeholder records therefore also aborts the hanging transaction. A
   * stream thread that uses the id is fenced, and recovers as it does from a transaction timeout.
   */
  private void abortThroughCoordinator(String transactionalId, List<OpenTransaction> transactions) {
    KafkaProducer<byte[], byte[]> producer =
        recordClient.createProducer(
            Map.of(
                ProducerConfig.TRANSACTIONAL_ID_CONFIG, transactionalId,
                ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, TRANSACTION_TIMEOUT_MS));
    try {
      producer.initTransactions();
      producer.beginTransaction();
      for (OpenTransaction transaction : transactions) {
        if (!transaction.isInOffsetsTopic()) {
          TopicPartition partition = transaction.partition();
          // The send result is ignored, because the partition joins the transaction even if its
          // leader rejects the record.
          var _ =
              producer.send(
                  new ProducerRecord<>(
                      partition.topic(),
                      partition.partition(),
                      PLACEHOLDER_KEY.getBytes(UTF_8),
                      null));
        }
      }
      producer.flush();
      producer.abortTransaction();
    } finally {
      producer.close(Duration.ZERO);
    }
  }
}
