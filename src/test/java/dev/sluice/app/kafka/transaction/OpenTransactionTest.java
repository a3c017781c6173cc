package dev.sluice.app.kafka.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.kafka.transaction.OpenTransaction.CoordinatorState;
import dev.sluice.app.kafka.transaction.OpenTransaction.Status;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OpenTransactionTest {
  private static final TopicPartition PARTITION = new TopicPartition("orders-allowed", 0);
  private static final ProducerState PRODUCER_AT_EPOCH_5 =
      new ProducerState(7, 5, 0, 0, OptionalInt.empty(), OptionalLong.of(100));

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          in progress                    | ONGOING         | 5 | 10000 | true  | ONGOING         | false
          committing                     | PREPARE_COMMIT  | 6 | 10000 | true  | AWAITING_MARKER | false
          aborting                       | PREPARE_ABORT   | 6 | 10000 | true  | AWAITING_MARKER | false
          aborted                        | COMPLETE_ABORT  | 6 | 10000 | false | HANGING         | true
          aborting, marker omitted       | PREPARE_ABORT   | 6 | 10000 | false | HANGING         | true
          written after an abort         | COMPLETE_ABORT  | 5 | 10000 | false | HANGING         | true
          never begun, then initialized  | EMPTY           | 6 | 10000 | false | HANGING         | true
          fenced while ongoing           | EMPTY           | 7 | 3001  | false | HANGING         | true
          abort by Sluice interrupted    | EMPTY           | 9 | 10001 | false | HANGING         | true
          committed                      | COMPLETE_COMMIT | 6 | 10000 | false | HANGING         | false
          committing, marker omitted     | PREPARE_COMMIT  | 6 | 10000 | false | HANGING         | false
          next one in progress           | ONGOING         | 6 | 10000 | false | HANGING         | false
          next one aborted               | COMPLETE_ABORT  | 7 | 10000 | false | HANGING         | false
          next one fenced                | EMPTY           | 8 | 3001  | false | HANGING         | false
          ended, then initialized        | EMPTY           | 7 | 10000 | false | HANGING         | false
          outdated coordinator           | COMPLETE_ABORT  | 4 | 10000 | false | HANGING         | false
          """)
  void isUncommittedOnlyIfTheCoordinatorShowsIt(
      String history,
      TransactionState state,
      int coordinatorEpoch,
      long timeoutMs,
      boolean includesPartition,
      Status expectedStatus,
      boolean expectedUncommitted) {
    OpenTransaction transaction =
        createTransaction(state, coordinatorEpoch, timeoutMs, includesPartition);

    assertThat(transaction.getStatus()).as(history).isEqualTo(expectedStatus);
    assertThat(transaction.isHangingAndUncommitted()).as(history).isEqualTo(expectedUncommitted);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          committed                     | COMPLETE_COMMIT | 6 | 10000 | false | true
          next one aborted              | COMPLETE_ABORT  | 7 | 10000 | false | true
          commit by Sluice initialized  | EMPTY           | 7 | 30001 | false | true
          commit by Sluice interrupted  | ONGOING         | 7 | 30001 | true  | true
          commit by Sluice ending       | PREPARE_COMMIT  | 7 | 30001 | true  | false
          in progress                   | ONGOING         | 5 | 10000 | true  | false
          aborted                       | COMPLETE_ABORT  | 6 | 10000 | false | false
          fenced twice                  | EMPTY           | 8 | 3001  | false | false
          ended, then initialized       | EMPTY           | 7 | 10000 | false | false
          older than the last two       | COMPLETE_COMMIT | 9 | 10000 | false | false
          """)
  void isCommittedOnlyIfTheCoordinatorShowsIt(
      String history,
      TransactionState state,
      int coordinatorEpoch,
      long timeoutMs,
      boolean includesPartition,
      boolean expectedCommitted) {
    OpenTransaction transaction =
        createTransaction(state, coordinatorEpoch, timeoutMs, includesPartition);

    assertThat(transaction.isHangingAndCommitted()).as(history).isEqualTo(expectedCommitted);
    assertThat(expectedCommitted && transaction.isHangingAndUncommitted()).isFalse();
  }

  @Test
  void isUnverifiedWithoutACoordinator() {
    OpenTransaction transaction = new OpenTransaction(PARTITION, PRODUCER_AT_EPOCH_5, null);

    assertThat(transaction.getStatus()).isEqualTo(Status.UNVERIFIED);
    assertThat(transaction.isHangingAndUncommitted()).isFalse();
  }

  private static OpenTransaction createTransaction(
      TransactionState state, int coordinatorEpoch, long timeoutMs, boolean includesPartition) {
    TransactionDescription description =
        new TransactionDescription(
            1,
            state,
            7,
            coordinatorEpoch,
            timeoutMs,
            OptionalLong.empty(),
            includesPartition ? Set.of(PARTITION) : Set.of(new TopicPartition("other", 0)));
    return new OpenTransaction(
        PARTITION, PRODUCER_AT_EPOCH_5, new CoordinatorState("id", description));
  }
}
