package dev.sluice;

import static dev.sluice.DriverFixture.createKeyedLimiter;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.net.http.HttpTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.errors.LogAndFailProcessingExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks that host settings and serde outages cannot lose events. */
class LibrarySafetyTest {
  private static final Limit LIMIT = Limit.tokenBucket("10/s", 10);

  /** A handler whose class does not tell Sluice whether it resumes. */
  public static final class CustomHandler extends LogAndFailProcessingExceptionHandler {}

  @ParameterizedTest
  @CsvSource({
    "auto.offset.reset, latest",
    "consumer.auto.offset.reset, latest",
    "main.consumer.auto.offset.reset, by_duration:PT1H"
  })
  void rejectsOffsetResetThatSkipsEvents(String name, String value) {
    assertThatThrownBy(
            () -> new DriverFixture(createKeyedLimiter(LIMIT), createSettings(name, value)))
        .rootCause()
        .hasMessageContaining("needs auto.offset.reset=earliest, because " + value);
  }

  @Test
  void rejectsResumingExceptionHandlerEvenIfTrusted() {
    Properties settings =
        createSettings(
            "processing.exception.handler",
            LogAndContinueProcessingExceptionHandler.class.getName());

    assertThatThrownBy(
            () -> new DriverFixture(createKeyedLimiter(LIMIT).trustExceptionHandler(), settings))
        .rootCause()
        .hasMessageContaining("rejects processing.exception.handler");
  }

  @Test
  void rejectsCustomExceptionHandlerUnlessTrusted() {
    String name = "processing.exception.handler";

    assertThatThrownBy(() ->
            new DriverFixture(createKeyedLimiter(LIMIT), createSettings(name, CustomHandler.class)))
        .rootCause()
        .hasMessageContaining("call trustExceptionHandler()");
    try (DriverFixture fixture =
        new DriverFixture(
            createKeyedLimiter(LIMIT).trustExceptionHandler(),
            createSettings(name, CustomHandler.class))) {
      fixture.pipeRecord("in", "acme", "event");
      assertThat(fixture.readValues("out")).containsExactly("event");
    }
  }

  static Stream<Exception> createOutageCauses() {
    return Stream.of(
        new ConnectException("Connection refused"),
        new IOException(new SocketTimeoutException("Read timed out")),
        new UnknownHostException("registry"),
        new HttpTimeoutException("request timed out"),
        new TimeoutException("503"),
        new AuthenticationException("401"));
  }

  @ParameterizedTest
  @MethodSource("createOutageCauses")
  void retainsBacklogWhileSerdeIsUnavailable(Exception cause) {
    AtomicBoolean isDeserializerDown = new AtomicBoolean();
    AtomicBoolean isSerializerDown = new AtomicBoolean();
    Serde<String> serde =
        Serdes.serdeFrom(
            (_, value) -> {
              throwIfDown(isSerializerDown, cause);
              return value.getBytes(UTF_8);
            },
            (_, bytes) -> {
              throwIfDown(isDeserializerDown, cause);
              return new String(bytes, UTF_8);
            });
    Sluice<String, String> sluice =
        Sluice.named("t", Serdes.String(), serde)
            .tenant((key, _, _) -> key)
            .policies(
                Policies.of(
                    Policy.named("default")
                        .limits(
                            LIMIT.withCost(Cost.of("header:cost").orElse(1)),
                            Limit.tokenBucket("100/s", 100).per("header:endpoint"))))
            .partitions(1);
    List<String> values = IntStream.range(0, 40).mapToObj(Integer::toString).toList();
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      values.forEach(value -> fixture.pipeRecord("in", "acme", value));
      for (AtomicBoolean isDown : List.of(isDeserializerDown, isSerializerDown)) {
        isDown.set(true);
        IntStream.range(0, 5).forEach(_ -> fixture.advanceClock(1000));
        assertThat(fixture.throttled.stats().waitingEvents()).isEqualTo(30);
        isDown.set(false);
      }
      IntStream.range(0, 5).forEach(_ -> fixture.advanceClock(1000));

      assertThat(fixture.readValues("out")).isEqualTo(values);
      assertThat(fixture.readValues("t-dlt")).isEmpty();
    }
  }

  @Test
  void failsTaskOnSerdeOutageInTenantFunction() {
    Sluice<String, String> sluice =
        createKeyedLimiter(LIMIT)
            .tenant((_, _, _) -> {
              throw new SerializationException(
                  "no schema", new ConnectException("Connection refused"));
            });
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      assertThatThrownBy(() -> fixture.pipeRecord("in", "acme", "event"))
          .hasRootCauseInstanceOf(ConnectException.class);
    }
  }

  @Test
  void deadLettersEventOnNetworkErrorInUserFunction() {
    Sluice<String, String> sluice =
        createKeyedLimiter(LIMIT)
            .tenant((_, value, _) -> {
              throw new IllegalStateException(new UnknownHostException(value));
            });
    try (DriverFixture fixture = new DriverFixture(sluice)) {
      fixture.pipeRecord("in", "acme", "[invalid");

      assertThat(fixture.readValues("t-dlt")).containsExactly("[invalid");
    }
  }

  @Test
  void keepsOldTimestampInAllowedStream() {
    StreamsBuilder builder = new StreamsBuilder();
    List<Long> timestamps = new ArrayList<>();
    createKeyedLimiter(LIMIT)
        .throttle(builder, builder.stream("in", Consumed.with(Serdes.String(), Serdes.String())))
        .allowed()
        .process(() -> record -> timestamps.add(record.timestamp()));
    try (TopologyTestDriver driver =
        DriverFixture.createDriver(builder, Sluice.streamsSettings())) {
      driver
          .createInputTopic("in", new StringSerializer(), new StringSerializer())
          .pipeInput("acme", "event", 1000);
    }

    assertThat(timestamps).containsExactly(1000L);
  }

  private static void throwIfDown(AtomicBoolean isDown, Exception cause) {
    if (isDown.get()) {
      throw new SerializationException("Error retrieving schema", cause);
    }
  }

  private static Properties createSettings(String name, Object value) {
    Properties settings = Sluice.streamsSettings();
    settings.put(name, value);
    return settings;
  }
}
