package dev.sluice.app.runtime.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.streams.InputBatch;
import dev.sluice.streams.OutputBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BatchingAdapterTest {
  private static final TopicPartition PARTITION = new TopicPartition("in", 3);

  private final List<ProducerRecord<byte[], byte[]>> sentRecords = new ArrayList<>();
  private final List<Callback> sendCallbacks = new ArrayList<>();
  private final List<Optional<Exception>> reportedResults = new ArrayList<>();

  private Exception immediateFailure;

  private void send(Headers headers) {
    var _ =
        BatchingAdapter.sendRecords(
            new ProducerRecord<byte[], byte[]>("out", 2, 0L, null, null, headers),
            (_, failure) -> reportedResults.add(Optional.ofNullable(failure)),
            (record, callback) -> {
              sentRecords.add(record);
              sendCallbacks.add(callback);
              if (immediateFailure != null) {
                callback.onCompletion(null, immediateFailure);
              }
              return new CompletableFuture<RecordMetadata>();
            });
  }

  private void sendBatchOfThree() {
    List<OutputBatch.Entry> entries = new ArrayList<>();
    LongStream.range(0, 3)
        .forEach(i -> entries.add(new OutputBatch.Entry(null, null, i, new RecordHeaders())));
    send(new RecordHeaders().add(new OutputBatch(entries)));
  }

  @Test
  void batchHasFirstOffsetAndPollKeepsNextOffsets() {
    List<ConsumerRecord<byte[], byte[]>> records =
        LongStream.of(5, 6, 9)
            .mapToObj(offset -> new ConsumerRecord<byte[], byte[]>("in", 3, offset, null, null))
            .toList();
    Map<TopicPartition, OffsetAndMetadata> nextOffsets =
        Map.of(
            PARTITION,
            new OffsetAndMetadata(11),
            new TopicPartition("markers-only", 0),
            new OffsetAndMetadata(7));

    ConsumerRecords<byte[], byte[]> combined =
        BatchingAdapter.combineRecords(
            new ConsumerRecords<>(Map.of(PARTITION, records), nextOffsets), true);

    assertThat(combined.nextOffsets()).isEqualTo(nextOffsets);
    assertThat(combined)
        .singleElement()
        .satisfies(record -> {
          assertThat(record.offset()).isEqualTo(5);
          assertThat(record.timestamp()).as("the replacement of a negative timestamp").isZero();
          assertThat(InputBatch.find(record.headers())).isEqualTo(new InputBatch(records, true));
        });
  }

  @Test
  void sendsEntriesInOrderAndReportsOneSuccess() {
    sendBatchOfThree();
    sendCallbacks.forEach(callback -> callback.onCompletion(null, null));

    assertThat(sentRecords)
        .extracting(record -> record.topic() + "-" + record.partition() + "@" + record.timestamp())
        .containsExactly("out-2@0", "out-2@1", "out-2@2");
    assertThat(reportedResults).containsExactly(Optional.empty());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void reportsFailureOfAnyEntry(int entryIndex) {
    Exception failure = new RecordTooLargeException();
    sendBatchOfThree();
    sendCallbacks.get(entryIndex).onCompletion(null, failure);

    assertThat(reportedResults).containsExactly(Optional.of(failure));
  }

  @Test
  void stopsAtFirstFailure() {
    immediateFailure = new RecordTooLargeException();
    sendBatchOfThree();

    assertThat(sentRecords).hasSize(1);
    assertThat(reportedResults).containsExactly(Optional.of(immediateFailure));
  }

  @Test
  void rejectsInputBatchThatNoLimiterHasRead() {
    InputBatch batch =
        new InputBatch(List.of(new ConsumerRecord<>("other", 0, 0, null, null)), false);

    assertThatThrownBy(() -> send(new RecordHeaders().add(batch)))
        .hasMessageContaining("an InputBatch of topic other");
    assertThat(sentRecords).isEmpty();
  }

  @Test
  void sendsRecordWithImitatedBatchHeaderUnchanged() {
    send(new RecordHeaders().add("sluice-output-batch", new byte[1]));
    assertThat(sentRecords)
        .singleElement()
        .satisfies(record -> assertThat(record.headers()).hasSize(1));
  }
}
