package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TrafficDriver.getHeader;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TopicClient;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that a record with invalid headers, bytes, cost or timestamp affects no other record. */
@IntegrationTest
class UntrustedRecordsIT {
  @TempDir Path directory;

  @Test
  void survivesMalformedRecordsOnRetryRekeyAndSharesTopics() throws IOException {
    String rekeyTopic = "untrusted-sluice-limiter-rekey-repartition";
    String sharesTopic = "untrusted-sluice-limiter-shares-repartition";
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "untrusted",
            1,
            "downstream: {rate: 1000/s}\n" + TestDeployment.formatDefaultPolicy("100/s"))) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      try (TopicClient client = new TopicClient("untrusted-allowed", "untrusted-dlt")) {
        List<RecordMetadata> malformedRecords =
            List.of(
                client.sendRecord(
                    "untrusted-retry",
                    0,
                    "a",
                    "x",
                    "sluice-ticket",
                    "untrusted-sluice/limiter/0;2;1;1;1"),
                client.sendRecord(sharesTopic, 0, null, null),
                client.sendRecord(sharesTopic, 0, null, "\u007f a newer format"),
                client.sendRecord(createRecordWithoutTimestamp(sharesTopic)),
                client.sendRecord(rekeyTopic, 0, null, "no key"),
                client.sendRecord(rekeyTopic, 0, "a", "\u007f a newer format"),
                client.sendRecord(createRecordWithoutTimestamp(rekeyTopic)));
        assertThat(client.readRecords(3))
            .allMatch(deadLetter -> getHeader(deadLetter, "sluice-reason").equals("malformed"));
        for (RecordMetadata record : malformedRecords) {
          instance.awaitOutput(
              "topic %s, partition 0, offset %d:".formatted(record.topic(), record.offset()));
        }

        client.sendRecord(
            "untrusted-retry", 0, "b", "far", "retry-after", "Sun Nov  6 08:49:37 +999999999");
        assertThat(Long.parseLong(getHeader(client.readRecord(), "sluice-delayed-ms")))
            .as("the default pause")
            .isGreaterThanOrEqualTo(990);
        // If the year were parsed as 2094, the resulting pause would exceed readRecord's timeout.
        client.sendRecord(
            "untrusted-retry", 0, "c", "past", "retry-after", "Sunday, 06-Nov-94 08:49:37 GMT");
        assertThat(TopicClient.describeRecord(client.readRecord()))
            .isEqualTo("untrusted-allowed past");
        client.assertNoMoreRecords();
        assertThat(instance.terminate()).isZero();
        assertThat(instance.getOutput()).doesNotContain("Restarting Kafka Streams");
      }
    }
  }

  @Test
  @Tag("slow")
  void releasesCompliantTenantDespiteInvalidTimestampsAndHugeCost() {
    getBroker().createTopic("stamps", 1, "retention.ms", "-1");
    String flags =
        "--input stamps --algorithm leaky-bucket --rate 10/s --wait-in-place 2s --excess reject"
            + " --cost header:cost --default-cost 1";
    try (ChildProcess instance = ChildProcess.startInstance(directory, flags).awaitReady();
        TopicClient client = new TopicClient("stamps-allowed", "stamps-dlt")) {
      client.sendRecord("stamps", 0, "a", "huge", "cost", "1000000000000000");
      assertThat(getHeader(client.readRecord(), "sluice-reason")).isEqualTo("too-large");

      for (int burst = 0; burst < 10; burst++) {
        long unixSeconds = System.currentTimeMillis() / 1000;
        IntStream.range(0, 5)
            .forEach(_ ->
                client.sendRecord(
                    new ProducerRecord<>(
                        "stamps", 0, unixSeconds, toBytes("a"), toBytes("event"))));
        assertThat(client.readRecords(5))
            .extracting(ConsumerRecord::topic)
            .containsOnly("stamps-allowed");
      }
      assertThat(instance.terminate()).isZero();
    }
  }

  /** Overrides the getter, because only the record's constructor rejects a negative timestamp. */
  private static ProducerRecord<byte[], byte[]> createRecordWithoutTimestamp(String topic) {
    return new ProducerRecord<>(topic, 0, toBytes("a"), toBytes("\u0001")) {
      @Override
      public Long timestamp() {
        return -1L;
      }
    };
  }
}
