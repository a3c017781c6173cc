package dev.sluice.faults.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;

/** The instances of one deployment, by id. Each has a directory for its state and its logs. */
public final class InstanceGroup implements AutoCloseable {
  private static final Pattern READY_PATTERN = Pattern.compile("Ready, with partitions \\[(.*)]");

  /** Keeps the default JIT compilers, since scenarios run under load and measure recovery times. */
  private static final Map<String, String> ENVIRONMENT =
      Map.of("JAVA_OPTS", ChildProcess.JAVA_OPTIONS);

  private record Instance(ChildProcess child, int floodRate) {}

  /** The limit per second of each flooding tenant, for instances that start from now on. */
  public int floodRate = 1000;

  /** The {@code downstream} section as one line of YAML, for instances that start from now on. */
  public String downstreamYaml = "{}";

  /** Kafka client settings for instances that start from now on. */
  public final Map<String, String> kafkaSettings = new TreeMap<>();

  /** Arguments that precede the launcher on the command line. */
  public List<String> commandPrefix = List.of();

  private final Path directory;
  private final String inputTopic;
  private final TenantProfile tenants;
  private final OutputAudit audit;
  private final Map<Integer, Instance> runningInstances = new TreeMap<>();

  InstanceGroup(Path directory, String inputTopic, TenantProfile tenants, OutputAudit audit) {
    this.directory = directory;
    this.inputTopic = inputTopic;
    this.tenants = tenants;
    this.audit = audit;
  }

  public ChildProcess startInstance(int instanceId) throws IOException {
    assertThat(runningInstances).doesNotContainKey(instanceId);
    Path instanceDirectory = Files.createDirectories(directory.resolve("instance-" + instanceId));
    Files.writeString(
        instanceDirectory.resolve("sluice.yaml"),
        "topics: {input: %s}\ntimestamp: release\nstate-dir: state\ndownstream: %s\n%s"
            .formatted(inputTopic, downstreamYaml, tenants.formatPolicies(floodRate)));
    List<String> command = new ArrayList<>(commandPrefix);
    command.add(ChildProcess.LAUNCHER.toString());
    command.addAll(
        List.of("run", "--config", "sluice.yaml", "--http", "127.0.0.1:0", "--kafka-log", "warn"));
    kafkaSettings.forEach((name, value) -> command.addAll(List.of("-X", name + "=" + value)));
    runningInstances.put(
        instanceId,
        new Instance(new ChildProcess(instanceDirectory, ENVIRONMENT, command), floodRate));
    recordMaxFloodRate();
    return getProcess(instanceId);
  }

  public ChildProcess getProcess(int instanceId) {
    return runningInstances.get(instanceId).child();
  }

  public List<Integer> getInstanceIds() {
    return List.copyOf(runningInstances.keySet());
  }

  /** Returns the partitions in the instance's most recent "Ready" log line. */
  public List<Integer> getAssignedPartitions(int instanceId) {
    String partitionList =
        READY_PATTERN
            .matcher(getProcess(instanceId).getOutput())
            .results()
            .map(ready -> ready.group(1))
            .reduce("", (_, latest) -> latest);
    return partitionList.isEmpty()
        ? List.of()
        : Stream.of(partitionList.split(", ")).map(Integer::valueOf).toList();
  }

  public void killInstance(int instanceId) throws IOException {
    assertAllAlive();
    getProcess(instanceId).close();
    removeInstance(instanceId);
  }

  /** Sends SIGTERM, and returns the instance's log. */
  public String stopInstance(int instanceId) throws IOException {
    assertAllAlive();
    // Before its first log line, the JVM may not have installed its signal handler.
    ChildProcess child = getProcess(instanceId).awaitOutput("Health checks");
    assertThat(child.terminate()).as(child::getOutput).isZero();
    removeInstance(instanceId);
    return child.getOutput();
  }

  /**
   * Waits for the instance to exit by itself with {@code expectedExitCode}, and returns its log.
   */
  public String awaitExit(int instanceId, int expectedExitCode) throws IOException {
    ChildProcess child = getProcess(instanceId);
    assertThat(child.awaitExit()).as(child::getOutput).isEqualTo(expectedExitCode);
    removeInstance(instanceId);
    return child.getOutput();
  }

  private void removeInstance(int instanceId) throws IOException {
    runningInstances.remove(instanceId);
    recordMaxFloodRate();
    // A killed JVM may not have deleted its extracted RocksDB library.
    try (DirectoryStream<Path> libraries =
        Files.newDirectoryStream(directory.resolve("instance-" + instanceId), "librocksdb*")) {
      for (Path library : libraries) {
        Files.delete(library);
      }
    }
  }

  public void deleteState(int instanceId) throws IOException {
    Utils.delete(directory.resolve("instance-" + instanceId).resolve("state").toFile());
  }

  /**
   * Backdates the task directories by 7 days, as if the instance had run that long before a crash.
   */
  public void backdateState(int instanceId) throws IOException {
    try (Stream<Path> tasks =
        Files.list(
            directory
                .resolve("instance-" + instanceId)
                .resolve("state")
                .resolve(inputTopic + "-sluice"))) {
      for (Path task : tasks.toList()) {
        Files.setLastModifiedTime(task, FileTime.from(Instant.now().minus(Duration.ofDays(7))));
      }
    }
  }

  private void recordMaxFloodRate() {
    audit.recordFloodRate(
        runningInstances.values().stream().mapToInt(Instance::floodRate).max().orElse(0),
        System.currentTimeMillis());
  }

  /** Fails if an instance has exited unexpectedly. No supervisor restarts instances. */
  void assertAllAlive() {
    runningInstances.forEach((instanceId, instance) -> {
      if (!instance.child().process.isAlive()) {
        List<String> logLines = instance.child().getOutput().lines().toList();
        throw new AssertionError(
            "instance "
                + instanceId
                + " exited with "
                + instance.child().process.exitValue()
                + ": "
                + logLines.subList(Math.max(0, logLines.size() - 1), logLines.size()));
      }
    });
  }

  @Override
  public void close() throws IOException {
    for (int instanceId : getInstanceIds()) {
      getProcess(instanceId).close();
      removeInstance(instanceId);
      deleteState(instanceId);
    }
  }
}
