package dev.sluice.app.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.error.SluiceFatalException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TopicRangeReaderTest {
  private static final TopicPartition FIRST = new TopicPartition("orders", 0);
  private static final TopicPartition SECOND = new TopicPartition("orders", 1);
  private static final Duration TIMEOUT = Duration.ofMinutes(1);

  private final MockConsumer<byte[], byte[]> consumer = new MockConsumer<>("none");
  private final List<Long> visitedOffsets = new ArrayList<>();

  @BeforeEach
  void assignPartitions() {
    consumer.assign(List.of(FIRST, SECOND));
    consumer.seek(FIRST, 0);
    consumer.seek(SECOND, 0);
  }

  private void addRecords(TopicPartition partition, long... offsets) {
    for (long offset : offsets) {
      consumer.addRecord(
          new ConsumerRecord<>(partition.topic(), partition.partition(), offset, null, null));
    }
  }

  private void recordOffset(ConsumerRecord<byte[], byte[]> record) {
    visitedOffsets.add(record.offset());
  }

  @Test
  void visitsOnlyRecordsBelowEndOffsetAndPausesCompletedPartition() {
    addRecords(FIRST, 0, 1, 2);
    TopicRangeReader reader =
        new TopicRangeReader(consumer, Map.of(FIRST, 2L, SECOND, 5L), TIMEOUT);
    assertThat(reader.getRemainingOffsetCount()).isEqualTo(7);

    reader.pollOnce(this::recordOffset);

    assertThat(visitedOffsets).containsExactly(0L, 1L);
    assertThat(reader.getRemainingOffsetCount()).isEqualTo(5);
    assertThat(consumer.paused()).containsExactly(FIRST);
  }

  @Test
  void completesWhenEmptyPollSkipsTransactionMarkers() {
    TopicRangeReader reader = new TopicRangeReader(consumer, Map.of(FIRST, 1L), TIMEOUT);
    consumer.schedulePollTask(() -> consumer.seek(FIRST, 1));

    reader.readToEnd(this::recordOffset);

    assertThat(visitedOffsets).isEmpty();
    assertThat(consumer.paused()).isEmpty();
  }

  @Test
  void visitorCanCompletePartitionEarly() {
    addRecords(FIRST, 0, 1, 2);
    TopicRangeReader reader = new TopicRangeReader(consumer, Map.of(FIRST, 9L), TIMEOUT);

    reader.readToEnd(record -> {
      recordOffset(record);
      reader.completePartition(FIRST);
    });

    assertThat(visitedOffsets).containsExactly(0L);
  }

  @Test
  void failsAfterProgressTimeout() {
    TopicRangeReader reader = new TopicRangeReader(consumer, Map.of(FIRST, 1L), Duration.ZERO);

    assertThatThrownBy(() -> reader.readToEnd(this::recordOffset))
        .isInstanceOf(SluiceFatalException.class)
        .hasMessageContaining("cannot read topic orders");
  }
}
