package dev.sluice;

import static java.util.Comparator.comparing;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Fails when a signature of the public API differs from the checked-in listing. */
class PublicApiTest {
  private static final Path EXPECTED_LISTING = Path.of("src/test/resources/public-api.txt");
  private static final Path ACTUAL_LISTING = Path.of("target/public-api.txt");

  private static final List<String> API_SUBPACKAGES =
      List.of("", "event", "limit", "policy", "report", "streams");

  @Test
  void signaturesMatchListing() throws IOException, URISyntaxException {
    Files.write(ACTUAL_LISTING, listSignatures());

    assertThat(ACTUAL_LISTING)
        .as("If the API change is intended, copy %s to %s", ACTUAL_LISTING, EXPECTED_LISTING)
        .hasSameTextualContentAs(EXPECTED_LISTING);
  }

  @Test
  void onlyCreateMeterExposesAnInternalType() throws IOException, URISyntaxException {
    // The engine creates meters from a limit's precomputed constants. Javadoc hides that method.
    assertThat(listSignatures())
        .filteredOn(line -> line.contains("dev.sluice.internal") || line.contains("dev.sluice.app"))
        .singleElement(STRING)
        .contains(" createMeter(");
  }

  private static List<String> listSignatures() throws IOException, URISyntaxException {
    Path rootPackage = Path.of(Sluice.class.getResource("Sluice.class").toURI()).getParent();
    List<String> signatures = new ArrayList<>();
    for (String subpackage : API_SUBPACKAGES) {
      try (Stream<Path> files = Files.list(rootPackage.resolve(subpackage))) {
        files
            .filter(file -> file.toString().endsWith(".class"))
            .sorted(comparing(file -> file.toString().replace(".class", "")))
            .map(PublicApiTest::describeType)
            .filter(lines -> lines.getFirst().startsWith("public "))
            .forEach(signatures::addAll);
      }
    }
    return signatures;
  }

  /** Returns the declaration and then the members, sorted so that source order does not matter. */
  private static List<String> describeType(Path classFile) {
    StringWriter output = new StringWriter();
    PrintWriter writer = new PrintWriter(output, true);
    // Without -cp, each call opens every jar on the test class path.
    int exitCode =
        ToolProvider.findFirst("javap")
            .orElseThrow()
            .run(
                writer,
                writer,
                "-protected",
                "-cp",
                classFile.getParent().toString(),
                classFile.toString());
    assertThat(exitCode).as(output::toString).isZero();

    List<String> lines = output.toString().replace("java.lang.", "").lines().toList();
    return Stream.concat(
            lines.stream().filter(line -> line.endsWith(" {")).map(line -> line.replace(" {", "")),
            lines.stream().filter(line -> line.startsWith("  ")).sorted())
        .toList();
  }
}
