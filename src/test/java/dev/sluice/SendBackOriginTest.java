package dev.sluice;

import static dev.sluice.DriverFixture.START;
import static dev.sluice.DriverFixture.createKeyedLimiter;
import static dev.sluice.DriverFixture.formatHeaders;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.TopicLimits;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.streams.test.TestRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tests the source, age and deployment that a send-back keeps in its {@code sluice-origin} header.
 */
class SendBackOriginTest {
  private static final long START_MS = START.toEpochMilli();
  private static final Policy UNLIMITED = Policy.named("default").unlimited();

  /** Released output records have this value, so every later release must parse it. */
  @Test
  void writesDocumentedHeaderFormat() {
    Properties settings = Sluice.streamsSettings();
    settings.put("application.id", "shop");
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(UNLIMITED), settings)) {
      fixture.pipeRecord("in", new TestRecord<>("acme", "event", null, START_MS - 12));

      assertThat(
              fixture.readRecords("out").getFirst().headers().lastHeader("sluice-origin").value())
          .asString(UTF_8)
          .isEqualTo("vf49lewt0;in;0;0;1893456000000;12");
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1_893_455_000_000L, Long.MAX_VALUE})
  void reportsOriginalSourceInDeadLetter(long timestampMs) {
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(UNLIMITED).maxAttempts(2))) {
      fixture.pipeRecord("in", "acme", "earlier");
      fixture.pipeRecord("in", new TestRecord<>("acme", "event", null, timestampMs));
      sendBack(fixture, fixture.readRecords("out").getLast(), "0");
      sendBack(fixture, fixture.readRecords("out").getFirst(), "0");

      assertThat(formatHeaders(fixture.readRecords("t-dlt").getFirst()))
          .contains(
              "sluice-reason=attempts-exhausted",
              "sluice-source-topic=in",
              "sluice-source-offset=1",
              "sluice-source-timestamp=" + timestampMs);
    }
  }

  /** With 64 partitions, the send-back crosses the rekey topic. */
  @ParameterizedTest
  @ValueSource(ints = {1, 64})
  void measuresMaxAgeFromFirstRead(int partitions) {
    Policy policy = Policy.named("default").maxAge(Duration.ofSeconds(3)).unlimited();
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(policy).partitions(partitions))) {
      fixture.pipeRecord("in", "acme", "event");
      fixture.advanceClock(500);
      sendBack(fixture, fixture.readRecords("out").getFirst(), "0");
      TestRecord<String, String> second = fixture.readRecords("out").getFirst();
      sendBack(fixture, second, "2");
      fixture.advanceClock(2000);
      TestRecord<String, String> third = fixture.readRecords("out").getFirst();
      sendBack(fixture, third, "2");
      fixture.advanceClock(500);

      assertThat(formatHeaders(second)).contains("sluice-delayed-ms=500");
      assertThat(formatHeaders(third)).contains("sluice-delayed-ms=2500");
      assertThat(formatHeaders(fixture.readRecords("t-dlt").getFirst()))
          .contains("sluice-reason=expired");
      assertThat(fixture.readRecords("out")).isEmpty();
    }
  }

  @Test
  void doesNotRedeliverExpiredSendBackUntilRedriven() {
    Policy policy = Policy.named("default").maxAge(Duration.ofSeconds(3)).unlimited();
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(policy))) {
      fixture.pipeRecord("in", "acme", "event");
      fixture.advanceClock(3000);
      sendBack(fixture, fixture.readRecords("out").getFirst(), "0");
      TestRecord<String, String> deadLetter = fixture.readRecords("t-dlt").getFirst();
      assertThat(formatHeaders(deadLetter)).contains("sluice-reason=expired");
      assertThat(fixture.readRecords("out")).isEmpty();

      fixture.pipeRecord("t-retry", deadLetter);

      assertThat(fixture.readValues("out")).containsExactly("event");
    }
  }

  @Test
  void deliversEachRecordOnceOnSharedRetryTopic() {
    try (DriverFixture first = new DriverFixture(createKeyedLimiter(UNLIMITED).maxAttempts(2));
        DriverFixture second =
            new DriverFixture(createKeyedLimiter(UNLIMITED).acceptUnaddressedRecords(_ -> false))) {
      first.pipeRecord("in", "acme", "first's");
      second.pipeRecord("in", "acme", "second's");
      first.pipeRecord(
          "t-retry", "acme", "first's dead letter", "sluice-attempts", "2", "retry-after", "0");
      List<TestRecord<String, String>> records =
          List.of(
              first.readRecords("out").getFirst(),
              second.readRecords("out").getFirst(),
              first.readRecords("t-dlt").getFirst(),
              new TestRecord<>("acme", "unaddressed"));
      for (DriverFixture fixture : List.of(first, second)) {
        records.forEach(record -> fixture.pipeRecord("t-retry", record));
        fixture.advanceClock(1000);
      }

      assertThat(first.readValues("out"))
          .containsExactly("first's", "first's dead letter", "unaddressed");
      assertThat(second.readValues("out")).containsExactly("second's");
      assertThat(second.throttled.stats().ignored()).isEqualTo(3);
    }
  }

  @Test
  void deliversSendBackIssuedWithAnotherRetryTopic() {
    try (DriverFixture upstream = new DriverFixture(createKeyedLimiter(UNLIMITED));
        DriverFixture downstream =
            new DriverFixture(createKeyedLimiter(UNLIMITED).retryTopic("other-retry"))) {
      downstream.pipeRecord("in", "acme", "event");
      sendBack(upstream, downstream.readRecords("out").getFirst(), "0");

      assertThat(upstream.readValues("out")).containsExactly("event");
    }
  }

  @Test
  void omitsHeaderWhenRecordWouldExceedTopicLimit() {
    try (DriverFixture fixture =
        new DriverFixture(
            createKeyedLimiter(UNLIMITED)
                .partitions(1)
                .topicLimits(_ -> TopicLimits.ofSize(1000)))) {
      fixture.pipeRecord("in", "acme", "x".repeat(920));

      assertThat(fixture.readRecords("out").getFirst().headers()).isEmpty();
    }
  }

  private static void sendBack(
      DriverFixture fixture, TestRecord<String, String> record, String retryAfterSeconds) {
    TestRecord<String, String> copy =
        new TestRecord<>(record.key(), record.value(), record.headers(), START);
    copy.headers().add("retry-after", retryAfterSeconds.getBytes(UTF_8));
    fixture.pipeRecord("t-retry", copy);
  }
}
