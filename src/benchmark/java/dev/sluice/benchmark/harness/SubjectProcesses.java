package dev.sluice.benchmark.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.benchmark.baseline.BaselineMain;
import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.baseline.JobConfig;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The JVM of one subject and its Redis server, if it has one. Reads their CPU and memory use from
 * Linux.
 */
public final class SubjectProcesses implements AutoCloseable {
  /** The name of Sluice's configuration file in the working directory. */
  public static final String CONFIG_FILE = "sluice.yaml";

  private static final String LAUNCHER_PATH = Path.of("sluice").toAbsolutePath().toString();
  private static final List<String> LAUNCHER_JVM_OPTIONS = readLauncherJvmOptions();

  private final Path logFile;
  private final List<Process> processes = new ArrayList<>();

  SubjectProcesses(SubjectSpec spec, JobConfig job, Path workingDirectory) throws IOException {
    logFile = Files.createDirectories(workingDirectory).resolve("output.log");
    if (job.implementation() == Implementation.REDIS_LIMITER) {
      startRedis(job.redisPort());
    }
    List<String> jvmOptions = new ArrayList<>(spec.jvmOptions());
    // RocksDB extracts its native library to java.io.tmpdir. Keep it in the working directory.
    jvmOptions.add("-Djava.io.tmpdir=.");
    if (job.implementation() == Implementation.SLUICE) {
      Files.writeString(workingDirectory.resolve(CONFIG_FILE), renderSluiceYaml(spec, job));
      startProcess(createLauncherCommand(jvmOptions, "run", "--config", CONFIG_FILE));
    } else {
      List<String> command = new ArrayList<>();
      command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
      command.add("-XX:+UnlockDiagnosticVMOptions");
      command.addAll(LAUNCHER_JVM_OPTIONS);
      command.addAll(jvmOptions);
      command.add("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn");
      command.addAll(
          List.of("-cp", System.getProperty("java.class.path"), BaselineMain.class.getName()));
      command.addAll(job.toArguments());
      startProcess(new ProcessBuilder(command));
    }
  }

  private static String renderSluiceYaml(SubjectSpec spec, JobConfig job) {
    Limit limit = spec.limit();
    return """
    name: %s
    kafka: {bootstrap.servers: "%s"}
    topics: {input: %s, output: %s, retry: %s, dead-letter: %s}
    tenant: "%s"
    timestamp: %s
    http: 127.0.0.1:0
    downstream: %s
    policies:
    %s
      - {name: default, limits: [{algorithm: %s, rate: %s%s}]}
    """
        .formatted(
            job.id(),
            job.bootstrapServers(),
            job.getInputTopic(),
            job.getOutputTopic(),
            job.getRetryTopic(),
            job.getDeadLetterTopic(),
            job.tenantLocation().getConfigValue(),
            spec.usesReleaseTimestamps() ? "release" : "keep",
            spec.downstreamYaml(),
            spec.extraPoliciesYaml(),
            limit.algorithm(),
            limit.rate(),
            (limit.algorithm() == Algorithm.TOKEN_BUCKET ? ", burst: " + limit.burst() : "")
                + (limit.per() == null ? "" : ", per: \"" + limit.per() + "\""));
  }

  /** Creates a launcher command that inherits no KAFKA_* or SLUICE_* environment variables. */
  private static ProcessBuilder createLauncherCommand(
      List<String> jvmOptions, String... arguments) {
    ProcessBuilder builder =
        new ProcessBuilder(Stream.concat(Stream.of(LAUNCHER_PATH), Stream.of(arguments)).toList());
    builder.environment().keySet().removeIf(name -> name.matches("(KAFKA|SLUICE)_.*"));
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("JAVA_OPTS", String.join(" ", jvmOptions));
    return builder;
  }

  /**
   * Returns the JVM options that the launcher sets for Sluice, so that every baseline gets the
   * same. Omits those for Sluice's AOT cache or CDS archive, which is valid for its class path
   * only.
   */
  private static List<String> readLauncherJvmOptions() {
    String printFlagsOption = "-XX:+PrintCommandLineFlags";
    try (BufferedReader reader =
        createLauncherCommand(List.of(printFlagsOption), "--version").start().inputReader()) {
      return reader
          .lines()
          .flatMap(line -> Stream.of(line.split(" ")))
          .filter(token -> token.startsWith("-XX:") && !token.equals(printFlagsOption))
          .filter(option -> !option.matches("-XX:[^=]*(AOT|SharedArchive|ArchiveClasses).*"))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void startRedis(int port) throws IOException {
    startProcess(
        new ProcessBuilder(
            "redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", ""));
    Waits.waitUntil(
        "Redis to start", this, () -> readLog().contains("Ready to accept connections"));
  }

  private void startProcess(ProcessBuilder builder) throws IOException {
    builder.directory(logFile.getParent().toFile()).redirectErrorStream(true);
    processes.add(
        builder.redirectOutput(ProcessBuilder.Redirect.appendTo(logFile.toFile())).start());
  }

  public long getCpuNanos() {
    return processes.stream()
        .mapToLong(process -> process.info().totalCpuDuration().orElseThrow().toNanos())
        .sum();
  }

  /** Returns the sum of the processes' peak resident set sizes. */
  public long readPeakRssMegabytes() {
    long kibibytes = 0;
    for (Process process : processes) {
      String status = readFile(Path.of("/proc/" + process.pid() + "/status"));
      kibibytes += Long.parseLong(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
    }
    return kibibytes * 1024 / 1_000_000;
  }

  boolean areAlive() {
    return processes.stream().allMatch(Process::isAlive);
  }

  /** Returns the base URL of Sluice's HTTP server. */
  public String readConsoleUrl() {
    return readLog().replaceFirst("(?s).*Console at (\\S+).*", "$1");
  }

  /**
   * Runs the launcher in the subject's working directory, and returns its output. Fails the run if
   * the exit code is not 0.
   */
  public String runCommand(List<String> arguments) {
    ProcessBuilder builder = createLauncherCommand(List.of(), arguments.toArray(String[]::new));
    try {
      Process process =
          builder.directory(logFile.getParent().toFile()).redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      int exitCode = process.onExit().join().exitValue();
      if (exitCode != 0) {
        throw new InvalidRunException(
            "sluice %s exited with code %d:%n%s"
                .formatted(String.join(" ", arguments), exitCode, output));
      }
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String readLog() {
    return readFile(logFile);
  }

  private static String readFile(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Stops the processes with SIGTERM, so that a restart can reuse their local state. */
  public void stop() {
    processes.forEach(Process::destroy);
    Waits.waitUntil(
        "the subject's processes to exit", () -> processes.stream().noneMatch(Process::isAlive));
  }

  @Override
  public void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
