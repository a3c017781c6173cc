package dev.sluice.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.simulate.source.TimestampParser;
import dev.sluice.app.simulate.trace.TimeRange;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimeRangeParserTest {
  private static long toEpochMillis(String timeOfDay) {
    return Instant.parse("2024-03-17T" + timeOfDay + ":00Z").toEpochMilli();
  }

  @ParameterizedTest
  @CsvSource({
    "2h, 10:00",
    "1h30m, 10:30",
    "2 hours ago, 10:00",
    "-2h, 10:00",
    "now, 12:00",
    "2024-03-17 09:15, 09:15",
    "20240317T091500Z, 09:15"
  })
  void parsesAbsoluteAndRelativeStart(String from, String expectedTimeOfDay) {
    assertThat(
            TimeRangeParser.parseRange(
                from, null, new TimestampParser(null, null), toEpochMillis("12:00")))
        .isEqualTo(new TimeRange(toEpochMillis(expectedTimeOfDay), Long.MAX_VALUE));
  }
}
