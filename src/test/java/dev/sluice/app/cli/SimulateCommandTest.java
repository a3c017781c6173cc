package dev.sluice.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SimulateCommandTest {
  private static final String SIMULATE_COMMAND = "simulate ~t.csv --tenant-field client ";

  @TempDir Path directory;
  private StringWriter err;

  @BeforeEach
  void writeTrace() throws IOException {
    writeFile(
        "t.csv",
        "time,client,bytes,tokens\n"
            + "2024-03-17T10:00:00Z,flood,200,10\n".repeat(5)
            + "2024-03-17T10:00:01Z,quiet,50,7\n");
  }

  private void writeFile(String name, String text) throws IOException {
    Files.writeString(directory.resolve(name), text);
  }

  /**
   * Runs the command and returns its stdout. A tilde in {@code arguments} expands to the temporary
   * directory.
   */
  private String runCommand(int expectedExitCode, String arguments) {
    StringWriter out = new StringWriter();
    err = new StringWriter();
    String[] expandedArguments =
        Stream.of(arguments.split(" +"))
            .map(argument -> argument.replace("~", directory + File.separator))
            .toArray(String[]::new);
    int actualExitCode =
        Main.createCommandLine()
            .setOut(new PrintWriter(out, true))
            .setErr(new PrintWriter(err, true))
            .execute(expandedArguments);
    assertThat(actualExitCode).as(err::toString).isEqualTo(expectedExitCode);
    return out.toString();
  }

  private JsonNode runJsonCommand(String arguments) throws IOException {
    return new ObjectMapper().readTree(runCommand(0, arguments + " --json"));
  }

  @Test
  void tableShowsTotalsThenEachTenant() {
    assertThat(runCommand(0, SIMULATE_COMMAND + "--time-field time --rate 1/s"))
        .isEqualToNormalizingNewlines(
            """
            6 events of 2 tenants over 1.0s, from 2024-03-17T10:00:00Z

                                     token-bucket 1/s
            Passed immediately       2 (33.3%)
            Waited                   4 (66.7%)
            Refused                  0 (0.0%)
            Through the retry topic  3 (50.0%)
            Delay p50                1.0s
            Delay p90                4.0s
            Delay p99                4.0s
            Delay max                4.0s
            Tenants held or refused  1
            Peak backlog             4
            Peak disk usage          1.0 kB
            Peak rate in             5/s
            Peak rate downstream     2/s
            Final drain time         3.0s

            TENANT  POLICY   EVENTS  PASSED  WAITED  REFUSED  P50   P99   MAX   BACKLOG  DISK    PEAK OUT
            flood   default  5       1       4       0        2.0s  4.0s  4.0s  4        1.0 kB  1/s
            quiet   default  1       1       0       0        0     0     0     0        0 B     1/s
            """);
  }

  @Test
  void jsonListsEveryTenantRegardlessOfTop() throws IOException {
    JsonNode tenants =
        runJsonCommand(SIMULATE_COMMAND + "--rate 10/s --cost-field tokens --max-backlog 3 --top 1")
            .at("/scenarios/0/tenants");

    assertThat(tenants).hasSize(2);
    assertThat(tenants.get(0))
        .isEqualTo(
            new ObjectMapper()
                .readTree(
                    """
                    {"tenant": "flood", "policy": "default", "events": 5, "passed": 1, "waited": 3, "refused": 1, "held": 0,
                     "retried": 2, "dropped": 0, "deadLetters": {"backlog-full": 1},
                     "delayMs": {"p50": 1000, "p90": 3000, "p99": 3000, "max": 3000},
                     "peakDownstreamPerSecond": 1, "peakBacklog": 3, "diskBytes": 750}
                    """));
  }

  @Test
  void comparesConfigurationFilesAndAlgorithms() throws IOException {
    writeFile("now.yaml", "policies: [{name: default, limits: [{rate: 4/s}]}]");
    writeFile(
        "next.yaml", "policies: [{name: default, limits: [{rate: 20/s, cost: \"json:/tokens\"}]}]");

    assertThat(
            runJsonCommand(SIMULATE_COMMAND + "--config ~now.yaml --compare ~next.yaml")
                .path("scenarios"))
        .map(scenario -> scenario.at("/total/delayMs/max").asLong())
        .containsExactly(250L, 1500L);
    assertThat(runCommand(0, SIMULATE_COMMAND + "--rate 2/min --all-algorithms"))
        .containsPattern("token-bucket +leaky-bucket +fixed-window +sliding-window +sliding-log")
        .containsPattern("Delay max +1min 30s +2min 0s +2min 0s");
  }

  @Test
  void rangeIncludesStartAndExcludesEnd() throws IOException {
    assertThat(
            runJsonCommand(SIMULATE_COMMAND + "--rate 1/s --from 2024-03-17T10:00:01Z")
                .path("events")
                .asLong())
        .isEqualTo(1);
    assertThat(
            runJsonCommand(SIMULATE_COMMAND + "--rate 1/s --to 2024-03-17T10:00:01Z")
                .path("events")
                .asLong())
        .isEqualTo(5);
  }

  /** In the first case, 1.99/s gives a burst of 1, so the fifth event would wait 2.01 s. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                      | {rate: 2/s}
          --rate 1/s --burst 3                    | {rate: 1.01/s, burst: 3}
          --algorithm leaky-bucket                | {rate: 2.01/s, algorithm: leaky-bucket}
          --rate 1/min --algorithm sliding-log    | {rate: 5/min, algorithm: sliding-log}
          --cost-field tokens                     | {rate: 17/s, cost: ["json:/tokens"]}
          --rate 1KB/s --burst 200                | {rate: 401B/s, burst: 200}
          """)
  void suggestionIsValidAndMeetsMaxDelay(String templateFlags, String expectedLimit)
      throws IOException {
    String yaml = runCommand(0, SIMULATE_COMMAND + "--suggest --max-delay 2s " + templateFlags);
    writeFile("suggested.yaml", yaml);

    assertThat(yaml).containsSubsequence("tenants: [flood]", expectedLimit, "name: default");
    assertThat(runCommand(0, "check ~suggested.yaml")).contains("is valid");
    assertThat(
            runJsonCommand("simulate ~t.csv --config ~suggested.yaml").at("/scenarios/0/tenants"))
        .hasSize(2)
        .allMatch(tenant ->
            tenant.at("/delayMs/p99").asLong() < 2000 && tenant.path("refused").asLong() == 0);
  }

  @Test
  void suggestionPreservesTopicsAndDerivesDefaultFromBusiestTenant() throws IOException {
    writeFile(
        "live.yaml",
"""
name: shop
topics: {input: [a, b], output: "slow.{input}", dead-letter: refused}
start-from: group:billing
policies: [{name: default, limits: [{rate: 1/s}]}]
""");
    writeFile("t.csv", "time,client\n1710669600,once\n" + "1710669600,flood\n".repeat(9));

    String yaml = runCommand(0, SIMULATE_COMMAND + "--config ~live.yaml --suggest --max-delay 2s");

    assertThat(yaml)
        .contains(
            "topics: {input: \"a,b\", output: \"slow.{input}\", dead-letter: \"refused\"}",
            "name: \"shop\"",
            "start-from: \"group:billing\"")
        .containsPattern(
            "(?s)\\[flood]\\s+limits:\\s+- (\\{rate: [^}]+}).*name: default\\s+limits:\\s+- \\1");
    writeFile("suggested.yaml", yaml);
    assertThat(runCommand(0, "check ~suggested.yaml")).contains("slow.b");
  }

  @Test
  void suggestionFailsWhenNoRateMeetsMaxDelay() {
    runCommand(2, SIMULATE_COMMAND + "--suggest --max-delay 1s --cost-field tokens --burst 8");

    assertThat(err.toString())
        .contains("no rate keeps tenant \"flood\" under 1s. Its events need a larger burst");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "<script>alert(1)</script>",
        "a\033[2Jb",
        "a\nb: [",
        "${HOME}",
        "*",
        "null",
        "a, b # 'c' \"d\""
      })
  void escapesTenantNameInEveryOutput(String name) throws IOException {
    String row = "1710669600,\"" + name.replace("\"", "\"\"") + "\"\n";
    writeFile("t.csv", "time,client\n1710669600,other\n" + row.repeat(9));

    writeFile(
        "suggested.yaml",
        runCommand(0, SIMULATE_COMMAND + "--suggest --max-delay 1s --html ~page.html"));

    assertThat(err.toString()).doesNotContain("\033", "\nb: [");
    assertThat(Files.readString(directory.resolve("page.html"))).doesNotContain("<script", "\033");
    assertThat(
            runJsonCommand("simulate ~t.csv --config ~suggested.yaml")
                .at("/scenarios/0/total/delayMs/max")
                .asLong())
        .isBetween(1L, 999L);
  }

  @Test
  void htmlReportHasChartsAndNoExternalResources() throws IOException {
    runCommand(0, SIMULATE_COMMAND + "--rate 1/s --all-algorithms --html ~page.html");

    String page = Files.readString(directory.resolve("page.html"));
    assertThat(page.split("<svg", -1)).hasSize(1 + 2 * 5);
    assertThat(page)
        .contains("<th>Delay max</th><td>4.0s</td>", ">flood</th>")
        .doesNotContain("src=", "href=", "url(", "@import", "NaN");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --rate 1/s                                       | Specify a CSV or JSON Lines file
          ~t.csv                                           | there is no limit
          ~none.csv --rate 1/s                             | none.csv: there is no such file
          ~t.csv --suggest                                 | --suggest and --max-delay require each other
          ~t.csv --suggest --max-delay soon                | --max-delay: "soon" is not a duration
          ~t.csv --rate 1/s --all-algorithms --compare b   | Choose one of
          ~t.csv --rate 1/s --from 1h --to 2h              | --from must be earlier than --to
          ~t.csv --rate 1/s --from 1h                      | There is no event to replay. Check --from
          ~t.csv --rate 1/s --html ~t.csv                  | --html requires a file name
          ~t.csv --rate 1/s --cost-field price             | there is no field "price" among: time, client, bytes, tokens
          ~t.csv --rate 1/s --tenant all --tenant-field a  | Specify --tenant or --tenant-field, not both
          --input in --rate 1/s --tenant-field a           | apply only to files
          """)
  void invalidArgumentsExitWithCodeTwoAndOneMessage(String arguments, String expectedMessage) {
    assertThat(runCommand(2, "simulate " + arguments)).isEmpty();
    assertThat(err.toString()).contains(expectedMessage).hasLineCount(1);
  }

  @Test
  void printsProgressOncePerSecond() {
    StringWriter output = new StringWriter();
    AtomicLong nanos = new AtomicLong();
    ProgressPrinter progress = new ProgressPrinter(new PrintWriter(output, true), nanos::get);
    for (int quarter = 1; quarter <= 8; quarter++) {
      nanos.addAndGet(250_000_000);
      progress.onProgress("Reading", quarter * 1000L, quarter / 8.0);
    }

    assertThat(output.toString().lines())
        .containsExactly("Reading: 50%, 4,000 events", "Reading: 100%, 8,000 events");
  }
}
