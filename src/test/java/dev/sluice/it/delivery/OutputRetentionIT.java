package dev.sluice.it.delivery;

import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Checks that retention does not delete old events from the output topic, on a broker that checks
 * retention every 200 ms.
 */
@IntegrationTest
@Tag("slow")
class OutputRetentionIT {
  private static final int EVENT_COUNT = 20_000;
  private static final long HISTORY_MS = Duration.ofDays(10).toMillis();

  @Test
  void retainsOldAndRedrivenEventsOnOutputTopic(@TempDir Path directory)
      throws ExecutionException, InterruptedException {
    try (EmbeddedKafka kafka =
            EmbeddedKafka.start(
                0,
                Map.of(
                    "log.retention.check.interval.ms", "200", "log.initial.task.delay.ms", "0"));
        KafkaTestClient client = new KafkaTestClient(kafka.getBootstrapServers())) {
      client.createTopic("history", 2, "retention.ms", "-1");
      client.createTopic("history-allowed", 2);
      client.createTopic("canary", 1);
      long startMs = System.currentTimeMillis() - HISTORY_MS;
      try (TrafficDriver traffic =
              new TrafficDriver(client, "history", Map.of(), "history-allowed");
          KafkaProducer<byte[], byte[]> producer = client.createProducer(Map.of())) {
        for (int i = 0; i < EVENT_COUNT; i++) {
          String tenant = i < 10 ? "bad-cost" : "t" + i % 100;
          ProducerRecord<byte[], byte[]> record =
              traffic.createRecord(
                  i % 2, startMs + HISTORY_MS / EVENT_COUNT * i, toBytes(tenant), toBytes("event"));
          if (i >= 10) {
            record.headers().add("cost", toBytes("1"));
          }
          traffic.sendEvent(tenant, 1, record);
        }
        Map<String, String> environment =
            Map.of("KAFKA_BOOTSTRAP_SERVERS", kafka.getBootstrapServers());
        String runArguments =
            "run --http 127.0.0.1:0 --input history --rate 1000/s --cost header:cost";
        try (ChildProcess instance =
                ChildProcess.launchSluice(directory, environment, runArguments).awaitReady();
            TrafficDriver observer =
                new TrafficDriver(client, "history", Map.of(), "history-dlt")) {
          observer.pollUntil("10 dead letters", () -> observer.finalRecordsById.size() == 10);
          assertThat(instance.terminate()).isZero();
        }
        try (ChildProcess instance =
                ChildProcess.launchSluice(
                        directory, environment, runArguments + " --default-cost 1")
                    .awaitReady();
            ChildProcess redrive =
                ChildProcess.launchSluice(
                    directory, Map.of(), "redrive --url " + instance.getUrl());
            TrafficDriver observer =
                new TrafficDriver(client, "history", Map.of(), "history-allowed")) {
          assertThat(redrive.awaitExit()).as(redrive::getOutput).isZero();
          observer.pollUntil("every event", () -> observer.finalRecordsById.size() == EVENT_COUNT);
        }

        // The deletion of an old record proves that a retention check has run since the releases.
        for (int round = 1; round <= 2; round++) {
          producer.send(new ProducerRecord<>("canary", 0, startMs, null, toBytes("old"))).get();
          long expectedStartOffset = round;
          Waits.waitUntil(
              "retention", () -> client.getStartOffset("canary") == expectedStartOffset);
        }
        traffic.awaitAllEvents();

        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        assertThat(traffic.finalRecordsById.get(0L).timestamp())
            .isGreaterThan(startMs + HISTORY_MS);
        assertThat(
                TrafficDriver.getHeader(
                    traffic.finalRecordsById.get(0L), "sluice-source-timestamp"))
            .isEqualTo(Long.toString(startMs));
        assertThat(traffic.finalRecordsById.get(EVENT_COUNT * 9L / 10).timestamp())
            .as("an event of a day ago keeps its timestamp")
            .isEqualTo(startMs + HISTORY_MS * 9 / 10);
      }
    }
  }
}
