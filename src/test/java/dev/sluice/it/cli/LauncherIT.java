package dev.sluice.it.cli;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Tests the launcher's memory settings, and the temporary files of the processes that it starts.
 */
@IntegrationTest
class LauncherIT {
  private static final long MIB = 1 << 20;

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({
    // variable, options, heap MiB, young generation MiB
    "JAVA_OPTS, -XX:MaxRAM=256m, 90, 11",
    "JAVA_OPTS, -XX:MaxRAM=512m, 180, 22",
    "JAVA_TOOL_OPTIONS, -XX:MaxRAM=512m, 180, 22",
    "JAVA_OPTS, -XX:MaxRAM=768m, 256, 32",
    "JAVA_OPTS, -XX:MaxRAM=4g, 1024, 128",
    "JAVA_OPTS, -Xmx2g, 2048, 384",
    "JAVA_OPTS, -Xmx128m, 128, 16",
    "JDK_JAVA_OPTIONS, -Xmx512m, 512, 128",
    "JAVA_TOOL_OPTIONS, -XX:MaxRAM=512m -XX:MaxRAMPercentage=45, 230, 29"
  })
  void sizesHeapAndYoungGeneration(
      String variable, String options, long expectedHeapMib, long expectedYoungMib) {
    String flags = options + " -XX:+PrintFlagsFinal";
    Map<String, String> environment =
        variable.equals("JAVA_OPTS")
            ? Map.of(variable, flags)
            : Map.of(variable, flags, "JAVA_OPTS", "");
    try (ChildProcess child = ChildProcess.launchSluice(directory, environment, "--version")) {
      assertThat(child.awaitExit()).as(child::getOutput).isZero();
      // The JVM aligns both sizes.
      assertThat(findNumber(child.getOutput(), " MaxHeapSize += (\\d+)") / MIB)
          .isBetween(expectedHeapMib - 2, expectedHeapMib + 2);
      assertThat(findNumber(child.getOutput(), " MaxNewSize += (\\d+)") / MIB)
          .isBetween(expectedYoungMib - 2, expectedYoungMib + 2);
    }
  }

  @ParameterizedTest
  @CsvSource({"check, 1", "tenants, 1", "run, 4", "simulate, 4"})
  void disablesC2OnlyForShortCommands(String command, int expectedLevel) {
    Map<String, String> environment = Map.of("JAVA_OPTS", "-XX:+PrintFlagsFinal");
    try (ChildProcess child =
        ChildProcess.launchSluice(directory, environment, command + " --help")) {
      assertThat(child.awaitExit()).as(child::getOutput).isZero();
      assertThat(findNumber(child.getOutput(), " TieredStopAtLevel += (\\d+)"))
          .isEqualTo(expectedLevel);
      assertThat(child.getOutput()).containsPattern(" UseCompactObjectHeaders += true");
    }
  }

  @Test
  @Tag("slow")
  @EnabledOnOs(OS.LINUX)
  void storesAndDrainsBacklogWithin512Mib() throws IOException {
    int eventCount = 200_000;
    try (TestDeployment deployment =
        new TestDeployment(
            directory, "small-memory", 12, TestDeployment.formatDefaultPolicy("1/d, burst: 1"))) {
      ChildProcess instance =
          deployment
              .startInstance("a", "127.0.0.1:0", Map.of("JAVA_OPTS", "-XX:MaxRAM=512m"))
              .awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      sendEvents("small-memory", "none", eventCount, 2000);
      waitForBacklog(instance, eventCount - 2000);
      assertThat(http.sendRequest("/metrics", null).statusCode()).isEqualTo(200);
      http.postJson("/api/policies/apply", Map.of("yaml", "[{name: default, limits: unlimited}]"));
      waitForBacklog(instance, 0);

      assertThat(getBroker().sumEndOffsets("small-memory-allowed"))
          .isGreaterThanOrEqualTo(eventCount);
      String status = Files.readString(Path.of("/proc/" + instance.process.pid() + "/status"));
      assertThat(findNumber(status, "VmHWM:\\s+(\\d+) kB") * 1024).isLessThan(512 * MIB);
    }
  }

  @Test
  @Tag("slow")
  void leavesNoNativeLibraryAfterSigkill() throws IOException {
    Path temporaryDirectory = Files.createDirectory(directory.resolve("tmp"));
    try (TestDeployment deployment =
        new TestDeployment(
            directory, "killed", 1, TestDeployment.formatDefaultPolicy("1/d, burst: 1"))) {
      for (int round = 1; round <= 2; round++) {
        Stream.of("lz4", "snappy", "zstd").forEach(codec -> sendEvents("killed", codec, 10, 1));
        try (ChildProcess instance =
            deployment
                .startInstance("a", "127.0.0.1:0", createEnvironment(temporaryDirectory))
                .awaitReady()) {
          waitForBacklog(instance, 30 * round - 1);
        }
        assertThat(temporaryDirectory).isEmptyDirectory();
      }
    }
  }

  @Test
  @Tag("slow")
  void deletesDataOfKilledEmbeddedBroker() throws IOException {
    Path temporaryDirectory = Files.createDirectory(directory.resolve("tmp"));
    String arguments = "run --embedded-kafka --bootstrap-server 127.0.0.1:0 --input a --rate 1/s";
    for (int round = 0; round < 2; round++) {
      try (ChildProcess instance =
          ChildProcess.launchSluice(directory, createEnvironment(temporaryDirectory), arguments)) {
        Waits.waitUntil(
            "the broker's process",
            () ->
                instance.getOutput().contains("Starting an embedded Kafka")
                    && instance.process.children().findAny().isPresent());
        // Suspend the instance first, so that neither process can clean up after the other.
        instance.sendSignal("STOP");
        instance.process.children().forEach(ProcessHandle::destroyForcibly);
      }
      assertThat(temporaryDirectory.toFile().list())
          .singleElement()
          .asString()
          .startsWith("sluice-kafka-");
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void reportsNoexecTemporaryDirectory() throws IOException {
    Path temporaryDirectory = Files.createDirectory(directory.resolve("tmp"));
    // The mount exists only in the child's own mount namespace.
    String script =
        "unshare -rm sh -c 'mount -t tmpfs -o noexec none tmp && echo mounted && exec \"$@\"' sh \"$@\"";
    List<String> command =
        List.of(
            "sh",
            "-c",
            script,
            "sh",
            ChildProcess.LAUNCHER.toString(),
            "run",
            "--input=a",
            "--rate=1/s",
            "--bootstrap-server=" + getBroker().bootstrapServers);
    try (ChildProcess child =
        new ChildProcess(directory, createEnvironment(temporaryDirectory), command)) {
      int exitCode = child.awaitExit();
      assumeTrue(
          child.getOutput().startsWith("mounted"), "this user cannot create a mount namespace");
      assertThat(exitCode).isEqualTo(2);
      assertThat(child.getOutput())
          .contains(temporaryDirectory + ": it is mounted noexec. Set ROCKSDB_SHAREDLIB_DIR")
          .doesNotContain("Exception");
    }
  }

  @Test
  void reportsMissingLibraryDirectory() {
    Map<String, String> environment = Map.of("ROCKSDB_SHAREDLIB_DIR", "absent");
    try (ChildProcess child =
        ChildProcess.launchSluice(
            directory,
            environment,
            "run --input a --rate 1/s --bootstrap-server " + getBroker().bootstrapServers)) {
      assertThat(child.awaitExit()).isEqualTo(2);
      assertThat(child.getOutput()).contains("absent: it is missing, full or not writable");
    }
  }

  private static Map<String, String> createEnvironment(Path temporaryDirectory) {
    return Map.of("JAVA_OPTS", "-Xmx512m -Djava.io.tmpdir=" + temporaryDirectory);
  }

  private static void sendEvents(String topic, String codec, int eventCount, int tenantCount) {
    Random random = new Random(1);
    try (KafkaProducer<byte[], byte[]> producer =
        getBroker()
            .createProducer(
                Map.of(
                    ProducerConfig.COMPRESSION_TYPE_CONFIG,
                    codec,
                    ProducerConfig.BATCH_SIZE_CONFIG,
                    256 << 10))) {
      for (int i = 0; i < eventCount; i++) {
        byte[] value = new byte[1000];
        random.nextBytes(value);
        var _ =
            producer.send(
                new ProducerRecord<>(topic, TrafficDriver.toBytes("t" + i % tenantCount), value));
      }
    }
  }

  private static void waitForBacklog(ChildProcess instance, int expectedEventCount) {
    HttpTestClient http = HttpTestClient.of(instance);
    Waits.waitUntil(
        "a backlog of " + expectedEventCount,
        Duration.ofMinutes(5),
        () -> {
          Waits.sleepMs(500);
          assertThat(instance.process.isAlive()).as(instance::getOutput).isTrue();
          JsonNode overview = http.getJson("/api/overview");
          return overview.requiredAt("/coverage/complete").asBoolean()
              && overview.requiredAt("/totals/waitingEvents").asInt() == expectedEventCount;
        });
  }

  private static long findNumber(String text, String regex) {
    Matcher matcher = Pattern.compile(regex).matcher(text);
    assertThat(matcher.find()).as(regex).isTrue();
    return Long.parseLong(matcher.group(1));
  }
}
