package dev.sluice;

import static dev.sluice.DriverFixture.START;
import static dev.sluice.DriverFixture.createKeyedLimiter;
import static dev.sluice.DriverFixture.formatHeaders;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Tenant;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.streams.test.TestRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the headers, timestamps and sizes of the records that the limiter writes. */
class OutputRecordsTest {
  private static final long START_MS = START.toEpochMilli();
  private static final Limit ONE_PER_SECOND = Limit.tokenBucket("1/s", 1);
  private static final Policy ALWAYS_RETRY_POLICY =
      Policy.named("default").waitInPlace(WaitInPlace.NONE).limits(ONE_PER_SECOND);
  private static final Policy REJECT_POLICY =
      Policy.named("default").excess(Excess.REJECT).limits(ONE_PER_SECOND);

  /** With 1 partition the event is processed locally. With 64 it passes through the rekey topic. */
  @ParameterizedTest
  @ValueSource(ints = {1, 64})
  void preservesUserHeadersThroughRetryTopic(int partitions) {
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(ALWAYS_RETRY_POLICY).partitions(partitions))) {
      fixture.pipeRecord(
          "in", "acme", "first", "trace", "1", "sluice-ticket", "forged", "sluice-delayed-ms", "9");
      fixture.pipeRecord(
          "in", "acme", "second", "trace", "2", "sluice-attempts", "7", "trace", "3");
      fixture.advanceClock(1000);

      List<TestRecord<String, String>> out = fixture.readRecords("out");
      assertThat(formatHeaders(out.get(0))).containsExactly("trace=1");
      assertThat(formatHeaders(out.get(1)))
          .containsExactly("trace=2", "trace=3", "sluice-delayed-ms=1000");
      assertThat(out.get(1).timestamp()).isEqualTo(START_MS);
      TestRecord<String, String> retryRecord = fixture.readRecords("t-retry").getFirst();
      assertThat(retryRecord.key() + " " + retryRecord.value()).isEqualTo("acme second");
      assertThat(formatHeaders(retryRecord))
          .hasSize(5)
          .startsWith("trace=2", "trace=3", "sluice-tenant=acme", "sluice-retry-after-ms=1000");
      assertThat(formatHeaders(retryRecord).getLast())
          .matches(
              "sluice-ticket=2;[0-9a-z]{9};in;0;1;" + START_MS + ";0;token-bucket 1/s;default");
    }
  }

  @Test
  void addsRetryAfterAndCurrentTimestampToRejectedEvent() {
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(REJECT_POLICY))) {
      fixture.pipeRecord("in", "acme", "first");
      fixture.advanceClock(200);
      fixture.pipeRecord("in", "acme", "second");

      TestRecord<String, String> deadLetter = fixture.readRecords("t-dlt").getFirst();
      assertThat(formatHeaders(deadLetter))
          .contains("sluice-retry-after-ms=800", "sluice-reason=over-limit", "retry-after=1");
      assertThat(deadLetter.timestamp()).isEqualTo(START_MS + 200);
    }
  }

  @Test
  void treatsDeadLetterOnRetryTopicAsNewEventWithoutAddingHeaders() {
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(REJECT_POLICY))) {
      fixture.pipeRecord("in", "acme", "first");
      fixture.pipeRecord("in", "acme", "second", "retry-after", "mine");
      TestRecord<String, String> deadLetter = fixture.readRecords("t-dlt").getFirst();
      fixture.pipeRecord("t-retry", deadLetter);
      assertThat(formatHeaders(fixture.readRecords("t-dlt").getFirst()))
          .isEqualTo(formatHeaders(deadLetter));

      fixture.advanceClock(1000);
      fixture.pipeRecord("t-retry", deadLetter);
      assertThat(formatHeaders(fixture.readRecords("out").get(1)))
          .containsExactly("retry-after=mine");
    }
  }

  @Test
  void doesNotAccumulateHeadersOverRepeatedSendBacks() {
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(ALWAYS_RETRY_POLICY).maxAttempts(1000))) {
      fixture.pipeRecord("in", "acme", "event", "trace", "1");
      TestRecord<String, String> outputRecord = fixture.readRecords("out").get(0);
      for (int i = 0; i < 200; i++) {
        outputRecord.headers().add("Retry-After", "0.5".getBytes(UTF_8));
        fixture.pipeRecord("t-retry", outputRecord);
        fixture.advanceClock(1000);
        outputRecord = fixture.readRecords("out").get(0);
      }
      assertThat(formatHeaders(outputRecord))
          .containsExactly("trace=1", "sluice-delayed-ms=200000", "sluice-attempts=201");

      fixture.advanceClock(1000);
      fixture.pipeRecord(
          "t-retry",
          "acme",
          "event",
          "sluice-attempts",
          "99999999999",
          "sluice-source-partition",
          "-1");
      assertThat(formatHeaders(fixture.readRecords("t-dlt").getFirst()))
          .contains("sluice-attempts=2147483646", "sluice-reason=attempts-exhausted");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "7|7000",
        "' 2.5 '|2500",
        "Tue, 01 Jan 2030 00:00:30 GMT|30000",
        "Tuesday, 01-Jan-30 00:00:30 GMT|30000",
        "Tue Jan  1 00:00:30 2030|30000",
        "99999999999999999999|3600000",
        "Fri, 31 Dec 9999 23:59:59 GMT|3600000",
        "Sun Nov  6 08:49:37 +999999999|1000",
        "Sun, 06 Nov -999999999 08:49:37 GMT|1000",
        "Monday, 01-Jan-80 00:00:00 GMT|3600000",
        "-5|1000",
        "soon|1000",
        "''|1000"
      })
  void parsesRetryAfterAsSecondsOrHttpDate(String value, long pauseMs) {
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(Policy.named("default").unlimited()))) {
      // One of the two tenants passes through the rekey topic.
      fixture.pipeRecord("t-retry", "acme", "one", "retry-after", value);
      fixture.pipeRecord("t-retry", "b", "two", "retry-after", value);
      fixture.advanceClock(pauseMs - 1);
      assertThat(fixture.readRecords("out")).isEmpty();
      fixture.advanceClock(1);
      assertThat(fixture.readRecords("out"))
          .hasSize(2)
          .allSatisfy(event ->
              assertThat(formatHeaders(event))
                  .containsExactly("sluice-delayed-ms=" + pauseMs, "sluice-attempts=2"));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun, 06 Nov 1994 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994"
      })
  void doesNotPauseForPastRetryAfterDate(String value) {
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(Policy.named("default").unlimited()))) {
      fixture.pipeRecord("t-retry", "acme", "event", "retry-after", value);

      assertThat(fixture.readValues("out")).containsExactly("event");
    }
  }

  @Test
  void resetsAttemptsWhenExhaustedEventIsRedriven() {
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(Policy.named("default").unlimited()))) {
      fixture.pipeRecord("t-retry", "acme", "event", "sluice-attempts", "10");
      TestRecord<String, String> deadLetter = fixture.readRecords("t-dlt").getFirst();
      assertThat(formatHeaders(deadLetter)).contains("sluice-attempts=10");
      fixture.pipeRecord("t-retry", deadLetter);
      assertThat(formatHeaders(fixture.readRecords("out").get(0))).isEmpty();
    }
  }

  @Test
  void ignoresAndCountsTicketOfAnotherDeployment() {
    try (DriverFixture firstDeployment =
            new DriverFixture(createKeyedLimiter(ALWAYS_RETRY_POLICY));
        DriverFixture secondDeployment =
            new DriverFixture(createKeyedLimiter(ALWAYS_RETRY_POLICY))) {
      for (DriverFixture fixture : List.of(firstDeployment, secondDeployment)) {
        fixture.pipeRecord("in", "acme", "first");
        fixture.pipeRecord("in", "acme", fixture == firstDeployment ? "one's" : "other's");
      }
      secondDeployment.pipeRecord("t-retry", firstDeployment.readRecords("t-retry").getFirst());
      secondDeployment.pipeRecord("t-retry", "acme", "forged", "sluice-ticket", "x;1;2;3;4");
      secondDeployment.advanceClock(1000);
      secondDeployment.advanceClock(1000);

      assertThat(secondDeployment.readValues("out")).containsExactly("first", "other's");
      assertThat(secondDeployment.throttled.stats().ignored()).isEqualTo(2);
    }
  }

  @Test
  void deadLettersEventWithoutValidTenant() {
    Sluice<String, String> sluice =
        createKeyedLimiter(ONE_PER_SECOND)
            .tenant((_, value, _) -> value.equals("none") ? null : value);
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      fixture.pipeRecord("in", "k", "none");
      fixture.pipeRecord("in", "k", null);
      fixture.pipeRecord("in", "k", "x".repeat(Tenant.MAX_BYTES + 1));
      fixture.pipeRecord("in", null, "x".repeat(Tenant.MAX_BYTES));

      assertThat(fixture.readRecords("t-dlt"))
          .hasSize(3)
          .allMatch(deadLetter -> formatHeaders(deadLetter).contains("sluice-reason=no-tenant"));
      assertThat(fixture.readRecords("out"))
          .singleElement()
          .matches(record -> record.key() == null);
    }
  }

  @Test
  void escapesBinaryTenantInHeader() {
    byte[] tenant = {'a', (byte) 0xFF, '\n'};
    try (DriverFixture fixture =
        new DriverFixture(
            createKeyedLimiter(Policy.named("p").blocked()).binaryTenant((_, _, _) -> tenant))) {
      fixture.pipeRecord("in", "k", "v");

      assertThat(formatHeaders(fixture.readRecords("t-dlt").getFirst()))
          .contains("sluice-tenant=a\\xff\\x0a", "sluice-reason=blocked");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "-86400000, true",
    "-302400000, true",
    "-302400001, false",
    "-864000000, false",
    "3000000, true",
    "3600001, false",
    "9000000000000000, false"
  })
  void replacesTimestampOverOneHourAheadOrOlderThanHalfRetention(
      long aheadMs, boolean keepsTimestamp) {
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(ONE_PER_SECOND))) {
      fixture.pipeRecord("in", new TestRecord<>("acme", "v", null, START_MS + aheadMs));

      TestRecord<String, String> out = fixture.readRecords("out").get(0);
      assertThat(out.timestamp()).isEqualTo(keepsTimestamp ? START_MS + aheadMs : START_MS);
      assertThat(formatHeaders(out))
          .isEqualTo(
              keepsTimestamp
                  ? List.of()
                  : List.of("sluice-source-timestamp=" + (START_MS + aheadMs)));
    }
  }

  @Test
  void stampsReleaseTimeAfterDelayOverOneDay() {
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(Limit.tokenBucket("1/25h", 1)))) {
      fixture.pipeRecord("in", "acme", "first");
      fixture.pipeRecord("in", "acme", "second");
      fixture.advanceClock(Duration.ofHours(25).toMillis());

      TestRecord<String, String> out = fixture.readRecords("out").get(1);
      assertThat(out.getRecordTime()).isEqualTo(START.plus(Duration.ofHours(25)));
      assertThat(formatHeaders(out)).contains("sluice-source-timestamp=" + START_MS);
    }
  }

  @Test
  void queuesEventLocallyWhenTooLargeForRetryTopic() {
    Sluice<String, String> sluice =
        createKeyedLimiter(ALWAYS_RETRY_POLICY)
            .topicLimits(topic -> TopicLimits.ofSize(topic.equals("t-retry") ? 1000 : 5000));
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      List<String> values = List.of("first", "small", "x".repeat(2000), "last");
      values.forEach(value -> fixture.pipeRecord("in", "acme", value));
      values.forEach(_ -> fixture.advanceClock(1000));

      assertThat(fixture.readValues("t-retry")).containsExactly("small", "last");
      assertThat(fixture.readValues("out")).isEqualTo(values);
    }
  }

  @Test
  void splitsOversizedDeadLetterAndChargesNoCost() {
    try (DriverFixture fixture =
        new DriverFixture(
            createKeyedLimiter(ONE_PER_SECOND)
                .partitions(1)
                .topicLimits(_ -> TopicLimits.ofSize(1000)))) {
      String largeValue = "x".repeat(2500);
      fixture.pipeRecord("in", "acme", largeValue, "trace", "1");
      fixture.pipeRecord("in", "acme", "small");

      assertThat(fixture.readValues("out")).containsExactly("small");
      List<TestRecord<byte[], byte[]>> parts =
          fixture
              .driver
              .createOutputTopic("t-dlt", new ByteArrayDeserializer(), new ByteArrayDeserializer())
              .readRecordsToList();
      assertThat(formatHeaders(parts.get(4)))
          .contains("sluice-reason=too-large", "sluice-part=5/5");
      ByteArrayOutputStream joinedParts = new ByteArrayOutputStream();
      parts.forEach(part -> joinedParts.writeBytes(part.value()));
      RawEvent event = EventCodec.decode(joinedParts.toByteArray());
      assertThat(new String(event.value(), UTF_8)).isEqualTo(largeValue);
      assertThat(event.headers()).extracting(RawEvent.RawHeader::name).containsExactly("trace");
    }
  }

  @Test
  void deadLettersKeylessEventForCompactedOutput() {
    TopicLimits compactedTopic =
        new TopicLimits(5000, true, 3_600_000, Long.MAX_VALUE, Long.MAX_VALUE);
    Sluice<String, String> sluice =
        createKeyedLimiter(ONE_PER_SECOND)
            .tenant((_, value, _) -> value)
            .topicLimits(topic -> topic.equals("out") ? compactedTopic : TopicLimits.DEFAULT);
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      fixture.pipeRecord("in", null, "acme");

      assertThat(fixture.readValues("out")).isEmpty();
      assertThat(fixture.readValues("t-dlt")).containsExactly("acme");
    }
  }
}
