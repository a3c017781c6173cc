package dev.sluice.app.runtime.client;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.app.kafka.BoundedConsumer;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Fails the stream thread in the middle of batches. Streams commits after every batch here, while
 * the task's other input has a batch in its queue, so a wrong offset loses or repeats events.
 */
@IntegrationTest
class BatchingAdapterIT {
  private static final List<String> INPUTS = List.of("batch-a", "batch-b");
  private static final int EVENT_COUNT = 4000;
  private static final int FAILURE_INTERVAL = 700;

  private final Set<String> failedIds = ConcurrentHashMap.newKeySet();
  private final AtomicInteger maxBatchSize = new AtomicInteger();

  @Test
  void deliversEachEventOnceAndInOrder(@TempDir Path stateDirectory) {
    Stream.of("a", "b", "allowed", "retry", "dlt")
        .forEach(name -> getBroker().createTopic("batch-" + name, 2));
    try (TrafficDriver traffic =
            new TrafficDriver(
                "batch-a",
                Map.of("batch.size", 1000),
                "batch-allowed",
                "batch-retry",
                "batch-dlt");
        KafkaStreams streams = createStreams(stateDirectory)) {
      for (int id = 0; id < EVENT_COUNT; id++) {
        // Each tenant uses one topic and both of its partitions, so half of the events are rekeyed.
        String tenant = "t" + id % 6;
        traffic.sendEvent(
            tenant,
            1,
            new ProducerRecord<>(
                INPUTS.get(id % 2), id / 6 % 2, TrafficDriver.toBytes(tenant), new byte[20]));
      }
      streams.setUncaughtExceptionHandler(_ -> StreamThreadExceptionResponse.REPLACE_THREAD);
      streams.start();
      traffic.awaitAllEvents();
      traffic.pollFor(1000);

      assertThat(failedIds).hasSize(EVENT_COUNT / FAILURE_INTERVAL);
      assertThat(maxBatchSize).hasValueGreaterThan(10);
      assertThat(traffic.retriedAtMsById).isNotEmpty();
      assertThat(traffic.history.deadLetters).isEmpty();
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      GuaranteeAssertions.assertOrder(traffic.history);
    }
  }

  private KafkaStreams createStreams(Path stateDirectory) {
    StreamsBuilder builder = new StreamsBuilder();
    Sluice.batched("batch")
        .binaryTenant(this::readTenantOrFailOnce)
        .policies(
            Policies.of(
                Policy.named("default")
                    .waitInPlace(WaitInPlace.NONE)
                    .limits(Limit.tokenBucket("100/s", 10))))
        .partitions(2)
        .throttle(
            builder, builder.stream(INPUTS, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())))
        .allowedTo("batch-allowed");
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "batch");
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, getBroker().bootstrapServers);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDirectory.toString());
    settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 0);
    settings.put("consumer.max.partition.fetch.bytes", 2000);
    settings.put("consumer.heartbeat.interval.ms", 200);
    return new KafkaStreams(builder.build(), settings, new BatchingClientSupplier());
  }

  /** A transient {@code KafkaException} from a tenant function fails the task. */
  private byte[] readTenantOrFailOnce(byte[] key, byte[] value, Headers headers) {
    String id = new String(headers.lastHeader("id").value(), UTF_8);
    if (Integer.parseInt(id) % FAILURE_INTERVAL == FAILURE_INTERVAL - 1 && failedIds.add(id)) {
      throw new NetworkException("injected at event " + id);
    }
    return key;
  }

  private final class BatchingClientSupplier extends TestClientSupplier {
    @Override
    public Consumer<byte[], byte[]> getConsumer(Map<String, Object> settings) {
      return new BoundedConsumer(settings) {
        @Override
        public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
          ConsumerRecords<byte[], byte[]> records = super.poll(timeout);
          records
              .partitions()
              .forEach(partition ->
                  maxBatchSize.accumulateAndGet(records.records(partition).size(), Math::max));
          return BatchingAdapter.combineRecords(records, true);
        }

        @Override
        public void close(CloseOptions options) {
          super.close(
              options.withGroupMembershipOperation(
                  CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        }
      };
    }

    @Override
    public Producer<byte[], byte[]> getProducer(Map<String, Object> settings) {
      return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer()) {
        @Override
        public Future<RecordMetadata> send(
            ProducerRecord<byte[], byte[]> record, Callback callback) {
          return BatchingAdapter.sendRecords(record, callback, super::send);
        }
      };
    }

    @Override
    public Consumer<byte[], byte[]> getRestoreConsumer(Map<String, Object> settings) {
      return new BoundedConsumer(settings);
    }
  }
}
