package dev.sluice.app.config.parse;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigurationException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Each file in {@code invalid-configurations} ends with its exact expected messages, each after
 * {@code #>}.
 */
class InvalidConfigurationTest {
  static Stream<Path> listFiles() throws IOException {
    try (Stream<Path> files = Files.list(Path.of("src/test/resources/invalid-configurations"))) {
      return files.sorted().toList().stream();
    }
  }

  @ParameterizedTest
  @MethodSource("listFiles")
  void reportsEveryErrorWithLocationAndFix(Path file) throws IOException {
    String expected =
        Files.readAllLines(file).stream()
            .filter(line -> line.startsWith("#> "))
            .map(line -> line.substring(3))
            .collect(joining("\n"));

    try (InputStream yaml = Files.newInputStream(file)) {
      assertThatThrownBy(
              () -> new ConfigurationLoader(Map.of(), Map.of(), Map.of()).load("f", yaml))
          .isInstanceOf(ConfigurationException.class)
          .hasMessage(expected);
    }
  }
}
