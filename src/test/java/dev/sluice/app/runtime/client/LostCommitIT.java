package dev.sluice.app.runtime.client;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.app.kafka.BoundedConsumer;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Reproduces the effect of a broker that loses a commit's markers: Streams sees a successful commit
 * and then a failed one, and Kafka has aborted both transactions.
 */
@IntegrationTest
class LostCommitIT {
  private static final int RELEASES_BEFORE_LOSS = 50;

  private final AtomicInteger releaseCount = new AtomicInteger();
  private final AtomicBoolean isLossInjected = new AtomicBoolean();

  /** The app has transactional stores and a {@link RestoreConsumer}. The library has neither. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void deliversEachEventOnceAndInOrder(boolean isApp, @TempDir Path stateDirectory) {
    String input = "lost-commit-" + isApp;
    Stream.of("", "-allowed", "-retry", "-dlt")
        .forEach(suffix -> getBroker().createTopic(input + suffix, 1));
    try (TrafficDriver traffic = TrafficDriver.forInput(input);
        KafkaStreams streams = createStreams(input, isApp, stateDirectory)) {
      IntStream.range(0, 600).forEach(_ -> traffic.sendEvent("acme", 0));
      streams.start();
      traffic.awaitAllEvents();

      assertThat(isLossInjected).isTrue();
      assertThat(traffic.history.deadLetters).isEmpty();
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      GuaranteeAssertions.assertOrder(traffic.history);
    }
  }

  private KafkaStreams createStreams(String input, boolean isApp, Path stateDirectory) {
    StreamsBuilder builder = new StreamsBuilder();
    Sluice.named(input, Serdes.ByteArray(), Serdes.ByteArray())
        .binaryTenant((key, _, _) -> key)
        .policies(Policies.of(Policy.named("default").limits(Limit.tokenBucket("100/s", 10))))
        .partitions(1)
        .throttle(
            builder, builder.stream(input, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())))
        .allowedTo(input + "-allowed");
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, input);
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, getBroker().bootstrapServers);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDirectory.toString());
    if (isApp) {
      settings.put(StreamsConfig.TRANSACTIONAL_STATE_STORES_CONFIG, true);
    }
    return new KafkaStreams(builder.build(), settings, new CommitLosingClientSupplier(isApp));
  }

  private final class CommitLosingProducer extends KafkaProducer<byte[], byte[]> {
    private boolean hasLostCommit;

    CommitLosingProducer(Map<String, Object> settings) {
      super(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    @Override
    public Future<RecordMetadata> send(ProducerRecord<byte[], byte[]> record, Callback callback) {
      if (record.topic().endsWith("-allowed")) {
        releaseCount.incrementAndGet();
      }
      return super.send(record, callback);
    }

    @Override
    public void commitTransaction() {
      if (hasLostCommit) {
        throw new ProducerFencedException("injected after the lost commit");
      }
      hasLostCommit = releaseCount.get() >= RELEASES_BEFORE_LOSS && !isLossInjected.getAndSet(true);
      if (hasLostCommit) {
        abortTransaction();
      } else {
        super.commitTransaction();
      }
    }
  }

  private final class CommitLosingClientSupplier extends TestClientSupplier {
    private final boolean isApp;

    CommitLosingClientSupplier(boolean isApp) {
      this.isApp = isApp;
    }

    @Override
    public Producer<byte[], byte[]> getProducer(Map<String, Object> settings) {
      return new CommitLosingProducer(settings);
    }

    @Override
    public Consumer<byte[], byte[]> getRestoreConsumer(Map<String, Object> settings) {
      // The app's restore consumer uses none of the supplier's arguments.
      return isApp
          ? new SluiceClientSupplier(null, null, null, null, null, null, null)
              .getRestoreConsumer(settings)
          : new BoundedConsumer(settings);
    }

    @Override
    public Consumer<byte[], byte[]> getConsumer(Map<String, Object> settings) {
      return new BoundedConsumer(settings);
    }
  }
}
