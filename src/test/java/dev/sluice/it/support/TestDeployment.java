package dev.sluice.it.support;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * A deployment on the test class's broker: its input topic, configuration file and processes.
 * Closing it kills the processes.
 */
public final class TestDeployment implements AutoCloseable {
  public final Path configFile;
  private final Path directory;
  private final String inputTopic;
  private final List<ChildProcess> processes = new ArrayList<>();

  public TestDeployment(Path directory, String inputTopic, String settings) throws IOException {
    this(directory, inputTopic, 4, settings);
  }

  public TestDeployment(Path directory, String inputTopic, int partitionCount, String settings)
      throws IOException {
    this.directory = directory;
    this.inputTopic = inputTopic;
    configFile = directory.resolve("sluice.yaml");
    getBroker().createTopic(inputTopic, partitionCount);
    writeConfig(settings);
  }

  public static String formatDefaultPolicy(String rate) {
    return "policies: [{name: default, limits: [{rate: " + rate + "}]}]\n";
  }

  /** Replaces the configuration file by swapping a symlink, as Kubernetes does for a ConfigMap. */
  public void writeConfig(String settings) throws IOException {
    Path newFile =
        Files.writeString(
            Files.createTempFile(directory, "data", ".yaml"),
            "kafka: {bootstrap.servers: \"%s\"}\ntopics: {input: %s}\ntimestamp: release\n%s"
                .formatted(getBroker().bootstrapServers, inputTopic, settings));
    Files.move(
        Files.createSymbolicLink(directory.resolve("link"), newFile),
        configFile,
        StandardCopyOption.ATOMIC_MOVE);
  }

  public ChildProcess startInstance(String name) {
    return startInstance(name, "127.0.0.1:0", Map.of());
  }

  public ChildProcess startInstance(
      String name, String httpAddress, Map<String, String> environment) {
    return registerProcess(
        ChildProcess.launchSluice(
            directory.resolve(name),
            environment,
            "run --config " + configFile + " --http " + httpAddress));
  }

  /** Starts two instances, and waits until both are ready and have partitions assigned. */
  public List<ChildProcess> startTwoInstances(
      String httpAddress,
      Map<String, String> environment,
      UnaryOperator<HttpTestClient> addCredentials) {
    List<ChildProcess> instances =
        List.of(
            startInstance("a", httpAddress, environment),
            startInstance("b", httpAddress, environment));
    HttpTestClient firstClient =
        addCredentials.apply(HttpTestClient.of(instances.getFirst().awaitReady()));
    Waits.waitUntil(
        "both instances to have partitions",
        () -> {
          JsonNode overview = firstClient.getJson("/api/overview");
          return overview.requiredAt("/coverage/complete").asBoolean()
              && overview
                      .required("instances")
                      .valueStream()
                      .filter(instance ->
                          instance.required("ready").asBoolean()
                              && !instance.required("partitions").isEmpty())
                      .count()
                  == 2;
        });
    return instances;
  }

  public ChildProcess launchCommand(String arguments, Map<String, String> environment) {
    return registerProcess(ChildProcess.launchSluice(directory, environment, arguments));
  }

  public ChildProcess registerProcess(ChildProcess child) {
    processes.add(child);
    return child;
  }

  /** Runs a CLI command, asserts its exit code, and returns its output. */
  public String runCommand(int expectedExitCode, String arguments) {
    ChildProcess command = launchCommand(arguments, Map.of());
    assertThat(command.awaitExit()).as(command::getOutput).isEqualTo(expectedExitCode);
    return command.getOutput();
  }

  @Override
  public void close() {
    processes.forEach(ChildProcess::close);
  }
}
