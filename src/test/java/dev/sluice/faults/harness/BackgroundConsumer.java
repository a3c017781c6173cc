package dev.sluice.faults.harness;

import dev.sluice.it.support.KafkaTestClient;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * A {@code read_committed} consumer that passes a topic's records to a handler on its own thread.
 */
final class BackgroundConsumer implements AutoCloseable {
  private final CompletableFuture<Void> readTask;
  private volatile boolean isFinishing;
  private volatile boolean isClosed;

  BackgroundConsumer(
      KafkaTestClient kafka, String topic, Consumer<ConsumerRecord<byte[], byte[]>> recordHandler) {

    readTask =
        CompletableFuture.runAsync(
            () -> readRecords(kafka, topic, recordHandler),
            task -> new Thread(task, topic).start());
  }

  private void readRecords(
      KafkaTestClient kafka, String topic, Consumer<ConsumerRecord<byte[], byte[]>> recordHandler) {
    try (KafkaConsumer<byte[], byte[]> consumer = kafka.createConsumer()) {
      // The partition count is fixed, because a recreated topic may have no metadata yet.
      consumer.assign(
          IntStream.range(0, TenantProfile.PARTITION_COUNT)
              .mapToObj(partition -> new TopicPartition(topic, partition))
              .toList());
      while (!isClosed && !(isFinishing && isAtEnd(consumer))) {
        consumer.poll(Duration.ofMillis(100)).forEach(recordHandler);
      }
    }
  }

  private static boolean isAtEnd(KafkaConsumer<?, ?> consumer) {
    return consumer.endOffsets(consumer.assignment()).entrySet().stream()
        .allMatch(endOffset -> consumer.position(endOffset.getKey()) >= endOffset.getValue());
  }

  /** Reads to the end of the topic, and stops. */
  void readToEndAndStop() {
    isFinishing = true;
    readTask.join();
  }

  /** Rethrows the exception that ended the consumer thread, if any. */
  void throwIfFailed() {
    readTask.getNow(null);
  }

  @Override
  public void close() {
    isClosed = true;
    readTask.join();
  }
}
