package dev.sluice.it.cli;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the distribution archive and the library jars that {@code mvn package} builds. */
@IntegrationTest
class DistributionIT {
  private static final String VERSION = requireNonNull(System.getProperty("sluice.version"));
  private static final Path TARGET_DIRECTORY = Path.of("target").toAbsolutePath();

  @TempDir static Path directory;
  private static Path installDirectory;
  private static String launcherLink;

  @BeforeAll
  static void unpackAndLink() throws IOException {
    Path parentDirectory = Files.createDirectories(directory.resolve("my programs"));
    String name = "sluice-" + VERSION;
    runCommand(
        "tar",
        "-xzf",
        TARGET_DIRECTORY.resolve(name + ".tar.gz").toString(),
        "-C",
        parentDirectory.toString());
    installDirectory = parentDirectory.resolve(name);
    // A relative symlink in a directory that is itself a symlink, as /bin is on many systems.
    Path binDirectory = Files.createDirectories(directory.resolve("usr/bin"));
    Files.createSymbolicLink(
        binDirectory.resolve("sluice"),
        binDirectory.relativize(installDirectory.resolve("sluice")));
    launcherLink =
        Files.createSymbolicLink(directory.resolve("bin"), binDirectory)
            .resolve("sluice")
            .toString();
  }

  @Test
  void printsVersion() {
    assertThat(runCommand(launcherLink, "--version")).endsWith("sluice " + VERSION + "\n");
  }

  @Test
  void runsDemo() {
    assertThat(runCommand(launcherLink, "demo", "--duration", "2s"))
        .contains("0 dead-lettered. Repeated, skipped or out of order: 0.");
  }

  @Test
  void acceptsKubernetesConfiguration() {
    assertThat(
            runCommand(
                launcherLink,
                "check",
                installDirectory.resolve("examples/kubernetes/sluice.yaml").toString()))
        .contains("is valid.");
  }

  @Test
  void bashCompletesCommandsAndFlags() {
    assertThat(getCompletions("sluice", "dem")).containsExactly("demo");
    assertThat(getCompletions("sluice", "tenants", "pu")).containsExactly("purge");
    assertThat(getCompletions("sluice", "run", "--boot")).containsExactly("--bootstrap-server");
  }

  @Test
  void containsDocsAndMonitoringFiles() {
    assertThat(
            Stream.of(
                "LICENSE",
                "NOTICE",
                "README.md",
                "topology-docs/installing.md",
                "monitoring/alerts.yml"))
        .allSatisfy(file ->
            assertThat(installDirectory.resolve(file)).hasSameBinaryContentAs(Path.of(file)));
  }

  @Test
  void bundlesClassPathLibrariesAndListsTheirLicences() throws IOException {
    List<String> jars;
    try (Stream<Path> files = Files.list(installDirectory.resolve("lib"))) {
      jars = files.map(jar -> installDirectory.relativize(jar).toString()).toList();
    }
    assertThat(jars)
        .containsExactlyInAnyOrder(
            readManifest(installDirectory.resolve("sluice.jar")).getValue("Class-Path").split(" "));
    assertThat(Files.readString(installDirectory.resolve("THIRD-PARTY.txt")).split("[\\s,]+"))
        .containsAll(jars.stream().map(jar -> jar.replaceAll("^lib/|-\\d.*", "")).toList());
  }

  @Test
  void packagesLibraryWithSourcesAndJavadocAndWithoutClassPath() throws IOException {
    Path library = TARGET_DIRECTORY.resolve("library");
    assertThat(readManifest(library.resolve("sluice.jar")))
        .doesNotContainKey(Attributes.Name.CLASS_PATH);
    assertThat(listEntries(library.resolve("sluice.jar")))
        .contains("dev/sluice/Sluice.class", "META-INF/LICENSE")
        .noneMatch(entry -> entry.startsWith("dev/sluice/app/"))
        .allMatch(entry -> entry.startsWith("dev/") || entry.startsWith("META-INF/"));
    assertThat(listEntries(library.resolve("sluice-sources.jar")))
        .contains("dev/sluice/Sluice.java");
    assertThat(listEntries(library.resolve("sluice-javadoc.jar")))
        .contains("dev/sluice/Sluice.html");
  }

  /** Calls the completion function that the script registers, as bash does on the Tab key. */
  private static List<String> getCompletions(String... words) {
    String script =
        """
        source "$0"
        compopt() { :; } # The real one works only at a prompt.
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
        [[ $(complete -p sluice) =~ -F\\ ([^ ]+) ]] && "${BASH_REMATCH[1]}"
        printf '%s\\n' "${COMPREPLY[@]}"
        """;
    Stream<String> bash =
        Stream.of("bash", "-c", script, installDirectory.resolve("completion.bash").toString());
    return runCommand(Stream.concat(bash, Stream.of(words)).toArray(String[]::new))
        .lines()
        .toList();
  }

  private static String runCommand(String... command) {
    try (ChildProcess child =
        new ChildProcess(directory.resolve("work"), Map.of(), List.of(command))) {
      assertThat(child.awaitExit()).as(child::getOutput).isZero();
      return child.getOutput();
    }
  }

  private static Attributes readManifest(Path file) throws IOException {
    try (JarFile jar = new JarFile(file.toFile())) {
      return jar.getManifest().getMainAttributes();
    }
  }

  private static List<String> listEntries(Path file) throws IOException {
    try (JarFile jar = new JarFile(file.toFile())) {
      return jar.stream().map(entry -> entry.getName()).toList();
    }
  }
}
