package dev.sluice.app.training;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.cli.Main;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.tempfiles.TemporaryDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;

/**
 * Runs an instance and the common commands against a temporary broker, so that the JVM records the
 * classes that they load and the profiles of their methods. The launcher starts it with an empty
 * environment.
 */
public final class TrainingRun {
  private static final Duration OUTPUT_TIMEOUT = Duration.ofMinutes(2);
  private static final int EVENT_COUNT = 40_000;
  private static final int TENANT_COUNT = 1000;

  private TrainingRun() {}

  public static void main(String[] args) {
    int exitCode = 0;
    try (TemporaryDirectory directory =
            TemporaryDirectory.create(TemporaryDirectory.getDefaultParent(), "training");
        EmbeddedKafka kafka = EmbeddedKafka.start(0, Map.of())) {
      runWorkload(kafka, directory.getPath());
    } catch (IOException | RuntimeException e) {
      System.err.println("The training run failed: " + e);
      exitCode = 1;
    }
    // The instance's threads still run. Its state is temporary, so it needs no orderly stop.
    System.exit(exitCode);
  }

  private static void runWorkload(EmbeddedKafka kafka, Path directory) throws IOException {
    String httpAddress = "127.0.0.1:" + EmbeddedKafka.findFreePort(0);
    String stateDirectory = directory.resolve("state").toString().replace("'", "''");
    String yaml =
        """
        name: training
        kafka: {bootstrap.servers: "%s"}
        topics: {input: events, output: events-allowed}
        http: %s
        state-dir: '%s'
        policies:
          - {name: default, limits: [{rate: 1000/s}]}
        """
            .formatted(kafka.getBootstrapServers(), httpAddress, stateDirectory);
    Path file = Files.writeString(directory.resolve("sluice.yaml"), yaml);
    Configuration config =
        kafka.createInputTopicsAndConfig(
            new ConfigurationLoader(Map.of(), Map.of(), Map.of()).load(file));
    Thread instance =
        Thread.ofPlatform().start(() -> Main.executeCommand("run", "--config", file.toString()));
    sendEvents(config);
    awaitOutput(config, instance);
    requireSuccess("--version");
    requireSuccess("--help");
    requireSuccess("check", file.toString());
    for (String connection : List.of("--url=" + httpAddress, "--config=" + file)) {
      requireSuccess("tenants", "list", connection);
      requireSuccess("tenants", "show", "flood", connection);
      requireSuccess("tenants", "pause", "flood", connection);
      requireSuccess("tenants", "resume", "flood", connection, "--json");
      requireSuccess("policies", "show", connection);
    }
  }

  /** Sends half of the events from one tenant, far above its limit, and half within the limit. */
  private static void sendEvents(Configuration config) {
    new TopicRecordClient(config.kafka())
        .writeAll(
            IntStream.range(0, EVENT_COUNT)
                .mapToObj(index -> index % 2 == 0 ? "flood" : "tenant-" + index % TENANT_COUNT)
                .map(
                    tenant -> new ProducerRecord<>("events", tenant.getBytes(UTF_8), new byte[100]))
                .toList());
  }

  private static void awaitOutput(Configuration config, Thread instance) {
    try (AdminFacade admin = new AdminFacade(config.kafka())) {
      Optional<Boolean> isComplete =
          AdminFacade.pollUntilPresent(
              OUTPUT_TIMEOUT,
              () ->
                  Optional.of(fetchOutputCount(admin) > EVENT_COUNT / 2)
                      .filter(hasOutput -> hasOutput || !instance.isAlive()));
      if (!isComplete.orElse(false)) {
        throw new SluiceFatalException(
            "the instance stopped, or did not release the events within %d s"
                .formatted(OUTPUT_TIMEOUT.toSeconds()));
      }
    }
  }

  private static long fetchOutputCount(AdminFacade admin) {
    return admin
        .fetchEndOffsets(
            admin.describeTopics(List.of("events-allowed")).values(), IsolationLevel.READ_COMMITTED)
        .values()
        .stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  private static void requireSuccess(String... arguments) {
    int exitCode = Main.executeCommand(arguments);
    if (exitCode != 0) {
      throw new SluiceFatalException(
          "`sluice %s` exited with %d".formatted(String.join(" ", arguments), exitCode));
    }
  }
}
