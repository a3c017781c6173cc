package dev.sluice.faults.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.KafkaTestClient;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;

/** Sends each tenant's events at a constant rate. One event in five goes to a random partition. */
public final class FaultLoadGenerator implements AutoCloseable {
  private static final int EVENT_BYTES = 100;
  private static final int STEPS_PER_SECOND = 20;

  private final String topic;
  private final KafkaProducer<byte[], byte[]> producer;
  private final ScheduledExecutorService scheduler = Executors.newSingleThreadScheduledExecutor();
  private final SplittableRandom random;
  private final int[][] sentCounts =
      new int[TenantProfile.TENANT_COUNT][OutputAudit.MAX_PARTITIONS];
  private final AtomicReference<Exception> failure = new AtomicReference<>();

  private int partitionCount = TenantProfile.PARTITION_COUNT;
  private int floodRate;
  private int quietRate;

  @SuppressWarnings("FutureReturnValueIgnored") // sendEvents stores any failure.
  FaultLoadGenerator(KafkaTestClient kafka, String topic, long seed) {
    this.topic = topic;
    random = new SplittableRandom(seed);
    Map<String, Object> settings =
        Map.of(
            ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, 600_000,
            ProducerConfig.MAX_BLOCK_MS_CONFIG, 600_000,
            ProducerConfig.BATCH_SIZE_CONFIG, 128 * 1024,
            ProducerConfig.LINGER_MS_CONFIG, 20);
    producer = kafka.createProducer(settings);
    scheduler.scheduleAtFixedRate(
        this::sendStep, 0, 1000 / STEPS_PER_SECOND, TimeUnit.MILLISECONDS);
  }

  /** Sets the send rates. Each must be a multiple of {@link #STEPS_PER_SECOND}. */
  public synchronized void setRates(
      int eventsPerSecondPerFlood, int eventsPerSecondPerQuietTenant) {
    floodRate = eventsPerSecondPerFlood;
    quietRate = eventsPerSecondPerQuietTenant;
  }

  public synchronized void setPartitionCount(int inputPartitions) {
    partitionCount = inputPartitions;
  }

  private synchronized void sendStep() {
    for (int tenant = 0; tenant < TenantProfile.TENANT_COUNT; tenant++) {
      int perSecond = tenant < TenantProfile.FLOOD_COUNT ? floodRate : quietRate;
      sendEvents(tenant, perSecond / STEPS_PER_SECOND, EVENT_BYTES);
    }
  }

  /** Sends {@code eventCount} additional events for every flooding tenant, as fast as possible. */
  public void sendFloodBurst(int eventCount, int sizeBytes) {
    for (int remainingCount = eventCount; remainingCount > 0; remainingCount -= 100) {
      for (int tenant = 0; tenant < TenantProfile.FLOOD_COUNT; tenant++) {
        sendEvents(tenant, Math.min(100, remainingCount), sizeBytes);
      }
    }
    producer.flush();
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  public // The callback stores any failure.
  synchronized void sendEvents(int tenant, int eventCount, int sizeBytes) {
    try {
      for (int i = 0; i < eventCount; i++) {
        int partition =
            random.nextInt(5) == 0
                ? random.nextInt(partitionCount)
                : TenantProfile.getOwningPartition(tenant);
        LoadEvent event =
            new LoadEvent(
                tenant,
                partition,
                sentCounts[tenant][partition]++,
                System.currentTimeMillis(),
                sizeBytes);
        producer.send(event.toRecord(topic), (_, e) -> failure.compareAndSet(null, e));
      }
    } catch (KafkaException e) {
      failure.compareAndSet(null, e);
    }
  }

  /**
   * Stops sending, and returns the number of acknowledged events, indexed by tenant and partition.
   */
  synchronized int[][] stopAndGetSentCounts() {
    setRates(0, 0);
    producer.flush();
    assertThat(failure.get()).as("the load generator's send failure").isNull();
    return sentCounts;
  }

  @Override
  public void close() {
    scheduler.shutdownNow();
    producer.close(Duration.ZERO);
  }
}
