package dev.sluice.limit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RateTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          100/s          | 100/s
          100/sec        | 100/s
          100 / s        | 100/s
          100\u00A0/ s   | 100/s
          100 per second | 100/s
          100/S          | 100/s
          100rps         | 100/s
          100 req/s      | 100/s
          1000/m         | 1000/min
          1000/60s       | 1000/min
          1,000/Minute   | 1000/min
          1 000 000/day  | 1000000/d
          1.000.000/d    | 1000000/d
          1_000/h        | 1000/h
          1e6/d          | 1000000/d
          10k/s          | 10000/s
          0.5/s          | 0.5/s
          0,5/s          | 0.5/s
          .125/s         | 0.125/s
          1.5000/s       | 1.5/s
          5/10s          | 5/10s
          5/1.5min       | 5/90s
          5/1h30m        | 5/90min
          1/100ms        | 1/100ms
          7/week         | 7/7d
          10MB/s         | 10MB/s
          10 mb/s        | 10MB/s
          10000000B/s    | 10MB/s
          1.5MiB/s       | 1536KiB/s
          10Mi/s         | 10MiB/s
          64kB/s         | 64KB/s
          """)
  void parsesCommonNotations(String input, String expectedText) {
    assertThat(Rate.parse(input)).hasToString(expectedText).isEqualTo(Rate.parse(expectedText));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          100        | is not a rate
          100/s/s    | is not a rate
          -5/s       | is not an amount
          0/s        | must be above 0
          1.000/s    | may be 1000 or a fraction
          1,500/s    | may be 1500 or a fraction
          1.2.3/s    | is not a number
          10Mb/s     | may mean bits
          10Mbit/s   | may mean bits
          10M/s      | may mean a count or bytes
          100/M      | minutes or months
          100/month  | such as 30d
          100/0s     | between 1ms and 366d
          100/10     | is not a duration
          100/secc   | is not a unit of time
          1e99/s     | above the largest amount
          10 apples/s| is not a unit
          """)
  void rejectsInvalidRateWithSpecificMessage(String input, String expectedMessage) {
    assertThatThrownBy(() -> Rate.parse(input))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void distinguishesDecimalAndBinaryUnits() {
    assertThat(Rate.parse("10MB/s").amount()).isEqualByComparingTo("10000000");
    assertThat(Rate.parse("10MiB/s").amount()).isEqualByComparingTo("10485760");
  }

  @Test
  void formatsThreeDecimalsUnambiguously() {
    assertThat(Rate.parse("1.1250/s")).hasToString("1.1250/s");
  }
}
