package dev.sluice.faults.harness;

import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.utils.Utils;

/** A Kafka cluster on loopback, with Kafka's default transaction and group timeouts. */
public final class KafkaCluster implements AutoCloseable {
  public final KafkaTestClient client;

  private final Path directory;
  private final String clusterId = Uuid.randomUuid().toString();
  private final List<String> addresses = new ArrayList<>();
  private final List<String> voters = new ArrayList<>();
  private final Map<String, String> overrides;
  private final Map<Integer, ChildProcess> processesById = new TreeMap<>();

  /** Starts the brokers. A {@code listeners} override is appended to the default listeners. */
  public KafkaCluster(Path directory, int brokerCount, Map<String, String> overrides)
      throws IOException {
    this.directory = Files.createDirectories(directory);
    this.overrides = overrides;
    for (int brokerId = 0; brokerId < brokerCount; brokerId++) {
      addresses.add(KafkaTestClient.findFreeAddress());
      voters.add(brokerId + "@" + KafkaTestClient.findFreeAddress());
    }
    for (int brokerId = 0; brokerId < brokerCount; brokerId++) {
      writeSettings(brokerId);
      startBroker(brokerId);
    }
    client = new KafkaTestClient(getBootstrapServers());
    awaitAllBrokers();
  }

  /** Starts a broker without the controller role or any replicas, and returns its id. */
  public int addBroker() throws IOException {
    int brokerId = addresses.size();
    addresses.add(KafkaTestClient.findFreeAddress());
    writeSettings(brokerId);
    startBroker(brokerId);
    awaitAllBrokers();
    return brokerId;
  }

  /** Makes {@code brokerId} the only replica of every partition of {@code topic}. */
  public void moveTopic(String topic, int brokerId) {
    Optional<NewPartitionReassignment> target =
        Optional.of(new NewPartitionReassignment(List.of(brokerId)));
    awaitResult(
        client
            .admin
            .alterPartitionReassignments(
                client.describeTopic(topic).partitions().stream()
                    .collect(
                        toMap(info -> new TopicPartition(topic, info.partition()), _ -> target)))
            .all());
    Waits.waitUntil(
        "the reassignment",
        () -> awaitResult(client.admin.listPartitionReassignments().reassignments()).isEmpty());
  }

  private void writeSettings(int brokerId) throws IOException {
    try (Writer writer = Files.newBufferedWriter(getSettingsFile(brokerId))) {
      createSettings(brokerId).store(writer, null);
    }
  }

  private Properties createSettings(int brokerId) {
    boolean isController = brokerId < voters.size();
    Properties settings = new Properties();
    settings.put("process.roles", isController ? "broker,controller" : "broker");
    settings.put("node.id", Integer.toString(brokerId));
    settings.put("controller.quorum.voters", String.join(",", voters));
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("log.dirs", directory.resolve("data-" + brokerId).toString());
    settings.put("log.cleaner.dedupe.buffer.size", Integer.toString(16 << 20));
    if (voters.size() == 1) {
      settings.put("offsets.topic.replication.factor", "1");
      settings.put("transaction.state.log.replication.factor", "1");
      settings.put("transaction.state.log.min.isr", "1");
    }
    settings.putAll(overrides);
    String defaultListeners =
        "PLAINTEXT://"
            + addresses.get(brokerId)
            + (isController ? ",CONTROLLER://" + voters.get(brokerId).split("@", 2)[1] : "");
    settings.merge(
        "listeners",
        defaultListeners,
        (extraListeners, defaults) -> defaults + "," + extraListeners);
    return settings;
  }

  private Path getSettingsFile(int brokerId) {
    return directory.resolve(brokerId + ".properties");
  }

  public String getBootstrapServers() {
    return String.join(",", addresses);
  }

  public void startBroker(int brokerId) {
    processesById.put(
        brokerId,
        ChildProcess.launchJava(
            directory, BrokerNodeMain.class, getSettingsFile(brokerId).toString(), clusterId));
  }

  public ChildProcess getBrokerProcess(int brokerId) {
    return processesById.get(brokerId);
  }

  public void awaitAllBrokers() {
    DescribeClusterOptions shortTimeout = new DescribeClusterOptions().timeoutMs(1000);
    Waits.waitUntil(
        "the brokers",
        () ->
            client
                .admin
                .describeCluster(shortTimeout)
                .nodes()
                .toCompletionStage()
                .handle((liveNodes, failure) ->
                    failure == null && liveNodes.size() == processesById.size())
                .toCompletableFuture()
                .join());
  }

  /**
   * Creates a topic with a replica on every broker. With three brokers, {@code min.insync.replicas}
   * is 2.
   */
  public void createTopic(String topic, int partitions) {
    createTopic(
        new NewTopic(topic, partitions, (short) voters.size())
            .configs(
                Map.of(TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG, voters.size() == 1 ? "1" : "2")));
  }

  /** Creates the topic, unless the broker or an instance has already created it. */
  public void createTopic(NewTopic topic) {
    try {
      client.createTopic(topic);
    } catch (CompletionException e) {
      assertThat(e).hasCauseInstanceOf(TopicExistsException.class);
      client.awaitTopic(topic.name());
    }
  }

  /** Kills the brokers and deletes their data directories. The log files remain. */
  @Override
  public void close() throws IOException {
    client.close();
    for (int brokerId : processesById.keySet()) {
      getBrokerProcess(brokerId).close();
      Utils.delete(directory.resolve("data-" + brokerId).toFile());
    }
  }
}
