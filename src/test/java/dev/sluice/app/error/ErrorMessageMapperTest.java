package dev.sluice.app.error;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.kafka.AdminFacade;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsException;
import org.apache.kafka.streams.kstream.Materialized;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Provokes failures in the real clients where possible, since the mapper depends on their text. */
class ErrorMessageMapperTest {
  private static final String BOOTSTRAP_SERVERS_WITHOUT_PORT = "localhost";

  private static Configuration loadConfig(Map<String, String> kafkaSettings) {
    return new ConfigurationLoader(
            Map.of(), Map.of("input", "orders", "rate", "1/s"), kafkaSettings)
        .load(null);
  }

  @TempDir Path directory;

  private static String describeFailure(Throwable failure) {
    return ErrorMessageMapper.toFatalException(failure, loadConfig(Map.of())).getMessage();
  }

  /** Fails before Streams creates a client, so no broker is contacted. */
  private static Throwable catchStreamsFailure(Path stateDirectory) {
    StreamsBuilder builder = new StreamsBuilder();
    builder.table("orders", Materialized.as("store"));
    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "app");
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, BOOTSTRAP_SERVERS_WITHOUT_PORT);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDirectory.toString());
    return catchThrowable(() -> new KafkaStreams(builder.build(), settings).close());
  }

  @Test
  void describesStateDirectoryThatCannotBeCreated() throws IOException {
    Path regularFile = Files.createFile(directory.resolve("file"));

    assertThat(describeFailure(catchStreamsFailure(regularFile.resolve("state"))))
        .startsWith("cannot create state directory");
  }

  @Test
  void describesLockedStateDirectory() throws IOException {
    Path lockFile = Files.createDirectory(directory.resolve("app")).resolve(".lock");
    try (FileChannel channel =
            FileChannel.open(lockFile, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        FileLock _ = channel.lock()) {
      assertThat(describeFailure(catchStreamsFailure(directory)))
          .startsWith("another instance is using state directory");
    }
  }

  @Test
  void describesFullDisk() {
    Throwable failure = new StreamsException("flush", new IOException("No space left on device"));

    assertThat(describeFailure(failure)).contains("the disk of state directory", "is full");
  }

  @Test
  void describesClientThatCannotBeCreated() throws IOException {
    try (ServerSocket broker = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Configuration config =
          loadConfig(
              Map.of(
                  "bootstrap.servers",
                  "127.0.0.1:" + broker.getLocalPort(),
                  "security.protocol",
                  "SSL",
                  "ssl.truststore.location",
                  "missing.jks"));
      Throwable failure = catchThrowable(() -> new AdminFacade(config.kafka()).close());

      assertThat(describeFailure(failure))
          .startsWith("cannot set up a client")
          .contains("missing.jks");
    }
  }
}
