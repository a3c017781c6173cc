package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the app with the heap of a 512 MB container, on inputs that are several times as large. */
@IntegrationTest
@Tag("slow")
class HeapLimitsIT {
  @TempDir Path directory;

  private ChildProcess startInstance(String stateDirectory, String arguments) {
    Map<String, String> environment =
        Map.of(
            "KAFKA_BOOTSTRAP_SERVERS",
            getBroker().bootstrapServers,
            "JAVA_OPTS",
            "-XX:MaxRAM=512m");
    return ChildProcess.launchSluice(
        directory.resolve(stateDirectory), environment, "run --http 127.0.0.1:0 " + arguments);
  }

  private static void awaitOutputAndStop(
      ChildProcess instance, String inputTopic, long eventCount) {
    Waits.waitUntil(
        eventCount + " releases",
        () ->
            !instance.process.isAlive()
                || getBroker().sumEndOffsets(inputTopic + "-allowed") >= eventCount);
    assertThat(instance.terminate()).as(instance::getOutput).isZero();
    assertThat(getBroker().sumEndOffsets(inputTopic + "-dlt")).isZero();
  }

  /** All 32 partitions lag at once. Most events are rekeyed, and most are excess. */
  @Test
  void processesLaggingPartitionsOfLargeEvents() {
    getBroker().createTopic("large-events", 32);
    byte[] value = new byte[900_000];
    new Random(1).nextBytes(value);
    try (var producer = getBroker().createProducer(Map.of())) {
      for (int i = 0; i < 640; i++) {
        var _ =
            producer.send(
                new ProducerRecord<>("large-events", i % 32, toBytes("t" + i % 7), value));
      }
    }
    try (ChildProcess instance =
        startInstance("a", "--input large-events --rate 4/s --wait-in-place 0").awaitReady()) {
      List<Boolean> isIntactByRecord = new ArrayList<>();
      try (var output = getBroker().createConsumer("large-events-allowed")) {
        Waits.waitUntil(
            "every event",
            () -> {
              output
                  .poll(Duration.ofMillis(100))
                  .forEach(record -> isIntactByRecord.add(Arrays.equals(record.value(), value)));
              return isIntactByRecord.size() >= 640 || !instance.process.isAlive();
            });
      }
      assertThat(isIntactByRecord).as(instance::getOutput).hasSize(640).containsOnly(true);
      assertThat(instance.terminate()).as(instance::getOutput).isZero();
    }
  }

  /** The backlogs would need 300 MB on the heap. The second instance has no local state. */
  @Test
  void takesOverMoreWaitingTenantsThanHeapHolds() {
    int tenantCount = 300_000;
    getBroker().createTopic("many-tenants", 2);
    try (var producer = getBroker().createProducer(Map.of())) {
      for (int i = 0; i < 2 * tenantCount; i++) {
        var _ =
            producer.send(new ProducerRecord<>("many-tenants", toBytes("t" + i / 2), new byte[8]));
      }
    }
    try (ChildProcess first =
        startInstance("a", "--input many-tenants --algorithm leaky-bucket --rate 1/d")) {
      Waits.waitUntil(
          "the input to be consumed",
          () ->
              !first.process.isAlive()
                  || getBroker().sumGroupOffsets("many-tenants-sluice", "many-tenants")
                      == 2L * tenantCount);
      assertThat(first.process.isAlive()).as(first::getOutput).isTrue();
    }
    try (ChildProcess second = startInstance("b", "--input many-tenants --rate 100/s")) {
      awaitOutputAndStop(second, "many-tenants", 2L * tenantCount);
    }
  }
}
