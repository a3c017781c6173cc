package dev.sluice.app.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.deadletter.RedriveService.PartitionOffsetCursor;
import dev.sluice.app.deadletter.RedriveService.StepRequest;
import dev.sluice.app.deadletter.RedriveService.StepResult;
import dev.sluice.internal.streams.record.DeadLetterHeaders.DeadLetterRecord;
import dev.sluice.internal.streams.record.SluiceHeaders;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class RedriveStepTest {
  private static final String TOPIC = "dlt";
  private static final List<TopicPartition> PARTITIONS =
      List.of(new TopicPartition(TOPIC, 0), new TopicPartition(TOPIC, 1));
  private static final int RECORDS_PER_PARTITION = 4;

  /** A step that has sent a record stops before a chunked dead letter, here within one batch. */
  @Test
  void resumesAtTheFirstDeferredRecordOfEachPartition() {
    StepResult result = executeDryRun(null);
    assertThat(result.cursor().next()).containsExactlyInAnyOrder(1L, 0L);
    assertThat(result.sent()).isEqualTo(1);
    assertThat(result.read()).isEqualTo(1);

    long sentCount = result.sent();
    while (result.remaining() > 0) {
      result = executeDryRun(result.cursor());
      assertThat(result.read()).isPositive();
      sentCount += result.sent();
    }
    assertThat(sentCount).as("two plain and one chunked dead letter per partition").isEqualTo(6);
  }

  @Test
  void stopsAtTheEndOffsetsOfTheCursor() {
    StepResult result = executeDryRun(new PartitionOffsetCursor(List.of(0L, 0L), List.of(1L, 0L)));
    assertThat(result)
        .isEqualTo(
            new StepResult(
                1, 0, 1, 0, new PartitionOffsetCursor(List.of(1L, 0L), List.of(1L, 0L))));
  }

  /** Each partition holds a plain dead letter, the two parts of a chunked one, and a plain one. */
  private static StepResult executeDryRun(PartitionOffsetCursor cursor) {
    MockConsumer<byte[], byte[]> consumer = new MockConsumer<>("earliest");
    for (TopicPartition partition : PARTITIONS) {
      consumer.updateBeginningOffsets(Map.of(partition, 0L));
      consumer.updateEndOffsets(Map.of(partition, (long) RECORDS_PER_PARTITION));
    }
    consumer.schedulePollTask(() -> {
      for (TopicPartition partition : PARTITIONS) {
        for (int offset = 0; offset < RECORDS_PER_PARTITION; offset++) {
          consumer.addRecord(createDeadLetter(partition.partition(), offset));
        }
      }
    });
    return new RedriveStep(
            "shop",
            new StepRequest(null, null, true, cursor),
            new RedriveOffsets("id", List.of()),
            new RecordSizeLimit(1000, "uncompressed", 1000),
            firstPart -> new DeadLetterRecord(null, firstPart.value(), firstPart.headers()),
            null)
        .processDeadLetters(consumer, PARTITIONS);
  }

  private static ConsumerRecord<byte[], byte[]> createDeadLetter(int partition, int offset) {
    ConsumerRecord<byte[], byte[]> record =
        new ConsumerRecord<>(TOPIC, partition, offset, null, new byte[1]);
    record.headers().add(SluiceHeaders.REASON, "expired".getBytes(UTF_8));
    if (offset == 1 || offset == 2) {
      record.headers().add(SluiceHeaders.PART, (offset + "/2").getBytes(UTF_8));
    }
    return record;
  }
}
