package dev.sluice.it.library;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.internals.DefaultKafkaClientSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Checks the throughput under a cap when commits are as slow as on a remote or loaded cluster. */
@IntegrationTest
@Isolated
@Tag("slow")
class SlowCommitsIT {
  private static final int PARTITION_COUNT = 16;
  private static final long COMMIT_DELAY_MS = 150;
  private static final int CAP_PER_SECOND = 5000;

  /** About 0.75 is measured on two cores. The margin allows for a loaded machine. */
  private static final double MIN_CAP_UTILIZATION = 0.4;

  /** A burst within the measured interval can raise the mean rate above the cap. */
  private static final double MAX_CAP_UTILIZATION = 1.25;

  /** Supplies producers that sleep for {@link #COMMIT_DELAY_MS} before each commit. */
  private static final class SlowCommitClientSupplier extends DefaultKafkaClientSupplier {
    @Override
    public Producer<byte[], byte[]> getProducer(Map<String, Object> settings) {
      return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer()) {
        @Override
        public void commitTransaction() {
          Waits.sleepMs(COMMIT_DELAY_MS);
          super.commitTransaction();
        }
      };
    }
  }

  @Test
  void capMessagesDoNotStarveEvents(@TempDir Path directory) {
    Stream.of("", "-allowed", "-retry", "-dlt")
        .forEach(suffix -> getBroker().createTopic("slow-commits" + suffix, PARTITION_COUNT));
    Limit cap = Limit.tokenBucket(CAP_PER_SECOND + "/s", CAP_PER_SECOND);
    StreamsBuilder builder = new StreamsBuilder();
    Serde<String> stringSerde = Serdes.String();
    Sluice.named("slow-commits", stringSerde, stringSerde)
        .tenant((key, _, _) -> key)
        .policies(Policies.of(Policy.named("default").limits(Limit.tokenBucket("2000/s", 2000))))
        .downstream(Downstream.cappedAt(cap))
        .partitions(PARTITION_COUNT)
        .stampWithReleaseTime()
        .throttle(builder, builder.stream("slow-commits", Consumed.with(stringSerde, stringSerde)))
        .allowedTo("slow-commits-allowed");
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "slow-commits-host");
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, getBroker().bootstrapServers);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, directory.toString());

    try (KafkaStreams streams =
            new KafkaStreams(builder.build(), settings, new SlowCommitClientSupplier());
        TrafficDriver traffic = TrafficDriver.forInput("slow-commits")) {
      streams.start();
      sendEvent(traffic);
      traffic.awaitAllEvents();
      for (int round = 0; round < 100; round++) {
        IntStream.range(0, 10).forEach(_ -> sendEvent(traffic));
        traffic.pollFor(100);
      }
      traffic.awaitAllEvents();
      int burstStartIndex = traffic.history.releases.size();
      IntStream.range(0, 40_000).forEach(_ -> sendEvent(traffic));
      traffic.awaitAllEvents();
      assertThat(traffic.history.deadLetters).isEmpty();
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      GuaranteeAssertions.assertOrder(traffic.history);
      long[] releaseTimesMs =
          traffic.history.releases.stream()
              .skip(burstStartIndex)
              .mapToLong(EventHistory.ReleasedEvent::releasedAtMs)
              .sorted()
              .toArray();

      assertThat(computeCapUtilization(releaseTimesMs))
          .as("the release rate as a fraction of the cap")
          .isBetween(MIN_CAP_UTILIZATION, MAX_CAP_UTILIZATION);
    }
  }

  /**
   * Omits the first quarter of the releases, which includes the cap's burst, and the last tenth.
   */
  private static double computeCapUtilization(long[] releaseTimesMs) {
    int firstIndex = releaseTimesMs.length / 4;
    int lastIndex = releaseTimesMs.length * 9 / 10;
    double seconds = (releaseTimesMs[lastIndex] - releaseTimesMs[firstIndex]) / 1000.0;
    return (lastIndex - firstIndex) / seconds / CAP_PER_SECOND;
  }

  private static void sendEvent(TrafficDriver traffic) {
    int tenant = (int) (traffic.getNextId() % 50);
    traffic.sendEvent("tenant-" + tenant, tenant % PARTITION_COUNT);
  }
}
