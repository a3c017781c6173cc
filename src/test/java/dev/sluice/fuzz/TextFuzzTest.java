package dev.sluice.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.extract.JsonFieldExtractor;
import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.meter.Meter;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Tests that each parser either rejects mutated text with a message or returns a usable value. */
class TextFuzzTest {
  private int inputCount;
  private int acceptedCount;

  private static <T> Optional<T> tryParse(Supplier<T> parser) {
    return Fuzzer.tryParse(IllegalArgumentException.class, parser);
  }

  /** Counts the input, and counts it as accepted if the result is present. */
  private <T> Optional<T> countInput(Optional<T> result) {
    inputCount++;
    acceptedCount += result.isPresent() ? 1 : 0;
    return result;
  }

  /** Without this minimum, a parser that rejects every input would pass all other assertions. */
  @AfterEach
  void assertMinimumAcceptedShare() {
    assertThat((double) acceptedCount / inputCount).isGreaterThan(0.1);
  }

  @Test
  void rateRoundTripsAndCreatesUsableLimit() {
    List<String> samples =
        List.of(
            "100/s",
            "0.5/s",
            "5/10s",
            "10MiB/s",
            "1,000,000 per day",
            "1.5k rps",
            "1.1250/1h30m",
            "1e6/366d",
            "0.000001/d");
    Fuzzer.fuzzText(
        20_000,
        samples,
        text ->
            countInput(tryParse(() -> Rate.parse(text)))
                .ifPresent(rate -> {
                  assertThat(Rate.parse(rate.toString())).isEqualTo(rate);
                  for (Algorithm algorithm : Algorithm.values()) {
                    tryParse(() -> new Limit(algorithm, rate, 1, Cost.EVENTS))
                        .ifPresent(TextFuzzTest::assertMeterRecovers);
                  }
                }));
  }

  private static void assertMeterRecovers(Limit limit) {
    Meter meter = limit.createMeter(0);
    assertThat(meter.getWaitMs(1)).isZero();
    meter.chargeCost(1);
    long waitMs = meter.getWaitMs(1);
    assertThat(waitMs).isBetween(0L, Meter.MAX_WAIT_MS);
    meter.advanceTo(waitMs, true);
    assertThat(meter.getWaitMs(1) == 0 || waitMs == Meter.MAX_WAIT_MS).isTrue();
  }

  @Test
  void durationRoundTrips() {
    Fuzzer.fuzzText(
        20_000,
        List.of("500ms", "1.5h", "2 days", "1h30m", "1 000 s", "3w"),
        text ->
            countInput(tryParse(() -> UnitParser.parseMillis(text)))
                .ifPresent(millis -> {
                  assertThat(millis)
                      .isNotNegative()
                      .isEqualTo(UnitParser.parseMillis(UnitParser.formatMillis(millis)));
                  assertThat(text).doesNotContain("-");
                }));
  }

  @Test
  void sizeRoundTrips() {
    Fuzzer.fuzzText(
        20_000,
        List.of("500", "10k", "1.5GiB", "10 Mi", "1_000 bytes"),
        text ->
            countInput(tryParse(() -> UnitParser.toLong(UnitParser.parseQuantity(text))))
                .ifPresent(amount ->
                    assertThat(
                            UnitParser.toLong(
                                UnitParser.parseQuantity(UnitParser.formatBytes(amount))))
                        .isEqualTo(amount)));
  }

  @Test
  void costIsRoundedUp() {
    Fuzzer.fuzzText(
        50_000,
        List.of("1", "250", "0.5", "1e3", " 42 ", "1000000000000000"),
        text -> {
          long cost = CostValues.parse(text);
          if (countInput(Optional.of(cost).filter(amount -> amount != CostValues.INVALID))
              .isPresent()) {
            assertThat(cost).isBetween(0L, CostValues.MAX);
            assertThat(new BigDecimal(text.strip()))
                .isLessThanOrEqualTo(BigDecimal.valueOf(cost))
                .isGreaterThan(BigDecimal.valueOf(cost - 1));
          }
        });
  }

  @Test
  void jsonFieldIsFoundOrMissingWithoutThrowing() {
    JsonFieldExtractor field = new JsonFieldExtractor("/a/1/b");
    Fuzzer.fuzzText(
        20_000,
        List.of("{\"x\":[{}],\"a\":[null,{\"b\":42}]}", "{\"a\":[1,{\"b\":\"1.5e3\"}]}"),
        json -> {
          byte[] bytes = json.getBytes(UTF_8);
          long amount = field.extractCost(bytes);
          assertThat(amount).isBetween(CostValues.INVALID, CostValues.MAX);
          assertThat(
                  countInput(Optional.ofNullable(field.extractText(bytes))).isPresent()
                      || amount < 0)
              .isTrue();
        });
  }

  @Test
  void configurationLoadsOrReportsErrors() throws IOException {
    List<String> samples =
        new ArrayList<>(
            List.of(Files.readString(Path.of("src/main/resources/dev/sluice/app/demo/demo.yaml"))));
    for (String page : List.of("README.md", "topology-docs/configuration.md")) {
      Pattern.compile("(?s)```yaml\n(.*?)```")
          .matcher(Files.readString(Path.of(page)))
          .results()
          .forEach(sample -> samples.add(sample.group(1)));
    }
    Fuzzer.fuzzText(
        4000,
        samples,
        yaml ->
            countInput(Fuzzer.tryParse(ConfigurationException.class, () -> loadConfiguration(yaml)))
                .ifPresent(config ->
                    assertThat(PolicyParser.parse(config.policies(), 1 << 20).all()).isNotEmpty()));
  }

  private static Configuration loadConfiguration(String yaml) {
    try {
      return new ConfigurationLoader(Map.of(), Map.of(), Map.of())
          .load("f", new ByteArrayInputStream(yaml.getBytes(UTF_8)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
