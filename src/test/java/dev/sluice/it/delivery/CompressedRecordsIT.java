package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Tests events that fit the input topic's size limit only when compressed. */
@IntegrationTest
@Isolated
@Tag("slow")
class CompressedRecordsIT {
  private static final Map<String, Object> GZIP_SETTINGS =
      Map.of("compression.type", "gzip", "max.request.size", 64 << 20, "buffer.memory", 64 << 20);

  @TempDir Path directory;

  @Test
  void releasesCompressedRecordsToCreatedTopicsWithoutRestart() {
    getBroker().createTopic("gzipped", 2);
    try (ChildProcess instance = startLimiter("gzipped");
        TrafficDriver traffic = createTraffic("gzipped")) {
      sendThroughEveryPath(traffic, 2_000_000);

      assertAllReleased(traffic);
      assertThat(instance.terminate()).isZero();
      assertThat(instance.getOutput()).doesNotContain("Restarting Kafka Streams");
    }
  }

  @Test
  void compressesRecordsForExistingTopicsWithDefaultSizeLimit() {
    Stream.of("", "-allowed", "-retry", "-dlt")
        .forEach(suffix -> getBroker().createTopic("existing" + suffix, 2));
    try (ChildProcess instance = startLimiter("existing");
        TrafficDriver traffic = createTraffic("existing")) {
      sendThroughEveryPath(traffic, 2_000_000);
      sendThroughEveryPath(traffic, 30_000_000);
      // After such compressible records, the producer overfills a batch and must split it.
      Random random = new Random(1);
      traffic.sendEvent(
          "large", 1, traffic.createRecord(0, null, toBytes("large"), new byte[5_000_000]));
      for (int i = 0; i < 40; i++) {
        byte[] incompressible = new byte[200_000];
        random.nextBytes(incompressible);
        traffic.sendEvent(
            "t" + i, 1, traffic.createRecord(0, null, toBytes("t" + i), incompressible));
      }

      assertAllReleased(traffic);
      assertThat(instance.terminate()).isZero();
      assertThat(instance.getOutput()).containsOnlyOnce("compression.type=zstd");
    }
  }

  /** All of these events fit in one fetch, and decompress to 1.2 GB. */
  @Test
  void processesHighlyCompressedFetchWithinHeap() {
    getBroker().createTopic("dense", 1, "compression.type", "zstd");
    try (var producer =
        getBroker()
            .createProducer(Map.of("compression.type", "zstd", "max.request.size", 8 << 20))) {
      byte[] value = new byte[4_000_000];
      for (int i = 0; i < 300; i++) {
        var _ = producer.send(new ProducerRecord<>("dense", toBytes("a"), value));
      }
    }
    try (ChildProcess instance =
        ChildProcess.startInstance(directory, "--input dense --rate 1000/s").awaitReady()) {
      Waits.waitUntil(
          "every event to pass",
          () -> !instance.process.isAlive() || getBroker().sumEndOffsets("dense-allowed") >= 300);

      assertThat(instance.terminate()).as(instance::getOutput).isZero();
      assertThat(getBroker().sumEndOffsets("dense-dlt")).isZero();
    }
  }

  /**
   * The changelog decompresses to 600 MB, and the maximum event size is derived from the heap size.
   */
  @Test
  void restoresLargeBacklogInSmallContainerAndDeadLettersOversizedEvents() {
    getBroker().createTopic("small-heap", 1, "compression.type", "zstd");
    Map<String, String> environment =
        Map.of(
            "KAFKA_BOOTSTRAP_SERVERS",
            getBroker().bootstrapServers,
            "JAVA_OPTS",
            "-XX:MaxRAM=512m");
    String runArguments =
        "run --http 127.0.0.1:0 --input small-heap --algorithm leaky-bucket --rate ";
    try (ChildProcess firstInstance =
            ChildProcess.launchSluice(directory.resolve("a"), environment, runArguments + "1/h")
                .awaitReady();
        TrafficDriver traffic =
            new TrafficDriver("small-heap", GZIP_SETTINGS, "small-heap-allowed")) {
      for (int i = 0; i < 300; i++) {
        traffic.sendEvent("a", 1, traffic.createRecord(0, null, toBytes("a"), new byte[2_000_000]));
      }
      for (int i = 0; i < 2; i++) {
        traffic.sendEvent(
            "a", 1, traffic.createRecord(0, null, toBytes("a"), new byte[11_000_000]));
      }
      // Within one fetch, the consumer holds three arrays of this size at once.
      for (int i = 0; i < 8; i++) {
        traffic.sendEvent(
            "a", 1, traffic.createRecord(0, null, toBytes("a"), new byte[24_000_000]));
      }
      firstInstance.awaitOutput("8 dead-lettered");
      assertThat(firstInstance.terminate()).as(firstInstance::getOutput).isZero();

      try (ChildProcess secondInstance =
          ChildProcess.launchSluice(directory.resolve("b"), environment, runArguments + "20/s")
              .awaitReady()) {
        traffic.pollUntil(
            "the backlog",
            () -> {
              traffic.finalRecordsById.clear();
              return traffic.history.releases.size() >= 302 || !secondInstance.process.isAlive();
            });

        assertThat(secondInstance.terminate()).as(secondInstance::getOutput).isZero();
        assertThat(traffic.history.releases).hasSize(302);
      }
    }
  }

  private ChildProcess startLimiter(String inputTopic) {
    return ChildProcess.startInstance(
            directory,
            "--input " + inputTopic + " --algorithm leaky-bucket --rate 2/s --wait-in-place 0")
        .awaitReady();
  }

  private static TrafficDriver createTraffic(String inputTopic) {
    return new TrafficDriver(
        inputTopic,
        GZIP_SETTINGS,
        inputTopic + "-allowed",
        inputTopic + "-retry",
        inputTopic + "-dlt");
  }

  /** One of the two partitions is rekeyed, and events after the first cross the retry topic. */
  private static void sendThroughEveryPath(TrafficDriver traffic, int valueBytes) {
    for (int i = 0; i < 4; i++) {
      traffic.sendEvent(
          "a", 1, traffic.createRecord(i % 2, null, toBytes("a"), new byte[valueBytes]));
    }
  }

  private static void assertAllReleased(TrafficDriver traffic) {
    traffic.awaitAllEvents();
    assertThat(traffic.history.deadLetters).isEmpty();
    GuaranteeAssertions.assertExactlyOnce(traffic.history);
    GuaranteeAssertions.assertOrder(traffic.history);
  }
}
