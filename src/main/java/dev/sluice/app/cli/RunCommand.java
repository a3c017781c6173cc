package dev.sluice.app.cli;

import dev.sluice.app.config.BearerToken;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.controlplane.ConfigFileWatcher;
import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.app.http.ServerBootstrap;
import dev.sluice.app.tempfiles.NativeLibraries;
import dev.sluice.internal.text.EnumNames;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    description = {
      "Rate-limit a topic. Flags override KAFKA_* and SLUICE_* variables, which override the file.",
      "For one limit, flags are enough: sluice run --input orders --rate 100/s"
    })
final class RunCommand implements Runnable {
  private static final Pattern LOOPBACK_ADDRESS =
      Pattern.compile("(?:localhost|127\\.0\\.0\\.1):(\\d+)");
  private static final int DEFAULT_KAFKA_PORT = 9092;

  /**
   * The levels of {@code --kafka-log}. DEBUG is omitted because Kafka can log credentials at that
   * level.
   */
  private enum KafkaLogLevel {
    OFF,
    ERROR,
    WARN,
    INFO
  }

  @Mixin private ConfigOptions configOptions = new ConfigOptions();

  @Option(
      names = "--embedded-kafka",
      description =
          "Start a temporary Kafka broker, at 127.0.0.1:9092 or a loopback --bootstrap-server.")
  private boolean embeddedKafka;

  @Option(
      names = "--kafka-log",
      paramLabel = "LEVEL",
      description =
          "The log level of Kafka's clients and Streams: off (the default), error, warn or info.")
  private KafkaLogLevel kafkaLogLevel = KafkaLogLevel.OFF;

  @Override
  public void run() {
    Logging.configureLevels("info", EnumNames.toKebabCase(kafkaLogLevel));
    CompletableFuture<Void> stop = Main.installStopHandler();
    Logger log = LoggerFactory.getLogger(RunCommand.class);
    ConfigurationLoader loader = configOptions.createLoader();
    Path file = configOptions.getFile();
    Configuration config = loader.load(file);
    Optional<BearerToken> token = BearerToken.from(System.getenv());
    ConfigFileWatcher.ConfigSource source =
        file == null ? null : new ConfigFileWatcher.ConfigSource(file, () -> loader.load(file));
    config.warnings().forEach(log::warn);
    loadNativeLibrariesAndJmx();
    if (embeddedKafka) {
      Matcher loopback = LOOPBACK_ADDRESS.matcher(config.kafka().bootstrapServers());
      int port = loopback.matches() ? Integer.parseInt(loopback.group(1)) : DEFAULT_KAFKA_PORT;
      log.info("Starting an embedded Kafka broker");
      try (EmbeddedKafka kafka = EmbeddedKafka.start(port, Map.of())) {
        Configuration embeddedConfig = kafka.createInputTopicsAndConfig(config);
        log.info(
            "Kafka is at {}. Its data is deleted when Sluice stops", kafka.getBootstrapServers());
        runUntilStopped(new ServerBootstrap(embeddedConfig, source, token), stop);
      }
    } else {
      runUntilStopped(new ServerBootstrap(config, source, token), stop);
    }
    log.info("Stopped");
  }

  /** Jetty and Kafka's clients need the MBean server, which is as slow to create as RocksDB. */
  private static void loadNativeLibrariesAndJmx() {
    Thread.ofPlatform().daemon().name("jmx-init").start(ManagementFactory::getPlatformMBeanServer);
    NativeLibraries.loadRocksDb();
    NativeLibraries.loadCodecs();
  }

  private static void runUntilStopped(ServerBootstrap app, CompletableFuture<Void> stop) {
    try (app) {
      app.run(stop);
    }
  }
}
