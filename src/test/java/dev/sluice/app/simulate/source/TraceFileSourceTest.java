package dev.sluice.app.simulate.source;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.simulate.SimulationFixture;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class TraceFileSourceTest {
  private static final String CSV =
      """
      time,client_id,bytes
      2023-11-14T23:00:02Z,zoë,1500
      2023-11-14T23:00:00Z,42,
      """;
  private static final String JSON =
      """
      {"time":"2023-11-14T23:00:02Z","client_id":"zoë","bytes":1500}
      {"time":"2023-11-14T23:00:00Z","client_id":42,"bytes":null}
      """;
  private static final List<String> EXPECTED_EVENTS = List.of("0 42 0", "2000 zoë 1500");

  @TempDir Path directory;
  private List<String> notes;

  /** Returns each event's relative timestamp, tenant and size, in replay order. */
  private List<String> readEvents(String tenantSource, Path file) {
    try (SimulationFixture fixture =
        new SimulationFixture(
            "tenant: " + tenantSource + "\n" + SimulationFixture.createPolicyYaml("unlimited"))) {
      List<String> events = new ArrayList<>();
      fixture
          .readFile(file)
          .trace
          .forEachRow(row ->
              events.add(
                  (row[TraceRowLayout.TIME_INDEX] - SimulationFixture.START_MS)
                      + " "
                      + fixture.trace.getTenant(TraceRowLayout.getTenantId(row))
                      + " "
                      + TraceRowLayout.getSizeBytes(row)));
      notes = fixture.trace.getNotes();
      return events;
    }
  }

  private List<String> readEvents(Path file) {
    return readEvents("json:/client_id", file);
  }

  private Path writeFile(String name, String text) throws IOException {
    return Files.writeString(directory.resolve(name), text);
  }

  static Stream<Arguments> createFormatVariants() {
    return Stream.of(
        Arguments.of("clean.csv", CSV),
        Arguments.of("semicolons.csv", CSV.replace(',', ';').replace("1500", "1500,0")),
        Arguments.of("tabs.txt", CSV.replace(',', '\t')),
        Arguments.of("windows.csv", "\uFEFF" + CSV.replace("\n", "\r\n")),
        Arguments.of(
            "letter-case.csv", CSV.replace("time,client_id,bytes", "Time, Client ID ,BYTES")),
        Arguments.of("title.csv", "Requests, by time\n\nsep=,\n" + CSV),
        Arguments.of("empty-rows.csv", CSV.replace("\n", "\n\n,,\n")),
        Arguments.of("quoted.csv", CSV.replaceAll("[^,\n]+", "\"$0\"")),
        Arguments.of("concatenated.csv", CSV + "time,client_id,bytes\n"),
        Arguments.of(
            "formatted-values.csv",
            CSV.replace("zoë,1500", " \"zoë\" ,1.5 kB").replace("42,", "42,N/A")),
        Arguments.of("dated-title.csv", "Date,2015-05-20,Owner,Ann\n" + CSV),
        Arguments.of("two-fields.csv", CSV.replace("time,", "date,time,").replace("14T", "14,")),
        Arguments.of(
            "at-sign.csv", CSV.replaceAll("2023-11-14T(.*)Z", "\"Nov 14, 2023 @ $1.000\"")),
        Arguments.of("bom.log", "\uFEFF\n" + JSON),
        Arguments.of("clean.jsonl", JSON),
        Arguments.of("no-extension", JSON),
        Arguments.of("windows.jsonl", "\uFEFF" + JSON.replace("\n", "\r\n\r\n")),
        Arguments.of("array.json", "[" + JSON.replaceFirst("\n", ",") + "]"),
        Arguments.of("camel-case.jsonl", JSON.replace("client_id", "clientId")));
  }

  @ParameterizedTest
  @MethodSource("createFormatVariants")
  void readsFormatVariantLikeCleanFile(String name, String text) throws IOException {
    assertThat(readEvents(writeFile(name, text))).isEqualTo(EXPECTED_EVENTS);
    assertThat(notes)
        .satisfiesExactly(
            note -> assertThat(note).contains("out of timestamp order"),
            note -> assertThat(note).contains("no size"));
  }

  @Test
  void rejectsDateWithoutTimeOfDay() throws IOException {
    Path file = writeFile("days.csv", "date,time_of_day,client_id\n2023-11-14,23:00:00,a\n");
    assertThatThrownBy(() -> readEvents(file))
        .hasMessageContaining("days.csv:2: \"2023-11-14\" has no time of day");
  }

  @Test
  void readsGzippedAndUtf16Files() throws IOException {
    Path gzipped = directory.resolve("t.csv.gz");
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(gzipped))) {
      out.write(CSV.getBytes(UTF_8));
    }

    assertThat(readEvents(gzipped)).isEqualTo(EXPECTED_EVENTS);
    assertThat(readEvents(Files.writeString(directory.resolve("t.csv"), "\uFEFF" + CSV, UTF_16LE)))
        .isEqualTo(EXPECTED_EVENTS);
  }

  @Test
  void readsNestedFieldByJsonPointer() throws IOException {
    Path file =
        writeFile(
            "t.jsonl",
            "{\"ts\":1700002800,\"id\":\"no\",\"skipped\":[{\"id\":1}],\"user\":{\"ids\":[\"no\",\"yes\"]}}");

    assertThat(readEvents("json:/user/ids/1", file)).containsExactly("0 yes 0");
  }

  @Test
  void treatsFileWithoutTenantFieldAsOneTenant() throws IOException {
    assertThat(readEvents("key", writeFile("chat.csv", CSV)))
        .containsExactly("0 chat 0", "2000 chat 1500");
  }

  @Test
  void keepsSimilarTenantNamesDistinctAndAddsNote() throws IOException {
    assertThat(readEvents(writeFile("t.csv", CSV.replace("42", "Zoë"))))
        .containsExactly("0 Zoë 0", "2000 zoë 1500");
    assertThat(notes).anyMatch(note -> note.startsWith("\"zoë\" and \"Zoë\" are two tenants"));
  }

  @Test
  void treatsEmptyOrOversizedTenantAsMissing() throws IOException {
    assertThat(
            readEvents(writeFile("t.csv", CSV.replace("42", "").replace("zoë", "x".repeat(5000)))))
        .containsExactly("0 null 0", "2000 null 1500");
  }

  static Stream<Arguments> createInvalidFiles() {
    return Stream.of(
        Arguments.of("t.csv", "", "t.csv: the file is empty"),
        Arguments.of("t.jsonl", "\n", "t.jsonl: the file is empty"),
        Arguments.of("t.xlsx", CSV, "t.xlsx: only CSV and JSON Lines"),
        Arguments.of("t.csv.gz", CSV, "t.csv.gz: cannot be read: Not in GZIP format"),
        Arguments.of(
            "t.csv",
            CSV.replace("client_id", "user"),
            "no field \"client_id\" among: time, user, bytes. Specify the tenant field"),
        Arguments.of(
            "t.jsonl",
            JSON.replace("time", "at"),
            "among: at, client_id, bytes. Specify the time field"),
        Arguments.of("t.csv", CSV.replace("bytes", "Time"), "two columns are named \"time\""),
        Arguments.of("t.csv", CSV + ",a,1\n", "t.csv:4: the event has no timestamp"),
        Arguments.of(
            "t.csv", CSV + "so\033on,a,1\n", "t.csv:4: \"so?on\" is not a valid timestamp"),
        Arguments.of(
            "t.csv",
            CSV.replace("1500", "1,500"),
            "t.csv:2: the row has more values than the header"),
        Arguments.of(
            "t.csv", CSV.replace("1500", "-5"), "t.csv:2: the size is not between 0 and 2 GiB"),
        Arguments.of(
            "t.csv",
            CSV.replace(',', ';').replace("1500", "1.500"),
            "t.csv:2: \"1.500\" may be 1500 or a fraction"),
        Arguments.of("t.csv", CSV.replace("zoë", "\"zoë"), "t.csv:2: a quote is not closed"),
        Arguments.of("t.jsonl", JSON + "{\"time\":", "t.jsonl:3: invalid JSON"),
        Arguments.of(
            "t.csv",
            CSV.replace("zoë", "\"zo\"ë"),
            "t.csv:2: a quote is not closed or has text after it"),
        Arguments.of("t.jsonl", JSON + "7", "t.jsonl:3: an event must be a JSON object"),
        Arguments.of(
            "t.jsonl",
            "{\"a\":" + "[".repeat(5000),
            "t.jsonl:1: invalid JSON: Document nesting depth"));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("createInvalidFiles")
  void errorNamesLocationAndCause(String name, String text, String expectedMessage)
      throws IOException {
    Path file = writeFile(name, text);

    assertThatThrownBy(() -> readEvents(file))
        .isInstanceOf(ConfigurationException.class)
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void rejectsInvalidUtf8() throws IOException {
    Path file = Files.writeString(directory.resolve("t.csv"), CSV, ISO_8859_1);

    assertThatThrownBy(() -> readEvents(file))
        .hasMessageEndingWith("t.csv: the file is not valid UTF-8. Save it as UTF-8");
    Path json = Files.writeString(directory.resolve("t.jsonl"), JSON, ISO_8859_1);
    assertThatThrownBy(() -> readEvents(json))
        .hasMessageContaining("t.jsonl:1: invalid JSON: Invalid UTF-8");
  }

  @Test
  void rejectsInvalidUtf8BeyondHeaderSearchWithApproximateLine() throws IOException {
    String csv = "time,client_id\n" + "1700002800,a\n".repeat(50_000) + "1700002800,zoë\n";
    Path file = Files.writeString(directory.resolve("t.csv"), csv, ISO_8859_1);
    assertThatThrownBy(() -> readEvents(file))
        .isInstanceOf(ConfigurationException.class)
        .hasMessageMatching(".*t.csv:4\\d{4}: invalid UTF-8 at or after this line.*");
  }
}
