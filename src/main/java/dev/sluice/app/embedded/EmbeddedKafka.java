package dev.sluice.app.embedded;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.tempfiles.TemporaryDirectory;
import java.io.IOException;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.NewTopic;

/**
 * A single-node Kafka broker on loopback, in a child JVM. Its data directory is deleted on close.
 */
public final class EmbeddedKafka implements AutoCloseable {
  private static final String HOST = "127.0.0.1";
  private static final Duration START_TIMEOUT = Duration.ofSeconds(90);

  private final TemporaryDirectory directory;
  private final Path directoryPath;
  private final int port;
  private final Process process;

  private EmbeddedKafka(int port, Map<String, String> overrides) throws IOException {
    this.port = findFreePort(port);
    directory = TemporaryDirectory.create(TemporaryDirectory.getDefaultParent(), "kafka");
    directoryPath = directory.getPath();
    Path file = directoryPath.resolve("server.properties");
    try (Writer out = Files.newBufferedWriter(file)) {
      createBrokerSettings(overrides).store(out, null);
    }
    process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx1g",
                "-XX:+UseSerialGC",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
                "-cp",
                System.getProperty("java.class.path"),
                BrokerMain.class.getName(),
                file.toString())
            .redirectErrorStream(true)
            .redirectOutput(getLogFile().toFile())
            .start();
  }

  /**
   * Starts a broker and waits until it serves requests.
   *
   * @param port the client port, or 0 for any free port
   * @param overrides broker settings. A {@code listeners} value is appended to the PLAINTEXT and
   *     CONTROLLER listeners
   */
  public static EmbeddedKafka start(int port, Map<String, String> overrides) {
    try {
      EmbeddedKafka kafka = new EmbeddedKafka(port, overrides);
      try {
        kafka.awaitReady();
        return kafka;
      } catch (RuntimeException | IOException e) {
        kafka.close();
        throw e;
      }
    } catch (IOException e) {
      throw new SluiceFatalException(
          "cannot start Kafka" + (port == 0 ? "" : " on port " + port) + ": " + e.getMessage());
    }
  }

  /**
   * Returns {@code port} if it is free, or any free port if {@code port} is 0. Throws if it is in
   * use.
   */
  public static int findFreePort(int port) throws IOException {
    try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private Properties createBrokerSettings(Map<String, String> overrides) throws IOException {
    String controller = HOST + ":" + findFreePort(0);
    Properties settings = new Properties();
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("log.dirs", directoryPath.resolve("data").toString());
    settings.put("num.partitions", "4");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("transaction.state.log.num.partitions", "1");
    settings.put("transaction.state.log.replication.factor", "1");
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("group.initial.rebalance.delay.ms", "0");
    settings.put("log.cleaner.dedupe.buffer.size", Integer.toString(16 << 20));
    settings.putAll(overrides);
    settings.merge(
        "listeners",
        "PLAINTEXT://" + getBootstrapServers() + ",CONTROLLER://" + controller,
        (extraListeners, defaultListeners) -> defaultListeners + "," + extraListeners);
    return settings;
  }

  private void awaitReady() throws IOException {
    long deadlineNanos = System.nanoTime() + START_TIMEOUT.toNanos();
    try (Admin admin = createAdmin()) {
      while (process.isAlive() && System.nanoTime() - deadlineNanos < 0) {
        DescribeClusterOptions shortTimeout = new DescribeClusterOptions().timeoutMs(500);
        CompletableFuture<Boolean> isReady =
            admin
                .describeCluster(shortTimeout)
                .nodes()
                .toCompletionStage()
                .handle((nodes, failure) -> failure == null && !nodes.isEmpty())
                .toCompletableFuture();
        if (isReady.join()) {
          return;
        }
      }
    }
    throw new IOException(
        Files.readAllLines(getLogFile()).stream()
            .filter(line -> line.contains("Exception") || line.contains("Error"))
            .findFirst()
            .orElse(
                "the broker exited, or was not ready within " + START_TIMEOUT.toSeconds() + " s"));
  }

  private Admin createAdmin() {
    return Admin.create(
        Map.of(
            AdminClientConfig.BOOTSTRAP_SERVERS_CONFIG,
            getBootstrapServers(),
            AdminClientConfig.RECONNECT_BACKOFF_MAX_MS_CONFIG,
            100));
  }

  /**
   * Creates the input topics, and returns a copy of {@code config} that uses this broker and a
   * temporary state directory.
   */
  public Configuration createInputTopicsAndConfig(Configuration config) {
    try (Admin admin = createAdmin()) {
      List<NewTopic> inputs =
          config.topics().inputs().stream()
              .map(input -> new NewTopic(input, Optional.empty(), Optional.empty()))
              .toList();
      admin.createTopics(inputs).all().toCompletionStage().toCompletableFuture().join();
      // Topic metadata reaches the broker shortly after the controller has created the topic.
      while (!admin
          .listTopics()
          .names()
          .toCompletionStage()
          .toCompletableFuture()
          .join()
          .containsAll(config.topics().inputs())) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
      }
    }
    return config.withEmbeddedBroker(getBootstrapServers(), directoryPath.resolve("sluice-state"));
  }

  public String getBootstrapServers() {
    return HOST + ":" + port;
  }

  private Path getLogFile() {
    return directoryPath.resolve("broker.log");
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    directory.close();
  }
}
