package dev.sluice.app.runtime.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.app.fencing.OrphanTransactionAborter;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.app.kafka.transaction.TransactionInspector;
import dev.sluice.app.kafka.transaction.TransactionRecovery;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.Waits;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@IntegrationTest
@Tag("slow")
class StreamThreadProducerIT {
  /**
   * Streams recovers from a {@link ProducerFencedException}, but not from the client's own
   * exception.
   */
  @Test
  void commitAfterTransactionTimeoutFailsAsFenced() {
    runWithOpenTransaction((producer, inspector) -> {
      Waits.waitUntil(
          "the broker's abort",
          () ->
              inspector.describeTransaction("thread").orElseThrow().state()
                  == TransactionState.COMPLETE_ABORT);

      assertThatThrownBy(producer::commitTransaction)
          .isInstanceOf(ProducerFencedException.class)
          .hasMessageContaining("InvalidTxnStateException");
      assertThatThrownBy(producer::abortTransaction).isInstanceOf(ProducerFencedException.class);
    });
  }

  /** A send to a missing topic times out, which Streams would recover from if it saw that first. */
  @Test
  void callsAfterRecoverableSendFailureFailAsFenced() {
    runWithOpenTransaction((producer, _) -> {
      var _ = producer.send(new ProducerRecord<>("missing", new byte[1]));

      assertThatThrownBy(() -> producer.send(new ProducerRecord<>("orders-allowed", new byte[1])))
          .hasCauseInstanceOf(ProducerFencedException.class);
      assertThatThrownBy(() ->
              producer.sendOffsetsToTransaction(
                  Map.of(new TopicPartition("orders-allowed", 0), new OffsetAndMetadata(0)),
                  createGroupMetadata()))
          .isInstanceOf(ProducerFencedException.class);
    });
  }

  @Test
  void queuedRecordFailsAsFencedAfterAnotherSendTimesOut() {
    runWithOpenTransaction((producer, _) -> {
      CompletableFuture<Exception> queuedFailure = new CompletableFuture<>();
      var _ =
          producer.send(
              new ProducerRecord<>("orders-allowed", new byte[1]),
              (_, failure) -> queuedFailure.complete(failure));
      var _ = producer.send(new ProducerRecord<>("missing", new byte[1]));

      assertThat(queuedFailure)
          .succeedsWithin(Duration.ofSeconds(40))
          .isInstanceOf(ProducerFencedException.class);
    });
  }

  @Test
  void discardedProducerFailsAsFenced() {
    runWithOpenTransaction((producer, _) -> {
      ProducerRecord<byte[], byte[]> record = new ProducerRecord<>("orders-allowed", new byte[1]);
      CompletableFuture<Exception> queuedFailure = new CompletableFuture<>();
      var _ = producer.send(record, (_, failure) -> queuedFailure.complete(failure));

      producer.discardDuringOutage();

      assertThat(queuedFailure.getNow(null)).isInstanceOf(ProducerFencedException.class);
      assertThatThrownBy(() -> producer.send(record))
          .hasCauseInstanceOf(ProducerFencedException.class);
      assertThatThrownBy(producer::commitTransaction).isInstanceOf(ProducerFencedException.class);
      assertThatThrownBy(producer::abortTransaction).isInstanceOf(ProducerFencedException.class);
      assertThatThrownBy(() -> producer.partitionsFor("missing"))
          .isInstanceOf(TimeoutException.class);
    });
  }

  private static ConsumerGroupMetadata createGroupMetadata() {
    try (var consumer = new MockConsumer<byte[], byte[]>("earliest")) {
      return consumer.groupMetadata();
    }
  }

  private static void runWithOpenTransaction(
      BiConsumer<StreamThreadProducer, TransactionInspector> test) {
    try (EmbeddedKafka kafka =
        EmbeddedKafka.start(
            0,
            Map.of(
                "transaction.abort.timed.out.transaction.cleanup.interval.ms",
                "200",
                "auto.create.topics.enable",
                "false"))) {
      Map<String, String> address = Map.of("bootstrap.servers", kafka.getBootstrapServers());
      KafkaSettings settings =
          new ConfigurationLoader(Map.of(), Map.of("input", "orders", "rate", "1/s"), address)
              .load(null)
              .kafka();
      Map<String, Object> producerSettings =
          Map.of(
              "bootstrap.servers",
              kafka.getBootstrapServers(),
              "transactional.id",
              "thread",
              "transaction.timeout.ms",
              3000,
              "linger.ms",
              30_000,
              "max.block.ms",
              2000);
      try (AdminFacade admin = new AdminFacade(settings)) {
        admin.createTopic(new NewTopic("orders-allowed", 1, (short) 1));
        TransactionAdmin transactionAdmin = new TransactionAdmin(admin, "orders-sluice");
        TransactionInspector inspector = transactionAdmin.createInspector();
        TransactionRecovery recovery =
            new OrphanTransactionAborter(transactionAdmin, settings).getTransactionRecovery();
        try (StreamThreadProducer producer =
            new StreamThreadProducer(producerSettings, new ProgressTracker(() -> 0), recovery)) {
          Waits.waitUntil("the producer's initialization", () -> tryInitTransactions(producer));
          producer.beginTransaction();
          var _ = producer.send(new ProducerRecord<>("orders-allowed", new byte[1]));
          producer.flush();
          test.accept(producer, inspector);
        }
      }
    }
  }

  /** Streams retries in the same way while a new broker loads its coordinator. */
  private static boolean tryInitTransactions(StreamThreadProducer producer) {
    try {
      producer.initTransactions();
      return true;
    } catch (TimeoutException _) {
      return false;
    }
  }
}
