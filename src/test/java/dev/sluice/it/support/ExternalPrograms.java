package dev.sluice.it.support;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/**
 * Finds executables on the {@code PATH}. If one is missing, the calling test is skipped, or fails
 * under {@code -Dprograms.required}.
 */
public final class ExternalPrograms {
  private ExternalPrograms() {}

  public static String findExecutable(String name) {
    Optional<Path> executable =
        Stream.of(System.getenv("PATH").split(File.pathSeparator))
            .map(directory -> Path.of(directory, name))
            .filter(Files::isExecutable)
            .findFirst();
    Assumptions.assumeTrue(
        executable.isPresent() || Boolean.getBoolean("programs.required"),
        name + " is not installed");
    return executable.orElseThrow(() -> new AssertionError(name + " is not installed")).toString();
  }
}
