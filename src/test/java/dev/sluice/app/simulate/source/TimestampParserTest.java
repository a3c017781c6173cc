package dev.sluice.app.simulate.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.fuzz.PropertyRunner;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TimestampParserTest {
  private final TimestampParser parser = new TimestampParser(null, null);

  private static long parseIsoMillis(String instant) {
    return Instant.parse(instant).toEpochMilli();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2024-03-17T14:05:03Z",
        "2024-03-17t14:05:03z",
        "2024-03-17 14:05:03.0009600",
        "2024-03-17T15:05:03+01:00",
        "2024-03-17 06:05:03 -0800",
        "2024-03-17T15:05:03+01:00[Europe/Paris]",
        "2024/3/17 14:05:03 UTC",
        "20240317T140503Z",
        "17.03.2024 14:05:03",
        "17/03/24 14:05:03",
        "3/17/2024 2:05:03 PM",
        "17/Mar/2024:14:05:03 +0000",
        "Sun, 17 Mar 2024 14:05:03 GMT",
        "March 17th, 2024 at 2:05:03 p.m.",
        "1710684303",
        "1710684303,0",
        "1710684303000",
        "1710684303000000",
        "1710684303000000000",
        "1.710684303e9"
      })
  void parsesEquivalentFormatsToSameInstant(String text) {
    assertThat(parser.parseMs(text)).isEqualTo(parseIsoMillis("2024-03-17T14:05:03Z"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2024-03-17                | 2024-03-17T00:00:00Z
          2024-03-17 12:05 AM       | 2024-03-17T00:05:00Z
          2024-03-17 12:05 PM       | 2024-03-17T12:05:00Z
          2024-03-17 14:05:03,25    | 2024-03-17T14:05:03.250Z
          1710684303.5              | 2024-03-17T14:05:03.500Z
          """)
  void acceptsOmittedComponents(String text, String instant) {
    assertThat(parser.parseMs(text)).isEqualTo(parseIsoMillis(instant));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          01/02/2024 10:00          | Add --date-order dmy or mdy
          45368.5                   | Add --time-unit
          1.71068E+12               | has lost digits
          2024-02-30 10:00          | is not a valid timestamp
          2024-03-17 24:00          | hour 24 is out of range
          2024-03-17 10:61          | 00 to 59
          2024-03-17 10:00 CET      | is not a UTC offset
          10:00:03                  | no recognized date
          17 Mai 2024 10:00         | is not an English month name
          1969-12-31 10:00          | is not between 1970 and 2248
          """)
  void rejectsAmbiguousOrInvalidTimestampWithCause(String text, String expectedCause) {
    assertThatThrownBy(() -> parser.parseMs(text))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(expectedCause);
  }

  @Test
  void resolvesAmbiguityFromOptionOrEarlierRow() {
    assertThat(new TimestampParser(null, DateParser.DateOrder.MDY).parseMs("01/02/2024"))
        .isEqualTo(parseIsoMillis("2024-01-02T00:00:00Z"));
    assertThat(new TimestampParser(TimestampParser.EpochUnit.S, null).parseMs("1.5"))
        .isEqualTo(1500);
    parser.parseMs("31/01/2024");
    assertThat(parser.parseMs("01/02/2024")).isEqualTo(parseIsoMillis("2024-02-01T00:00:00Z"));
  }

  @Test
  void roundTripsJdkFormattedTimestamps() {
    PropertyRunner.checkProperty(
        200,
        random -> {
          List<Long> instants =
              random.nextList(0, 100, () -> random.nextLong(0, 4_000_000_000_000L));
          int offsetQuarterHours = random.nextInt(-48, 56);
          TimestampParser sharedParser = new TimestampParser(null, null);
          for (long atMs : instants) {
            OffsetDateTime time =
                Instant.ofEpochMilli(atMs)
                    .atOffset(ZoneOffset.ofTotalSeconds(offsetQuarterHours * 900));
            assertThat(sharedParser.parseMs(time.toString())).isEqualTo(atMs);
          }
        });
  }
}
