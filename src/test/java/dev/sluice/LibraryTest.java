package dev.sluice;

import static dev.sluice.DriverFixture.createKeyedLimiter;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TestInputTopic;
import org.apache.kafka.streams.TestOutputTopic;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the public API as a Kafka Streams application uses it. */
class LibraryTest {
  private static final Limit ONE_PER_SECOND = Limit.tokenBucket("1/s", 1);
  private static final Consumed<String, String> STRING_SERDES =
      Consumed.with(Serdes.String(), Serdes.String());

  @Test
  void chainsTwoTypedLimiters() {
    try (TopologyTestDriver driver =
        DriverFixture.createDriver(
            ChainedLimitersApplication.buildTopology("orders", 4), Sluice.streamsSettings())) {
      TestInputTopic<String, ChainedLimitersApplication.Order> in =
          driver.createInputTopic(
              "orders",
              new StringSerializer(),
              ChainedLimitersApplication.ORDER_SERDE.serializer());
      TestOutputTopic<String, ChainedLimitersApplication.Order> out =
          driver.createOutputTopic(
              "orders-allowed",
              new StringDeserializer(),
              ChainedLimitersApplication.ORDER_SERDE.deserializer());
      for (int id = 0; id < 300; id++) {
        in.pipeInput("key-" + id, new ChainedLimitersApplication.Order(id, "acme", 20));
      }
      assertThat(out.getQueueSize()).isEqualTo(150);
      driver.advanceWallClockTime(Duration.ofMillis(500));
      assertThat(out.getQueueSize()).isEqualTo(225);
      driver.advanceWallClockTime(Duration.ofMillis(500));

      assertThat(out.readValuesToList())
          .extracting(ChainedLimitersApplication.Order::id)
          .hasSize(300)
          .isSorted();
    }
  }

  @Test
  void doesNotSerializeEventsThatPassImmediately() {
    Serde<String> failingSerde =
        Serdes.serdeFrom(
            (_, _) -> {
              throw new AssertionError("serialized");
            },
            new StringDeserializer());
    StreamsBuilder builder = new StreamsBuilder();
    List<String> releasedValues = new ArrayList<>();
    Sluice.named("t", failingSerde, failingSerde)
        .tenant((key, _, _) -> key)
        .policies(Policies.of(Policy.named("default").limits(ONE_PER_SECOND)))
        .partitions(1)
        .throttle(builder, builder.stream("in", STRING_SERDES))
        .allowed()
        .foreach((_, value) -> releasedValues.add(value));
    try (TopologyTestDriver driver =
        DriverFixture.createDriver(builder, Sluice.streamsSettings())) {
      driver
          .createInputTopic("in", new StringSerializer(), new StringSerializer())
          .pipeInput("acme", "v");
    }

    assertThat(releasedValues).containsExactly("v");
  }

  @ParameterizedTest
  @ValueSource(strings = {StreamsConfig.NO_OPTIMIZATION, StreamsConfig.OPTIMIZE})
  void repartitionsBeforeDownstreamAggregation(String optimization) {
    Properties settings = new Properties();
    settings.put(StreamsConfig.TOPOLOGY_OPTIMIZATION_CONFIG, optimization);
    StreamsBuilder builder = new StreamsBuilder();
    createKeyedLimiter(ONE_PER_SECOND)
        .throttle(builder, builder.stream("in", STRING_SERDES).selectKey((_, value) -> value))
        .allowed()
        .groupByKey(Grouped.with("by-key", Serdes.String(), Serdes.String()))
        .count();

    assertThat(builder.build(settings).describe().toString()).contains("topic: by-key-repartition");
  }

  @Test
  void appliesSuppliedPolicyChangeToWaitingEvents() {
    AtomicReference<Policies> policies =
        new AtomicReference<>(Policies.of(Policy.named("p").limits(Limit.fixedWindow("1/d"))));
    try (DriverFixture fixture =
        new DriverFixture(createKeyedLimiter(ONE_PER_SECOND).policies(policies::get))) {
      IntStream.range(0, 5).forEach(i -> fixture.pipeRecord("in", "acme", "v" + i));
      assertThat(fixture.throttled.stats().waitingEvents()).isEqualTo(4);
      policies.set(Policies.of(Policy.named("p").limits(Limit.fixedWindow("3/d"))));
      fixture.advanceClock(200);

      assertThat(fixture.readValues("out")).containsExactly("v0", "v1", "v2");
    }
  }

  @Test
  void sumsCostsFromFunctionsAndHeaders() {
    Limit limit = Limit.fixedWindow("10/d").withCost(Cost.of("length", "header:extra").orElse(0));
    Sluice<String, String> sluice =
        createKeyedLimiter(Policy.named("p").excess(Excess.REJECT).limits(limit))
            .cost("length", (_, value, _) -> value.length() / 2.0);
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      fixture.pipeRecord("in", "acme", "seven..", "extra", " 3 ");
      fixture.pipeRecord("in", "acme", null);
      fixture.pipeRecord("in", "acme", "six...");
      fixture.pipeRecord("in", "acme", "1");

      assertThat(fixture.readValues("out")).containsExactly("seven..", "six...");
      assertThat(
              fixture.readRecords("t-dlt").stream()
                  .flatMap(deadLetter -> DriverFixture.formatHeaders(deadLetter).stream()))
          .containsSubsequence("sluice-reason=bad-cost", "sluice-reason=over-limit");
    }
  }

  @Test
  void flushesStateWithZeroSizeStreamsCache() {
    StreamsBuilder builder = new StreamsBuilder();
    createKeyedLimiter(Limit.fixedWindow("1/d"))
        .throttle(builder, builder.stream("in", STRING_SERDES))
        .allowedTo("out");
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
    try (TopologyTestDriver driver = DriverFixture.createDriver(builder, settings)) {
      TestInputTopic<String, String> in =
          driver.createInputTopic("in", new StringSerializer(), new StringSerializer());
      IntStream.range(0, 3).forEach(_ -> in.pipeInput("acme", "v"));

      try (KeyValueIterator<Object, Object> segments = driver.getKeyValueStore("t-backlog").all()) {
        assertThat(segments).toIterable().hasSize(2);
      }
    }
  }

  @Test
  void routesBySourceTopicWithDefaultOutput() {
    StreamsBuilder builder = new StreamsBuilder();
    createKeyedLimiter(ONE_PER_SECOND)
        .throttle(builder, builder.stream("in", STRING_SERDES))
        .allowedTo(Map.of("in", "in-allowed"), "other");
    try (TopologyTestDriver driver =
        DriverFixture.createDriver(builder, Sluice.streamsSettings())) {
      for (String topic : List.of("in", "t-retry")) {
        driver
            .createInputTopic(topic, new StringSerializer(), new StringSerializer())
            .pipeInput(topic, "v");
      }

      driver.advanceWallClockTime(Duration.ofSeconds(1));
      assertThat(driver.producedTopicNames()).contains("in-allowed", "other");
    }
  }

  @Test
  void deadLettersWaitingEventThatFailsDeserialization() {
    Serde<String> integerOnlySerde =
        Serdes.serdeFrom(
            new StringSerializer(),
            (_, bytes) -> Integer.valueOf(new String(bytes, UTF_8)).toString());
    Sluice<String, String> sluice =
        Sluice.named("t", Serdes.String(), integerOnlySerde)
            .tenant((key, _, _) -> key)
            .policies(Policies.of(Policy.named("default").limits(ONE_PER_SECOND)))
            .partitions(1);
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      Stream.of("1", "old schema", "3").forEach(value -> fixture.pipeRecord("in", "acme", value));
      fixture.advanceClock(1000);

      assertThat(fixture.readValues("t-dlt")).containsExactly("old schema");
      assertThat(fixture.readValues("out")).containsExactly("1", "3");
    }
  }

  @Test
  void listsRequiredTopics() {
    try (DriverFixture fixture = new DriverFixture(createKeyedLimiter(ONE_PER_SECOND))) {
      List<RequiredTopic> topics = fixture.throttled.requiredTopics();

      assertThat(topics).extracting(RequiredTopic::name).containsExactly("t-retry", "t-dlt", "out");
      assertThat(topics).extracting(RequiredTopic::partitions).containsOnly(3);
      assertThat(topics.get(1).settings()).containsEntry("retention.ms", "2592000000");
    }
  }

  @Test
  void rejectsHostWithoutExactlyOnce() {
    StreamsBuilder builder = new StreamsBuilder();
    createKeyedLimiter(ONE_PER_SECOND)
        .throttle(builder, builder.stream("in", STRING_SERDES))
        .allowedTo("out");

    assertThatThrownBy(() -> DriverFixture.createDriver(builder, new Properties()))
        .rootCause()
        .hasMessageContaining("needs processing.guarantee=exactly_once_v2");
  }

  @Test
  void rejectsIncompleteLimiter() {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, String> in = builder.stream("in", STRING_SERDES);

    assertThatThrownBy(
            () -> Sluice.named("t", Serdes.String(), Serdes.String()).throttle(builder, in))
        .hasMessageContaining("has no tenant");
    assertThatThrownBy(() ->
            createKeyedLimiter(ONE_PER_SECOND.withCost(Cost.of("tokens"))).throttle(builder, in))
        .hasMessageContaining("no such cost");
    createKeyedLimiter(ONE_PER_SECOND).throttle(builder, in);
    assertThatThrownBy(() -> DriverFixture.createDriver(builder, Sluice.streamsSettings()))
        .rootCause()
        .hasMessageContaining("has no output");
  }

  @Test
  void rejectsRetryOrDeadLetterTopicAsOutput() {
    StreamsBuilder builder = new StreamsBuilder();
    Throttled<String, String> throttled =
        DriverFixture.createKeyedLimiter(Limit.leakyBucket("1/s"))
            .throttle(builder, builder.stream("in"));

    assertThatThrownBy(() -> throttled.allowedTo("t-retry")).hasMessageContaining("its own topic");
    assertThatThrownBy(() -> throttled.allowedTo(Map.of("in", "t-dlt"), "out"))
        .hasMessageContaining("its own topic");
  }
}
