package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.test.TestRecord;

/**
 * Runs a limiter of strings in a {@link TopologyTestDriver}, on the topics {@code in}, {@code out},
 * {@code t-retry} and {@code t-dlt}.
 */
final class DriverFixture implements AutoCloseable {
  static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  final TopologyTestDriver driver;
  final Throttled<String, String> throttled;

  DriverFixture(Sluice<String, String> sluice) {
    this(sluice, Sluice.streamsSettings());
  }

  DriverFixture(Sluice<String, String> sluice, Properties settings) {
    StreamsBuilder builder = new StreamsBuilder();
    throttled =
        sluice.throttle(
            builder, builder.stream("in", Consumed.with(Serdes.String(), Serdes.String())));
    throttled.allowedTo("out");
    driver = createDriver(builder, settings);
  }

  static TopologyTestDriver createDriver(StreamsBuilder builder, Properties settings) {
    settings.putIfAbsent(StreamsConfig.APPLICATION_ID_CONFIG, "test-" + UUID.randomUUID());
    return new TopologyTestDriver(builder.build(), settings, START);
  }

  static Sluice<String, String> createKeyedLimiter(Policy policy) {
    return Sluice.named("t", Serdes.String(), Serdes.String())
        .tenant((key, _, _) -> key)
        .policies(Policies.of(policy))
        .partitions(3);
  }

  static Sluice<String, String> createKeyedLimiter(Limit limit) {
    return createKeyedLimiter(Policy.named("default").limits(limit));
  }

  /**
   * Pipes a record with the timestamp {@link #START}. {@code headers} alternates names and values.
   */
  void pipeRecord(String topic, String key, String value, String... headers) {
    Headers recordHeaders = new RecordHeaders();
    for (int i = 0; i < headers.length; i += 2) {
      recordHeaders.add(headers[i], headers[i + 1].getBytes(UTF_8));
    }
    pipeRecord(topic, new TestRecord<>(key, value, recordHeaders, START));
  }

  void pipeRecord(String topic, TestRecord<String, String> record) {
    driver
        .createInputTopic(topic, new StringSerializer(), new StringSerializer())
        .pipeInput(record);
  }

  List<TestRecord<String, String>> readRecords(String topic) {
    return driver
        .createOutputTopic(topic, new StringDeserializer(), new StringDeserializer())
        .readRecordsToList();
  }

  List<String> readValues(String topic) {
    return readRecords(topic).stream().map(TestRecord::value).toList();
  }

  void advanceClock(long millis) {
    driver.advanceWallClockTime(Duration.ofMillis(millis));
  }

  /**
   * Formats each header as {@code name=value}, except {@code sluice-origin}, which {@link
   * SendBackOriginTest} covers.
   */
  static List<String> formatHeaders(TestRecord<?, ?> record) {
    return Stream.of(record.headers().toArray())
        .filter(header -> !header.key().equals("sluice-origin"))
        .map(header -> header.key() + "=" + new String(header.value(), UTF_8))
        .toList();
  }

  @Override
  public void close() {
    driver.close();
  }
}
