package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.fuzz.PropertyRunner;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.streams.test.TestRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * Checks that no record on the input, retry or rekey topic stops a limiter or is lost uncounted.
 */
class HeadersFuzzTest {
  private static final String REKEY_TOPIC = "fuzz-t-rekey-repartition";
  private static final String SOURCE_HEADERS =
      "sluice-source-topic=in|sluice-source-partition=2|sluice-source-offset=7|sluice-source-timestamp=1893456000000|sluice-attempts=2|weight=3";

  private static final String[] HEADER_NAMES =
      ("retry-after Retry-After weight sluice-origin sluice-attempts sluice-delayed-ms"
              + " sluice-source-topic sluice-source-partition sluice-source-offset"
              + " sluice-source-timestamp sluice-ticket sluice-probe sluice-part sluice-reason"
              + " sluice-redriven sluice-deployment sluice-tenant sluice-policy sluice-limit"
              + " sluice-retry-after-ms sluice-sent-back sluice-first-read-ms sluice-gap")
          .split(" ");

  private static final String[] EXTREME_VALUES = {
    null,
    "",
    "0",
    "-1",
    "2147483647",
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "1e400",
    "9".repeat(64),
    "x".repeat(70_000),
    "fuzz",
    "over-limit",
    "malformed",
    "fuzz/t/0;2;1;1;1",
    "fuzz/t/0;1;9223372036854775807;9223372036854775807;-9223372036854775808",
    "Sun Nov  6 08:49:37 +999999999",
    "Sun Nov  6 08:49:37 -999999999",
    "Sunday, 06-Nov-94 08:49:37 GMT",
    "Fri, 31 Dec 9999 23:59:59 -1800",
    "Mon, 31 Feb 2031 24:00:00 GMT"
  };

  private final DriverFixture fixture = createFixture();
  private int inputCount;
  private int releasedCount;

  private static DriverFixture createFixture() {
    Properties settings = Sluice.streamsSettings();
    settings.put("application.id", "fuzz");
    Limit limit =
        Limit.tokenBucket("1000000/s", 1_000_000).withCost(Cost.of("header:weight").orElse(1));
    return new DriverFixture(
        DriverFixture.createKeyedLimiter(
                Policy.named("default").maxAge(Duration.ofDays(366)).limits(limit))
            .partitions(1),
        settings);
  }

  @AfterEach
  void closeFixture() {
    fixture.close();
  }

  @Test
  void mutatedRetryHeadersAffectOnlyTheirRecord() {
    fixture.pipeRecord("in", "tenant", "event");
    String origin =
        new String(
            fixture.readRecords("out").getFirst().headers().lastHeader("sluice-origin").value(),
            UTF_8);
    List<String> samples =
        List.of(
            SOURCE_HEADERS,
            SOURCE_HEADERS + "|sluice-reason=over-limit|retry-after=1",
            SOURCE_HEADERS + "|sluice-reason=expired|sluice-deployment=fuzz|sluice-redriven=fuzz",
            SOURCE_HEADERS + "|sluice-ticket=fuzz/t/0;1;5;0;9",
            "sluice-origin=" + origin,
            "retry-after=Sun Nov  6 08:49:37 2044",
            "retry-after=Sunday, 06-Nov-44 08:49:37 GMT",
            "retry-after=Sun, 06 Nov 2044 08:49:37 GMT",
            "sluice-part=1/2");

    Fuzzer.fuzzText(
        1500,
        samples,
        text -> {
          Headers headers = new RecordHeaders();
          Stream.of(text.split("\\|"))
              .map(header -> (header.contains("=") ? header : header + "=").split("=", 2))
              .forEach(header -> headers.add(header[0], header[1].getBytes(UTF_8)));
          assertExactlyOneOutcome("t-retry", "event".getBytes(UTF_8), headers);
        });

    assertReleasedFractionIsAbove(0.5);
  }

  @Test
  void extremeHeaderValuesAffectOnlyTheirRecord() {
    byte[] envelope = encodeEvent(new RecordOrigin("in", 0, 0, 0, 0));
    PropertyRunner.checkProperty(
        1200,
        random -> {
          Headers headers = new RecordHeaders();
          for (String name : random.nextList(1, 3, () -> random.pickOne(HEADER_NAMES))) {
            String value = random.pickOne(EXTREME_VALUES);
            headers.add(name, value == null ? null : value.getBytes(UTF_8));
          }
          assertExactlyOneOutcome(random.pickOne("in", "t-retry", REKEY_TOPIC), envelope, headers);
        });

    assertReleasedFractionIsAbove(0.7);
  }

  @Test
  void mutatedRekeyValuesAffectOnlyTheirRecord() {
    List<byte[]> samples =
        List.of(
            encodeEvent(new RecordOrigin("in", 2, 7, 1_893_456_000_000L, 2)),
            encodeEvent(new RecordOrigin("", Integer.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE, 0)),
            encodeEvent(
                new RecordOrigin("in", 0, Long.MAX_VALUE, Long.MAX_VALUE, Integer.MAX_VALUE)),
            encodeEvent(new RecordOrigin("in", -1, 0, 0, 0)));

    Fuzzer.fuzzBytes(
        1000, samples, value -> assertExactlyOneOutcome(REKEY_TOPIC, value, new RecordHeaders()));

    assertReleasedFractionIsAbove(0.1);
  }

  @Test
  void deadLettersMalformedRekeyRecordsAndNeverRedrivesThemToOutput() {
    fixture.pipeRecord(REKEY_TOPIC, null, "no key");
    fixture.pipeRecord(REKEY_TOPIC, "tenant", null);
    fixture.pipeRecord(REKEY_TOPIC, "tenant", "");
    fixture.pipeRecord(REKEY_TOPIC, "tenant", "\u007f a newer format");
    List<TestRecord<String, String>> deadLetters = new ArrayList<>(fixture.readRecords("t-dlt"));
    fixture.pipeRecord("t-retry", deadLetters.getLast());
    deadLetters.addAll(fixture.readRecords("t-dlt"));

    assertThat(deadLetters)
        .hasSize(5)
        .allSatisfy(deadLetter ->
            assertThat(DriverFixture.formatHeaders(deadLetter))
                .contains("sluice-reason=malformed", "sluice-source-topic=" + REKEY_TOPIC));
    assertThat(fixture.readRecords("out")).isEmpty();
  }

  private static byte[] encodeEvent(RecordOrigin origin) {
    return EventCodec.encode(
        new RawEvent(
            origin,
            "tenant".getBytes(UTF_8),
            "an event with a value that most mutations fall into".getBytes(UTF_8),
            List.of(new RawEvent.RawHeader("weight", "3".getBytes(UTF_8)))));
  }

  private void assertExactlyOneOutcome(String topic, byte[] value, Headers headers) {
    long ignoredBefore = fixture.throttled.stats().ignored();
    fixture
        .driver
        .createInputTopic(topic, new ByteArraySerializer(), new ByteArraySerializer())
        .pipeInput(new TestRecord<>("tenant".getBytes(UTF_8), value, headers, DriverFixture.START));
    fixture.advanceClock(3_600_000);

    int released = fixture.readRecords("out").size();
    long ignored = fixture.throttled.stats().ignored() - ignoredBefore;
    assertThat(released + fixture.readRecords("t-dlt").size() + ignored).isOne();
    inputCount++;
    releasedCount += released;
  }

  private void assertReleasedFractionIsAbove(double minFraction) {
    assertThat((double) releasedCount / inputCount).isGreaterThan(minFraction);
  }
}
