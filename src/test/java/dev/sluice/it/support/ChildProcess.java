package dev.sluice.it.support;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;

/**
 * A process started by a test. Its standard output and error go to a file in its working directory.
 */
public final class ChildProcess implements AutoCloseable {
  public static final Path LAUNCHER = Path.of("sluice").toAbsolutePath();

  /** Temporary files go to the working directory, since a killed JVM cannot delete them. */
  public static final String JAVA_OPTIONS = "-Xmx512m -Djava.io.tmpdir=.";

  /** Most test processes exit before the C2 compiler repays the CPU time that it uses. */
  private static final String FAST_START_OPTIONS = "-XX:TieredStopAtLevel=1";

  private static final Pattern HEALTH_URL_PATTERN =
      Pattern.compile("http://[\\d.]+:(\\d+)/health/");

  public final Process process;
  private final Path logFile;

  public ChildProcess(
      Path workingDirectory, Map<String, String> environment, List<String> command) {
    try {
      logFile = Files.createTempFile(Files.createDirectories(workingDirectory), "output", ".log");
      ProcessBuilder builder = new ProcessBuilder(command).directory(workingDirectory.toFile());
      builder.environment().keySet().removeIf(name -> name.matches("(KAFKA|SLUICE)_.*"));
      // Failsafe sets this variable for the test JVM and its embedded brokers only.
      builder.environment().remove("JDK_JAVA_OPTIONS");
      builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
      builder.environment().put("JAVA_OPTS", JAVA_OPTIONS + " " + FAST_START_OPTIONS);
      builder.environment().putAll(environment);
      process = builder.redirectErrorStream(true).redirectOutput(logFile.toFile()).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Runs the {@code sluice} launcher. {@code arguments} is split at spaces. */
  public static ChildProcess launchSluice(
      Path workingDirectory, Map<String, String> environment, String arguments) {
    return new ChildProcess(
        workingDirectory,
        environment,
        Stream.concat(Stream.of(LAUNCHER.toString()), Stream.of(arguments.split(" "))).toList());
  }

  /** Runs {@code sluice run} against the test class's broker, with HTTP on a free port. */
  public static ChildProcess startInstance(Path workingDirectory, String arguments) {
    return launchSluice(
        workingDirectory,
        Map.of("KAFKA_BOOTSTRAP_SERVERS", getBroker().bootstrapServers),
        "run --http 127.0.0.1:0 " + arguments);
  }

  /** Runs {@code mainClass} in a new JVM, with the launcher's garbage collector settings. */
  public static ChildProcess launchJava(
      Path workingDirectory, Class<?> mainClass, String... arguments) {
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .map(entry -> Path.of(entry).toAbsolutePath().toString())
            .collect(joining(File.pathSeparator));
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-Xmx512m",
            "-XX:+UseParallelGC",
            "-XX:MaxNewSize=128m",
            "-Djava.io.tmpdir=.",
            "-cp",
            classPath,
            mainClass.getName()));
    command.addAll(List.of(arguments));
    return new ChildProcess(workingDirectory, Map.of(), command);
  }

  public String getOutput() {
    try {
      return new String(Files.readAllBytes(logFile), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public ChildProcess awaitOutput(String text) {
    waitUntil(
        "the output \"" + text + "\"", () -> !process.isAlive() || getOutput().contains(text));
    assertThat(getOutput()).contains(text);
    return this;
  }

  public ChildProcess awaitReady() {
    return awaitOutput("Ready");
  }

  public int awaitExit() {
    waitUntil("the process to exit", () -> !process.isAlive());
    return process.exitValue();
  }

  /** Adds the process's output to the failure after a timeout. */
  private void waitUntil(String description, BooleanSupplier condition) {
    try {
      Waits.waitUntil(description, condition);
    } catch (ConditionTimeoutException e) {
      throw new AssertionError(
          "timed out waiting for " + description + ". Output:\n" + getOutput(), e);
    }
  }

  /** Sends SIGTERM, and returns the exit code. */
  public int terminate() {
    process.destroy();
    return awaitExit();
  }

  /** Returns the instance's base URL on loopback, with the port parsed from its log. */
  public String getUrl() {
    return "http://127.0.0.1:"
        + HEALTH_URL_PATTERN
            .matcher(awaitOutput("/health/").getOutput())
            .results()
            .findFirst()
            .orElseThrow()
            .group(1);
  }

  /** Returns the HTTP status of {@code /health/live} or {@code /health/ready}. */
  public int getHealthStatus(String checkName) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(getUrl() + "/health/" + checkName)).build();
    try (HttpClient client = HttpClient.newHttpClient()) {
      return client.sendAsync(request, HttpResponse.BodyHandlers.discarding()).join().statusCode();
    }
  }

  /** Sends a signal, such as {@code STOP}. */
  public void sendSignal(String signalName) {
    try {
      Process killCommand =
          new ProcessBuilder("sh", "-c", "kill -" + signalName + " " + process.pid()).start();
      assertThat(killCommand.onExit().join().exitValue()).isZero();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sends SIGKILL. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
