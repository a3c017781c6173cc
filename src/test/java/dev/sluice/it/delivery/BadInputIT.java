package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Tenant;
import dev.sluice.event.TopicLimits;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.TopicConfig;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks that invalid and maximum-size input records are released or dead-lettered, never lost. */
@IntegrationTest
class BadInputIT {
  private static final int MAX_MESSAGE_BYTES = TopicLimits.DEFAULT_MAX_MESSAGE_BYTES;
  private static final Map<String, Object> LARGE_REQUEST_SETTINGS =
      Map.of(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, 20 << 20);

  private final Map<Long, String> expectedOutcomes = new HashMap<>();

  @Test
  void releasesOrDeadLettersEveryInvalidEventWithReason(@TempDir Path directory) {
    getBroker()
        .createTopic(
            "bad",
            2,
            TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG,
            Long.toString(Long.MAX_VALUE));
    String flags =
        "--input bad --tenant json:/t,key --rate 20/s --cost json:/cost --default-cost 1 --wait-in-place 0";
    try (ChildProcess instance = ChildProcess.startInstance(directory, flags).awaitReady();
        TrafficDriver traffic = TrafficDriver.forInput("bad")) {
      long nowMs = System.currentTimeMillis();
      // Use both partitions, so that each case is tested with and without the rekey topic.
      for (int partition = 0; partition < 2; partition++) {
        sendExpectingOutcome(
            traffic, "no-tenant", traffic.createRecord(partition, null, null, null));
        sendExpectingOutcome(
            traffic,
            "no-tenant",
            traffic.createRecord(partition, null, new byte[0], toBytes("{\"t\":\"\"}")));
        sendExpectingOutcome(
            traffic,
            "no-tenant",
            traffic.createRecord(partition, null, new byte[Tenant.MAX_BYTES + 1], toBytes("{}")));
        sendExpectingOutcome(
            traffic,
            "no-tenant",
            traffic.createRecord(partition, null, null, toBytes("{\"x\":" + "[".repeat(100_000))));
        sendExpectingOutcome(
            traffic,
            "bad-cost",
            traffic.createRecord(partition, null, toBytes("k"), toBytes("not json")));
        sendExpectingOutcome(
            traffic,
            "bad-cost",
            traffic.createRecord(partition, null, toBytes("k"), toBytes("{\"cost\":1e400}")));
        sendExpectingOutcome(
            traffic,
            "too-large",
            traffic.createRecord(partition, null, toBytes("k"), toBytes("{\"cost\":21}")));
        sendExpectingOutcome(
            traffic,
            null,
            traffic.createRecord(partition, null, null, toBytes("{\"t\":42,\"cost\":20}")));
        sendExpectingOutcome(
            traffic, null, traffic.createRecord(partition, null, toBytes("42"), null));
        sendExpectingOutcome(
            traffic,
            null,
            traffic.createRecord(
                partition, null, new byte[] {0, (byte) 0xFF}, toBytes("{\"cost\":20}")));
        for (long timestampMs : new long[] {0, nowMs + 7_200_000, Long.MAX_VALUE}) {
          sendExpectingOutcome(
              traffic,
              null,
              traffic.createRecord(partition, timestampMs, toBytes("42"), toBytes("{}")));
        }
        sendExpectingOutcome(
            traffic,
            null,
            removeTimestamp(traffic.createRecord(partition, null, toBytes("42"), toBytes("{}"))));
        ProducerRecord<byte[], byte[]> forgedRecord =
            traffic.createRecord(partition, null, toBytes("forger"), toBytes("{}"));
        forgedRecord
            .headers()
            .add("sluice-ticket", toBytes("bad-sluice/limiter/0;1;0;0;0"))
            .add("sluice-probe", null)
            .add("none", null);
        sendExpectingOutcome(traffic, null, forgedRecord);
      }
      traffic.awaitAllEvents();

      assertOutcomes(traffic);
      assertThat(traffic.finalRecordsById.values())
          .allMatch(record ->
              record.timestamp() >= 0 && record.timestamp() <= System.currentTimeMillis());
      assertThat(
              traffic.finalRecordsById.values().stream()
                  .map(record -> TrafficDriver.getHeader(record, "sluice-source-timestamp")))
          .contains("-1", Long.toString(Long.MAX_VALUE));
      assertThat(traffic.finalRecordsById.values())
          .allMatch(record -> record.headers().lastHeader("sluice-ticket") == null);
      assertThat(instance.terminate()).isZero();
    }
  }

  @ParameterizedTest
  @Tag("slow")
  @ValueSource(booleans = {false, true})
  void releasesRecordAtMaxMessageBytes(boolean topicsHaveDefaultSizes, @TempDir Path directory) {
    String inputTopic = "size-" + topicsHaveDefaultSizes;
    getBroker().createTopic(inputTopic, 2);
    if (topicsHaveDefaultSizes) {
      Stream.of("-allowed", "-retry", "-dlt")
          .forEach(suffix -> getBroker().createTopic(inputTopic + suffix, 2));
    }
    try (ChildProcess instance =
            ChildProcess.startInstance(
                    directory,
                    "--input "
                        + inputTopic
                        + " --algorithm leaky-bucket --rate 0.5/s --wait-in-place 0")
                .awaitReady();
        TrafficDriver traffic =
            new TrafficDriver(
                inputTopic, LARGE_REQUEST_SETTINGS, inputTopic + "-allowed", inputTopic + "-dlt")) {
      // A batch of one record with a one-byte key and the id header has 78 bytes besides its value.
      byte[] largestValue = new byte[MAX_MESSAGE_BYTES - 78];
      new Random(1).nextBytes(largestValue);
      // Both tenants have the same owning partition, so one of them is rekeyed.
      for (int partition = 0; partition < 2; partition++) {
        byte[] key = toBytes(partition == 0 ? "a" : "b");
        sendExpectingOutcome(
            traffic, null, traffic.createRecord(partition, null, key, largestValue));
        // The second event is delayed. Its delay header exceeds the default max.message.bytes.
        sendExpectingOutcome(
            traffic, null, traffic.createRecord(partition, null, key, largestValue));
      }
      traffic.awaitAllEvents();

      assertOutcomes(traffic);
      assertThat(instance.terminate()).isZero();
    }
  }

  /** Overrides the getter, because only the record's constructor rejects a negative timestamp. */
  private static ProducerRecord<byte[], byte[]> removeTimestamp(
      ProducerRecord<byte[], byte[]> record) {
    return new ProducerRecord<>(record.topic(), record.partition(), record.key(), record.value()) {
      @Override
      public Long timestamp() {
        return -1L;
      }
    };
  }

  /** A null reason means that the event must be released. */
  private void sendExpectingOutcome(
      TrafficDriver traffic, String reason, ProducerRecord<byte[], byte[]> record) {
    expectedOutcomes.put(
        traffic.sendEvent("event-" + traffic.getNextId(), 1, record),
        Objects.toString(reason, "released"));
  }

  private void assertOutcomes(TrafficDriver traffic) {
    GuaranteeAssertions.assertExactlyOnce(traffic.history);
    Map<Long, String> outcomes = new HashMap<>();
    traffic.finalRecordsById.forEach((id, record) ->
        outcomes.put(
            id, Objects.toString(TrafficDriver.getHeader(record, "sluice-reason"), "released")));
    assertThat(outcomes).isEqualTo(expectedOutcomes);
  }
}
