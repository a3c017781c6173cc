package dev.sluice.it.cli;

import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests how the launcher creates the AOT cache, and when it uses it. */
@IntegrationTest
@Tag("slow")
class AotCacheIT {
  private static final String VERSION_OUTPUT = "sluice \\S+\n";

  @TempDir static Path directory;
  private static Path installDirectory;
  private static Path jar;
  private static Path cache;

  @BeforeAll
  static void installAndCreateCache() throws IOException {
    installDirectory = Files.createDirectory(directory.resolve("my programs"));
    Files.copy(ChildProcess.LAUNCHER, installDirectory.resolve("sluice"), COPY_ATTRIBUTES);
    Files.createSymbolicLink(installDirectory.resolve("lib"), Path.of("target/lib").toRealPath());
    jar = Files.copy(Path.of("target/sluice.jar"), installDirectory.resolve("sluice.jar"));
    Files.createFile(installDirectory.resolve("sluice-1.aot"));

    // The training run would fail on either variable.
    String output =
        runLauncher(0, Map.of("SLUICE_RATE", "invalid", "KAFKA_ACKS", "invalid"), "aot-cache");

    cache = Path.of(output.strip().replace("The AOT cache is ", ""));
    for (Path file : List.of(jar, cache)) {
      Files.copy(file, directory.resolve(file.getFileName()), COPY_ATTRIBUTES);
    }
  }

  /** JUnit would warn about a link to a directory outside {@link #directory}. */
  @AfterAll
  static void deleteLibraryLink() throws IOException {
    Files.delete(installDirectory.resolve("lib"));
  }

  @BeforeEach
  void restoreJarAndCache() throws IOException {
    for (Path file : List.of(jar, cache)) {
      Files.copy(directory.resolve(file.getFileName()), file, COPY_ATTRIBUTES, REPLACE_EXISTING);
    }
  }

  @Test
  void deletesEarlierCacheAndTemporaryFiles() {
    assertThat(installDirectory.toFile().list())
        .containsExactlyInAnyOrder("sluice", "lib", "sluice.jar", cache.getFileName().toString());
  }

  @Test
  void keepsCurrentCache() throws IOException {
    FileTime creationTime = Files.getLastModifiedTime(cache);
    runLauncher(0, Map.of(), "aot-cache");
    assertThat(Files.getLastModifiedTime(cache)).isEqualTo(creationTime);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "-XX:MaxRAM=256m", "-Xmx8g -Dname=value"})
  void loadsClassesFromCacheSilently(String options) {
    assertThat(printVersion(options + " -Xlog:class+load"))
        .contains("dev.sluice.app.cli.Main source: shared objects file");
    assertThat(printVersion(options)).matches(VERSION_OUTPUT);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-XX:+UseZGC",
        "-XX:+UseG1GC",
        "-Xmx40g",
        "-XX:-UseCompactObjectHeaders",
        "--add-modules=java.instrument"
      })
  void omitsCacheWithConflictingOption(String option) {
    assertCacheIsOmitted(option);
  }

  @Test
  void omitsCacheOfAnotherJar() throws IOException {
    FileTime originalTime = Files.getLastModifiedTime(jar);
    try (FileSystem entries = FileSystems.newFileSystem(jar)) {
      Files.writeString(entries.getPath("added.txt"), "added");
    }
    Files.setLastModifiedTime(jar, originalTime);
    assertCacheIsOmitted("");
  }

  @Test
  void omitsCacheOfAnotherJavaBuild() throws IOException {
    Path javaHome = directory.resolve("jdk");
    Path java = Files.createDirectories(javaHome.resolve("bin")).resolve("java");
    Files.writeString(
        java,
        "#!/bin/sh\n'%s/bin/java' \"$@\" | sed 's/(build /(build 1/'\n"
            .formatted(System.getProperty("java.home")));
    Files.setPosixFilePermissions(java, PosixFilePermissions.fromString("rwx------"));
    Map<String, String> environment =
        Map.of("JAVA_HOME", javaHome.toString(), "JAVA_OPTS", "-XX:+PrintCommandLineFlags");
    assertThat(runLauncher(0, environment, "run", "--version")).doesNotContain("-XX:AOTCache");
  }

  @ParameterizedTest
  @ValueSource(strings = {"rw-rw-r--", "rw-r--rw-"})
  void omitsCacheThatOthersCanWrite(String permissions) throws IOException {
    Files.setPosixFilePermissions(cache, PosixFilePermissions.fromString(permissions));
    assertCacheIsOmitted("");
  }

  @Test
  void omitsCacheOfAnotherUser() throws IOException {
    assumeTrue(System.getProperty("user.name").equals("root"), "only root can change an owner");
    Files.setAttribute(cache, "unix:uid", 10_001);
    assertCacheIsOmitted("");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1 << 20})
  void startsSilentlyWithTruncatedCache(int byteCount) throws IOException {
    Files.write(cache, Arrays.copyOf(Files.readAllBytes(cache), byteCount));
    assertThat(printVersion("")).matches(VERSION_OUTPUT);
  }

  @Test
  void reportsFailedTrainingAndLeavesNoFile() throws IOException {
    Files.writeString(jar, "not a jar");
    assertThat(runLauncher(1, Map.of(), "aot-cache")).contains("cannot create the AOT cache");
    assertThat(installDirectory.toFile().list()).hasSize(4);
  }

  private static void assertCacheIsOmitted(String options) {
    assertThat(printVersion(options + " -XX:+PrintCommandLineFlags"))
        .doesNotContain("-XX:AOTCache");
    assertThat(printVersion(options)).matches(VERSION_OUTPUT);
  }

  private static String printVersion(String javaOptions) {
    return runLauncher(0, Map.of("JAVA_OPTS", javaOptions), "run", "--version");
  }

  private static String runLauncher(
      int expectedExitCode, Map<String, String> environment, String... arguments) {
    List<String> command =
        Stream.concat(
                Stream.of(installDirectory.resolve("sluice").toString()), Stream.of(arguments))
            .toList();
    try (ChildProcess child = new ChildProcess(directory, environment, command)) {
      Waits.waitUntil(
          "the launcher to exit", Duration.ofMinutes(3), () -> !child.process.isAlive());
      assertThat(child.awaitExit()).as(child::getOutput).isEqualTo(expectedExitCode);
      return child.getOutput();
    }
  }
}
