package dev.sluice.app.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.fuzz.PropertyRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The frozen sample records of the policies topic, and a fuzzer that mutates them. */
public final class PolicyRecordSamples {
  private static final Pattern NUMBER = Pattern.compile("(?<=[:\" ])\\d+(?=[,}/\"])");
  private static final String[] EXTREME_NUMBERS = {
    "0",
    "1",
    "2",
    "3",
    "-1",
    "12",
    "1000000000",
    "1000000001",
    "2147483647",
    "2147483648",
    "253402300800000",
    "2305843009213693952",
    "2305843009213693955",
    "9223372036854775806",
    "9223372036854775807",
    "-9223372036854775808",
    "9223372036854775808",
    "1e400",
    "0.5"
  };

  private PolicyRecordSamples() {}

  /**
   * Calls {@code isAccepted} on samples with extreme numbers, then on samples with mutated bytes.
   */
  public static void fuzzRecords(String keyPrefix, Predicate<byte[]> isAccepted)
      throws IOException {
    List<String> samples =
        Stream.concat(readFrozenSamples(1).stream(), readFrozenSamples(2).stream())
            .filter(line -> line.startsWith(keyPrefix))
            .map(line -> line.split(" ", 2)[1])
            .toList();
    AtomicInteger acceptedCount = new AtomicInteger();
    PropertyRunner.checkProperty(
        4000,
        random -> {
          String json =
              NUMBER
                  .matcher(samples.get(random.nextInt(0, samples.size() - 1)))
                  .replaceAll(number ->
                      random.nextInt(0, 3) == 0 ? random.pickOne(EXTREME_NUMBERS) : number.group());
          acceptedCount.addAndGet(isAccepted.test(json.getBytes(UTF_8)) ? 1 : 0);
        });
    assertThat(acceptedCount.getAndSet(0)).as("of 4000 with extreme numbers").isGreaterThan(1000);
    Fuzzer.fuzzBytes(
        4000,
        samples.stream().map(sample -> sample.getBytes(UTF_8)).toList(),
        value -> acceptedCount.addAndGet(isAccepted.test(value) ? 1 : 0));
    assertThat(acceptedCount.get()).as("of 4000 with mutated bytes").isGreaterThan(80);
  }

  private static List<String> readFrozenSamples(int format) throws IOException {
    return Files.readAllLines(
        Path.of("src/test/resources/formats/policies-version-" + format + ".txt"));
  }

  public static List<byte[]> readFrozenValues(int format) throws IOException {
    return readFrozenSamples(format).stream()
        .map(line -> line.split(" ", 2)[1].getBytes(UTF_8))
        .toList();
  }
}
