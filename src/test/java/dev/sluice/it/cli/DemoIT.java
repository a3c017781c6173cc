package dev.sluice.it.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Tests the commands that start an embedded broker. */
@IntegrationTest
@Isolated
@Tag("slow")
class DemoIT {
  @TempDir Path directory;

  @Test
  void demoReportsEveryTenantAndCleansUp() throws IOException {
    try (ChildProcess demo =
        ChildProcess.launchSluice(directory, Map.of(), "demo --duration 17s")) {
      assertThat(demo.awaitOutput("After").getOutput())
          .contains("The console is at http://127.0.0.1:");
      List<ProcessHandle> brokers = demo.process.descendants().toList();

      assertThat(demo.awaitExit()).isZero();
      assertThat(brokers).hasSize(1).noneMatch(ProcessHandle::isAlive);
      assertThat(demo.getOutput())
          .containsPattern("consumer is slow: capacity 250/s, receiving [12]\\d\\d/s");
      String summary = demo.getOutput().substring(demo.getOutput().indexOf("Summary"));
      assertThat(summary)
          .containsPattern("quiet-3 .*/s +(\\d{3}) +\\1 +0 +0 ")
          .containsPattern("flood .*/s +\\d{5} +\\d{4} +\\d{5} +\\d{5} ")
          .contains("0 dead-lettered. Repeated, skipped or out of order: 0.");
    }
    try (Stream<Path> remainingFiles = Files.list(directory)) {
      assertThat(remainingFiles).singleElement().asString().endsWith(".log");
    }
  }

  @Test
  void embeddedKafkaAcceptsExternalProducerAndExitsWithSluice() throws IOException {
    String address = KafkaTestClient.findFreeAddress();
    String command =
        "run --embedded-kafka --http off --input mine --rate 100/s --bootstrap-server " + address;
    try (ChildProcess instance =
        ChildProcess.launchSluice(directory, Map.of(), command).awaitReady()) {
      try (KafkaTestClient client = new KafkaTestClient(address);
          TrafficDriver traffic = new TrafficDriver(client, "mine", Map.of(), "mine-allowed")) {
        IntStream.range(0, 250).forEach(_ -> traffic.sendEvent("a", 0));
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
      }
      ProcessHandle broker = instance.process.children().findFirst().orElseThrow();

      instance.close();
      // A zombie process is still listed, but has no command.
      Waits.waitUntil("the broker to exit", () -> broker.info().command().isEmpty());
    }
  }
}
