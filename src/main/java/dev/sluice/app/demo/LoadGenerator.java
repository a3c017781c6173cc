package dev.sluice.app.demo;

import dev.sluice.app.config.Configuration;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsConfig;

/**
 * Produces the demo's events. Each value is a per-tenant sequence number, so that order can be
 * verified.
 */
// A failed send is visible in the table, which counts the records in the topics.
@SuppressWarnings("FutureReturnValueIgnored")
final class LoadGenerator implements AutoCloseable {
  /** A tenant that sends {@code batchSize} events every {@code intervalMs}. */
  record TrafficProfile(String tenant, int batchSize, long intervalMs) {}

  static final List<TrafficProfile> PROFILES =
      List.of(
          new TrafficProfile("quiet-1", 1, 200),
          new TrafficProfile("quiet-2", 1, 100),
          new TrafficProfile("quiet-3", 1, 50),
          new TrafficProfile("bursty", 400, 6000),
          new TrafficProfile("flood", 100, 50),
          new TrafficProfile("paced", 60, 4000));

  private final KafkaProducer<String, String> producer;
  private final ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();
  private final String topic;

  LoadGenerator(Configuration config) {
    topic = config.topics().inputs().getFirst();
    producer =
        new KafkaProducer<>(
            config.kafka().getClientSettings(StreamsConfig.PRODUCER_PREFIX),
            new StringSerializer(),
            new StringSerializer());
  }

  /**
   * Sends one event for a tenant that is not displayed, because a new broker's first transaction is
   * slow.
   */
  void sendWarmUpEvent() {
    producer.send(new ProducerRecord<>(topic, "first", "0"));
  }

  void start() {
    for (TrafficProfile profile : PROFILES) {
      AtomicLong nextSequence = new AtomicLong();
      Runnable sendBatch =
          () -> {
            for (int i = 0; i < profile.batchSize(); i++) {
              producer.send(
                  new ProducerRecord<>(
                      topic, profile.tenant(), Long.toString(nextSequence.getAndIncrement())));
            }
          };
      scheduler.scheduleAtFixedRate(sendBatch, 0, profile.intervalMs(), TimeUnit.MILLISECONDS);
    }
  }

  @Override
  public void close() {
    scheduler.shutdown();
    producer.close(Duration.ofSeconds(5));
  }
}
