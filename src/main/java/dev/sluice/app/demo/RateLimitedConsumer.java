package dev.sluice.app.demo;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A consumer group member that processes a limited number of records per second on its own thread.
 * It models a downstream service of a given capacity.
 */
public final class RateLimitedConsumer implements AutoCloseable {
  /** The maximum idle time for which the consumer saves up capacity for a later burst. */
  private static final double MAX_CREDIT_SECONDS = 0.02;

  private final CompletableFuture<Void> completion;
  private final AtomicLong consumedCount = new AtomicLong();
  private volatile double capacityPerSecond;
  private volatile boolean closed;

  /** Starts the consumer thread. {@code clientSettings} needs only {@code bootstrap.servers}. */
  public RateLimitedConsumer(
      Map<String, Object> clientSettings,
      String group,
      String topic,
      Duration commitInterval,
      double capacityPerSecond) {
    this.capacityPerSecond = capacityPerSecond;
    Map<String, Object> settings = new HashMap<>(clientSettings);
    settings.put(ConsumerConfig.GROUP_ID_CONFIG, group);
    settings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    settings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
    settings.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    settings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    completion =
        CompletableFuture.runAsync(
            () -> {
              try (KafkaConsumer<byte[], byte[]> consumer =
                  new KafkaConsumer<>(
                      settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
                consumer.subscribe(List.of(topic));
                runPollLoop(consumer, commitInterval.toNanos());
              }
            },
            task -> new Thread(task, group).start());
  }

  private void runPollLoop(KafkaConsumer<byte[], byte[]> consumer, long commitIntervalNanos) {
    Deque<ConsumerRecord<byte[], byte[]>> bufferedRecords = new ArrayDeque<>();
    Map<TopicPartition, OffsetAndMetadata> processedOffsets = new HashMap<>();
    long lastNanos = System.nanoTime();
    long lastCommitNanos = lastNanos;
    double credit = 0;
    while (!closed) {
      if (bufferedRecords.isEmpty()) {
        consumer.poll(Duration.ofMillis(10)).forEach(bufferedRecords::add);
      } else {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
      }
      long nowNanos = System.nanoTime();
      credit =
          Math.min(
              credit + capacityPerSecond * (double) (nowNanos - lastNanos) / 1e9,
              1 + capacityPerSecond * MAX_CREDIT_SECONDS);
      lastNanos = nowNanos;
      for (; credit >= 1 && !bufferedRecords.isEmpty(); credit--) {
        ConsumerRecord<byte[], byte[]> event = bufferedRecords.remove();
        processedOffsets.put(
            new TopicPartition(event.topic(), event.partition()),
            new OffsetAndMetadata(event.offset() + 1));
        consumedCount.incrementAndGet();
      }
      if (nowNanos - lastCommitNanos >= commitIntervalNanos) {
        lastCommitNanos = nowNanos;
        consumer.commitAsync(Map.copyOf(processedOffsets), null);
      }
    }
  }

  public double getCapacity() {
    return capacityPerSecond;
  }

  public void setCapacity(double perSecond) {
    capacityPerSecond = perSecond;
  }

  /** Returns the number of records processed, or throws if the consumer thread has failed. */
  public long getConsumedCount() {
    completion.getNow(null);
    return consumedCount.get();
  }

  @Override
  public void close() {
    closed = true;
    completion.join();
  }
}
