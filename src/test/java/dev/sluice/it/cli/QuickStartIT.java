package dev.sluice.it.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.TrafficDriver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the README's commands in order, with its YAML examples, on a temporary broker and free
 * ports.
 */
@IntegrationTest
@Tag("slow")
class QuickStartIT {
  private static final Pattern CODE_BLOCK_PATTERN = Pattern.compile("(?s)```(\\w+)\n(.*?)```");
  private static final Pattern COMMAND_PATTERN = Pattern.compile("(?m)^\\./sluice ([^#\n]+)");

  @TempDir Path directory;
  private final Map<String, String> environment =
      new HashMap<>(Map.of("SLUICE_HTTP", "127.0.0.1:0"));
  private final List<String> executedCommands = new ArrayList<>();
  private ChildProcess instance;

  @Test
  void runsEveryReadmeCommand() throws IOException {
    try (EmbeddedKafka kafka = EmbeddedKafka.start(0, Map.of());
        KafkaTestClient client = new KafkaTestClient(kafka.getBootstrapServers())) {
      client.createTopic("orders", 2);
      environment.put("KAFKA_BOOTSTRAP_SERVERS", kafka.getBootstrapServers());
      for (MatchResult block :
          CODE_BLOCK_PATTERN.matcher(Files.readString(Path.of("README.md"))).results().toList()) {
        if (block.group(1).equals("yaml")) {
          Files.writeString(directory.resolve("sluice.yaml"), block.group(2));
        }
        COMMAND_PATTERN
            .matcher(block.group(2))
            .results()
            .forEach(command ->
                executeCommand(
                    command.group(1).strip().replace("localhost:9092", kafka.getBootstrapServers()),
                    client));
      }
      assertThat(executedCommands).contains("demo", "run", "check", "simulate", "tenants", "drain");
      assertThat(instance.terminate()).isZero();
    }
  }

  private void executeCommand(String command, KafkaTestClient client) {
    String name = command.split(" ", 2)[0];
    executedCommands.add(name);
    switch (name) {
      case "run" -> restartInstanceAndSendEvents(command, client);
      case "demo" -> runToCompletion(command + " --duration 1s", Map.of());
      default -> runToCompletion(command, environment);
    }
  }

  private void restartInstanceAndSendEvents(String command, KafkaTestClient client) {
    if (instance != null) {
      assertThat(instance.terminate()).isZero();
    }
    instance = ChildProcess.launchSluice(directory, environment, command).awaitReady();
    environment.put("SLUICE_URL", instance.getUrl());
    try (TrafficDriver traffic = new TrafficDriver(client, "orders", Map.of(), "orders-allowed")) {
      // Skip the output of the previous `run` command.
      traffic.seekToEnd();
      for (int i = 0; i < 150; i++) {
        ProducerRecord<byte[], byte[]> order =
            traffic.createRecord(
                0, null, TrafficDriver.toBytes("acme"), TrafficDriver.toBytes("order"));
        order.headers().add("customer", order.key());
        traffic.sendEvent("acme", 1, order);
      }
      traffic.awaitAllEvents();
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
    }
  }

  private void runToCompletion(String command, Map<String, String> variables) {
    try (ChildProcess child = ChildProcess.launchSluice(directory, variables, command)) {
      assertThat(child.awaitExit()).as(() -> command + "\n" + child.getOutput()).isZero();
    }
  }

  @AfterEach
  void killInstance() {
    if (instance != null) {
      instance.close();
    }
  }
}
