package dev.sluice.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CheckCommandTest {
  private static final Pattern YAML_SAMPLE = Pattern.compile("(?s)```yaml\n(.*?)```");

  @TempDir Path directory;

  /** Returns the exit code, followed by the combined stdout and stderr. */
  private String runCheck(String yaml, String... flags) throws IOException {
    Path file = Files.writeString(directory.resolve("sluice.yaml"), yaml);
    StringWriter output = new StringWriter();
    PrintWriter out = new PrintWriter(output, true);
    String[] arguments =
        Stream.concat(Stream.of("check", file.toString()), Stream.of(flags)).toArray(String[]::new);
    int exitCode = Main.createCommandLine().setOut(out).setErr(out).execute(arguments);
    return exitCode + " " + output.toString().replace(directory + File.separator, "");
  }

  private static String createYamlWithLimit(String limit) {
    return "topics: {input: in}\npolicies: [{name: default, limits: [" + limit + "]}]";
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {rate: 1000/s, burst: 2000}                | 2,000 events at once, then 1,000 events every 1s. At most 3,050 events in any 1s.
          {rate: 0.5/s}                              | 1 event at once, then 0.5 events every 1s. At most 1 event in any 1s.
          {rate: 100/s, algorithm: leaky-bucket}     | 100 events every 1s, evenly paced. At most 106 events in any 1s.
          {rate: 1MB/s, algorithm: leaky-bucket}     | At most one event plus 1050KB in any 1s.
          {rate: 5GiB/h, algorithm: fixed-window}    | at most 5GiB in each 1h of the UTC clock, so up to 10GiB across a boundary.
          {rate: 9/min, algorithm: sliding-window}   | at most 9 events in any 1min.
          {rate: 9/s, cost: "header:n"}              | An event above 9 units is dead-lettered. An event with no cost is dead-lettered.
          """)
  void describesEachLimit(String limit, String expectedText) throws IOException {
    assertThat(runCheck(createYamlWithLimit(limit)))
        .startsWith("0 sluice.yaml is valid.")
        .contains(expectedText);
  }

  @Test
  void showsTenantPolicyAndMatchReason() throws IOException {
    String yaml =
        """
        topics: {input: in}
        policies:
          - {name: big, tenants: ["ent-*", 42], limits: unlimited}
          - {name: default, limits: blocked}
        """;

    assertThat(runCheck(yaml, "--tenant", "ent-1", "--tenant", "42", "--tenant", "@x\033[2J"))
        .contains(
            "\"ent-1\" gets policy \"big\", by the pattern \"ent-*\"",
            "\"42\" gets policy \"big\", by name",
            "\"@x?[2J\" gets policy \"default\", the default");
  }

  @Test
  void invalidConfigurationExitsWithCodeTwo() throws IOException {
    assertThat(runCheck(createYamlWithLimit("{rate: fast}")))
        .startsWith("2 sluice.yaml:2:44: rate:");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-X ssl.key.password:hunter2",
        "--kafak=ssl.key.password=hunter2",
        "-X ssl.key.password=my hunter2"
      })
  void doesNotEchoValueOfMistypedFlag(String flags) {
    StringWriter output = new StringWriter();

    assertThat(
            Main.createCommandLine()
                .setErr(new PrintWriter(output, true))
                .execute(("run " + flags).split(" ")))
        .isEqualTo(2);
    assertThat(output.toString()).isNotBlank().doesNotContain("hunter2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          run -X name                      | --kafka takes NAME=VALUE
          run --kafka-log loud             | --kafka-log: expected one of
          simulate --top many              | --top: 'many' is not an int
          tenants list --limit many        | --limit: 'many' is not a
          """)
  void invalidOptionValueNamesTheOption(String arguments, String expectedPrefix) {
    StringWriter output = new StringWriter();
    assertThat(
            Main.createCommandLine()
                .setErr(new PrintWriter(output, true))
                .execute(arguments.split(" ")))
        .isEqualTo(2);
    assertThat(output.toString()).startsWith(expectedPrefix);
  }

  @Test
  void acceptsEveryYamlSampleInDocs() throws IOException {
    List<String> samples = new ArrayList<>();
    try (Stream<Path> docs =
        Files.list(Path.of("topology-docs")).filter(page -> page.toString().endsWith(".md"))) {
      for (Path page : Stream.concat(Stream.of(Path.of("README.md")), docs).toList()) {
        YAML_SAMPLE
            .matcher(Files.readString(page))
            .results()
            .forEach(sample -> samples.add(sample.group(1)));
      }
    }

    assertThat(samples).hasSizeGreaterThan(2);
    for (String sample : samples) {
      assertThat(runCheck(sample)).as(sample).startsWith("0 ");
    }
  }
}
