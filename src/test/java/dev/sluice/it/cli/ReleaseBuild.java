package dev.sluice.it.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Builds an earlier release from git history. The build is cached in {@code target/releases}. */
final class ReleaseBuild {
  private static final Path REPOSITORY = Path.of("").toAbsolutePath();
  private static final Path CACHE_DIRECTORY = REPOSITORY.resolve("target/releases");
  private static final Duration BUILD_TIMEOUT = Duration.ofMinutes(10);

  private ReleaseBuild() {}

  /** Returns the launcher of {@code commit}, with its jar built. */
  static Path buildLauncher(String commit) throws IOException {
    Path sourceDirectory = CACHE_DIRECTORY.resolve(commit);
    if (!Files.isDirectory(sourceDirectory)) {
      extractCommit(commit, sourceDirectory);
    }
    Path launcher = sourceDirectory.resolve("sluice");
    // The launcher builds the jar if it is missing.
    runCommand("The build of commit " + commit + " failed.", launcher.toString(), "--version");
    return launcher;
  }

  /** Renames the directory last, so that an interrupted extraction is never taken as cached. */
  private static void extractCommit(String commit, Path sourceDirectory) throws IOException {
    Path staging = Files.createTempDirectory(Files.createDirectories(CACHE_DIRECTORY), "staging");
    Path archive = staging.resolve("source.tar");
    runCommand(
        "Cannot read commit %s from git history. In a shallow clone, run `git fetch --unshallow`."
            .formatted(commit),
        "git",
        "-C",
        REPOSITORY.toString(),
        "archive",
        "--output=" + archive,
        commit);
    runCommand(
        "Cannot extract " + archive + ".",
        "tar",
        "-xf",
        archive.toString(),
        "-C",
        staging.toString());
    Files.delete(archive);
    Files.move(staging, sourceDirectory, StandardCopyOption.ATOMIC_MOVE);
  }

  private static void runCommand(String failureMessage, String... command) {
    try (ChildProcess child =
        new ChildProcess(CACHE_DIRECTORY.resolve("logs"), Map.of(), List.of(command))) {
      Waits.waitUntil(String.join(" ", command), BUILD_TIMEOUT, () -> !child.process.isAlive());
      assertThat(child.process.exitValue())
          .withFailMessage(() -> failureMessage + "\n" + child.getOutput())
          .isZero();
    }
  }
}
