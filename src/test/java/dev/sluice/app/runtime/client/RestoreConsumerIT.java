package dev.sluice.app.runtime.client;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.Waits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.InvalidOffsetException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each transaction here has one record, so the records have even offsets and the markers odd. */
@IntegrationTest
class RestoreConsumerIT {
  private final List<Long> polledOffsets = new ArrayList<>();

  @Test
  void resumesAfterCommittedRecord() {
    TopicPartition changelog = createChangelog("restore-committed", true, true, false, true);
    try (RestoreConsumer consumer = createConsumer(changelog)) {
      consumer.seek(changelog, 1);
      pollToOffset(consumer, changelog, 8);

      assertThat(polledOffsets).containsExactly(2L, 6L);
    }
  }

  /** No consumer returns a record at a marker's offset, which is also true after compaction. */
  @Test
  void resumesAfterCompactedRecord() {
    TopicPartition changelog = createChangelog("restore-compacted", true, true, true);
    try (RestoreConsumer consumer = createConsumer(changelog)) {
      consumer.seek(changelog, 2);
      pollToOffset(consumer, changelog, 6);

      assertThat(polledOffsets).containsExactly(2L, 4L);
    }
  }

  @Test
  void reportsRequestedPositionBeforeVerification() {
    TopicPartition changelog = createChangelog("restore-position", true, true);
    try (RestoreConsumer consumer = createConsumer(changelog)) {
      consumer.seek(changelog, 3);

      assertThat(consumer.position(changelog)).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void rejectsAbortedRecordAndRewindsOtherPartitions(boolean isNextCommitted) {
    TopicPartition aborted =
        createChangelog("restore-aborted-" + isNextCommitted, true, false, isNextCommitted);
    TopicPartition other = createChangelog("restore-other-" + isNextCommitted, true, true, true);
    try (RestoreConsumer consumer = createConsumer(aborted, other)) {
      consumer.seek(aborted, 3);
      consumer.seek(other, 1);

      assertThatExceptionOfType(InvalidOffsetException.class)
          .isThrownBy(() -> pollToOffset(consumer, aborted, 6))
          .satisfies(failure -> assertThat(failure.partitions()).containsExactly(aborted));
      consumer.assign(List.of(other));
      pollToOffset(consumer, other, 6);
      assertThat(polledOffsets).containsExactly(2L, 4L);

      polledOffsets.clear();
      consumer.assign(List.of(aborted));
      consumer.seekToBeginning(List.of(aborted));
      pollToOffset(consumer, aborted, 6);
      assertThat(polledOffsets).isEqualTo(isNextCommitted ? List.of(0L, 4L) : List.of(0L));
    }
  }

  private void pollToOffset(RestoreConsumer consumer, TopicPartition partition, long offset) {
    Waits.waitUntil(
        "offset " + offset,
        () -> {
          consumer
              .poll(Duration.ofMillis(100))
              .forEach(record -> polledOffsets.add(record.offset()));
          return consumer.position(partition) >= offset;
        });
  }

  private static TopicPartition createChangelog(String topic, boolean... commitFlags) {
    getBroker().createTopic(topic, 1);
    try (KafkaProducer<byte[], byte[]> producer =
        getBroker().createProducer(Map.of(ProducerConfig.TRANSACTIONAL_ID_CONFIG, topic))) {
      producer.initTransactions();
      for (boolean isCommitted : commitFlags) {
        producer.beginTransaction();
        var _ = producer.send(new ProducerRecord<>(topic, new byte[1], new byte[1]));
        producer.flush();
        if (isCommitted) {
          producer.commitTransaction();
        } else {
          producer.abortTransaction();
        }
      }
    }
    return new TopicPartition(topic, 0);
  }

  private static RestoreConsumer createConsumer(TopicPartition... partitions) {
    RestoreConsumer consumer =
        new RestoreConsumer(
            Map.of(
                ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG,
                getBroker().bootstrapServers,
                ConsumerConfig.ISOLATION_LEVEL_CONFIG,
                "read_committed"));
    consumer.assign(List.of(partitions));
    return consumer;
  }
}
