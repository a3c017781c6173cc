package dev.sluice.app.runtime.client;

import dev.sluice.streams.InputBatch;
import dev.sluice.streams.OutputBatch;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.BiFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;

/**
 * Connects the stream thread's clients to a {@linkplain dev.sluice.Sluice#batched batched limiter}.
 * Kafka Streams then queues, forwards and measures one record for each batch, and still owns the
 * tasks, the stores and the transactions.
 *
 * <p>Streams commits only between records, so a batch is processed entirely or not at all. It
 * commits the offset of the next record in its queue or, if the queue is empty, the poll's {@code
 * nextOffsets}. A batch therefore has the offset of its first record.
 */
final class BatchingAdapter {
  private BatchingAdapter() {}

  /** Returns one record for each partition of {@code polled}, which carries all of its records. */
  static ConsumerRecords<byte[], byte[]> combineRecords(
      ConsumerRecords<byte[], byte[]> polled, boolean isLagging) {
    Map<TopicPartition, List<ConsumerRecord<byte[], byte[]>>> batches = new HashMap<>();
    for (TopicPartition partition : polled.partitions()) {
      List<ConsumerRecord<byte[], byte[]>> records = polled.records(partition);
      if (!records.isEmpty()) {
        ConsumerRecord<byte[], byte[]> first = records.getFirst();
        batches.put(
            partition,
            List.of(
                new ConsumerRecord<>(
                    first.topic(),
                    first.partition(),
                    first.offset(),
                    Math.max(0, first.timestamp()),
                    first.timestampType(),
                    ConsumerRecord.NULL_SIZE,
                    ConsumerRecord.NULL_SIZE,
                    null,
                    null,
                    new RecordHeaders().add(new InputBatch(records, isLagging)),
                    first.leaderEpoch())));
      }
    }
    return new ConsumerRecords<>(batches, polled.nextOffsets());
  }

  /**
   * Passes {@code record} to {@code sender} or, if it carries a batch, each entry of the batch.
   * {@code callback} receives every failure, so that the task fails, and the last entry's success.
   */
  static Future<RecordMetadata> sendRecords(
      ProducerRecord<byte[], byte[]> record,
      Callback callback,
      BiFunction<ProducerRecord<byte[], byte[]>, Callback, Future<RecordMetadata>> sender) {
    OutputBatch batch = OutputBatch.find(record.headers());
    if (batch == null) {
      return sender.apply(record, callback);
    }
    CompletableFuture<RecordMetadata> firstFailure = new CompletableFuture<>();
    Callback failureCallback =
        (metadata, failure) -> {
          if (failure != null) {
            callback.onCompletion(metadata, failure);
            firstFailure.completeExceptionally(failure);
          }
        };
    List<OutputBatch.Entry> entries = batch.takeEntries();
    for (int i = 0; i < entries.size() - 1; i++) {
      var _ = sender.apply(toProducerRecord(record, entries.get(i)), failureCallback);
      if (firstFailure.isDone()) {
        // The transaction will abort, and each further send could block for max.block.ms.
        return firstFailure;
      }
    }
    ProducerRecord<byte[], byte[]> last = toProducerRecord(record, entries.getLast());
    // Streams' callback references the batch until it is acknowledged, and each garbage collection
    // would copy the entries.
    entries.clear();
    return sender.apply(last, callback);
  }

  private static ProducerRecord<byte[], byte[]> toProducerRecord(
      ProducerRecord<byte[], byte[]> batchRecord, OutputBatch.Entry entry) {
    return new ProducerRecord<>(
        batchRecord.topic(),
        batchRecord.partition(),
        entry.timestampMs(),
        entry.key(),
        entry.value(),
        entry.headers());
  }
}
