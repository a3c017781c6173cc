package dev.sluice.app.runtime.client;

import dev.sluice.Throttled;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.kafka.BoundedConsumer;
import dev.sluice.app.kafka.transaction.TransactionRecovery;
import dev.sluice.app.offsets.OffsetResetHandler;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.streams.KafkaClientSupplier;

/**
 * Supplies Kafka Streams with a {@link StreamThreadConsumer}, a {@link StreamThreadProducer} and a
 * {@link RestoreConsumer} for each stream thread.
 */
public final class SluiceClientSupplier implements KafkaClientSupplier {
  private final Throttled<?, ?> limiter;
  private final InstanceIdAndAddress identity;
  private final ProgressTracker progressTracker;
  private final TransactionRecovery recovery;
  private final Set<String> pausedTopics;
  private final Runnable rebalanceListener;
  private final OffsetResetHandler offsetResetHandler;

  /** The current producer of each stream thread. */
  private final Map<Object, StreamThreadProducer> producersByTransactionalId =
      new ConcurrentHashMap<>();

  /**
   * Creates the supplier. The last three parameters are passed to each {@link
   * StreamThreadConsumer}.
   */
  public SluiceClientSupplier(
      Throttled<?, ?> limiter,
      InstanceIdAndAddress identity,
      ProgressTracker progressTracker,
      TransactionRecovery recovery,
      Set<String> pausedTopics,
      Runnable rebalanceListener,
      OffsetResetHandler offsetResetHandler) {
    this.offsetResetHandler = offsetResetHandler;
    this.pausedTopics = pausedTopics;
    this.rebalanceListener = rebalanceListener;
    this.limiter = limiter;
    this.identity = identity;
    this.progressTracker = progressTracker;
    this.recovery = recovery;
  }

  @Override
  public Consumer<byte[], byte[]> getConsumer(Map<String, Object> settings) {
    Map<String, Object> consumerSettings = new HashMap<>(settings);
    consumerSettings.put(
        ConsumerConfig.CLIENT_ID_CONFIG,
        settings.get(ConsumerConfig.CLIENT_ID_CONFIG)
            + identity.formatClientIdSuffix(pausedTopics.isEmpty()));
    return new StreamThreadConsumer(
        consumerSettings,
        limiter,
        progressTracker,
        pausedTopics,
        rebalanceListener,
        offsetResetHandler);
  }

  @Override
  public Consumer<byte[], byte[]> getRestoreConsumer(Map<String, Object> settings) {
    return new RestoreConsumer(settings);
  }

  @Override
  public Consumer<byte[], byte[]> getGlobalConsumer(Map<String, Object> settings) {
    return new BoundedConsumer(settings);
  }

  @Override
  public Producer<byte[], byte[]> getProducer(Map<String, Object> settings) {
    StreamThreadProducer producer = new StreamThreadProducer(settings, progressTracker, recovery);
    producersByTransactionalId.put(producer.transactionalId, producer);
    return producer;
  }

  /** Makes each stream thread replace its producer. Call it while no broker responds. */
  public void discardProducers() {
    producersByTransactionalId.values().forEach(StreamThreadProducer::discardDuringOutage);
  }

  public void abandonTransactions() {
    producersByTransactionalId.values().forEach(StreamThreadProducer::abandonTransaction);
  }

  @Override
  public Admin getAdmin(Map<String, Object> settings) {
    return Admin.create(settings);
  }
}
