package dev.sluice.it.library;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.Sluice;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.net.ConnectException;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the library in a host application with lossy settings or a temporarily failing serde. */
@IntegrationTest
class LibrarySafetyIT {
  @TempDir Path directory;

  @Test
  void retainsBacklogDuringSerdeOutage() {
    AtomicBoolean isDown = new AtomicBoolean(true);
    AtomicInteger failureCount = new AtomicInteger();
    Serde<byte[]> serde =
        Serdes.serdeFrom(
            new ByteArraySerializer(),
            (_, bytes) -> {
              if (isDown.get()) {
                failureCount.incrementAndGet();
                throw new SerializationException("no schema", new ConnectException("refused"));
              }
              return bytes;
            });
    try (KafkaStreams streams =
            createHostApplication("serde-down", serde, Sluice.streamsSettings());
        TrafficDriver traffic = TrafficDriver.forInput("serde-down")) {
      streams.start();
      IntStream.range(0, 1000).forEach(_ -> traffic.sendEvent("a", 0));
      traffic.pollUntil("three attempts", () -> failureCount.get() >= 3);
      isDown.set(false);
      traffic.awaitAllEvents();

      assertThat(traffic.history.deadLetters).isEmpty();
      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      GuaranteeAssertions.assertOrder(traffic.history);
      assertThat(streams.state()).isEqualTo(KafkaStreams.State.RUNNING);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "skipping, auto.offset.reset, latest",
    "resuming, processing.exception.handler, org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler"
  })
  void rejectsLossySettingAtStart(String inputTopic, String name, String value) {
    Properties settings = Sluice.streamsSettings();
    settings.put(name, value);
    CompletableFuture<Throwable> failure = new CompletableFuture<>();
    try (KafkaStreams streams = createHostApplication(inputTopic, Serdes.ByteArray(), settings)) {
      streams.setUncaughtExceptionHandler(exception -> {
        failure.complete(exception);
        return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
      });
      streams.start();
      Waits.waitUntil("the stream thread to fail", failure::isDone);

      assertThat(failure.join()).rootCause().hasMessageContainingAll(name, value);
    }
  }

  private KafkaStreams createHostApplication(
      String inputTopic, Serde<byte[]> valueSerde, Properties settings) {
    Stream.of("", "-allowed", "-retry", "-dlt")
        .forEach(suffix -> getBroker().createTopic(inputTopic + suffix, 1));
    StreamsBuilder builder = new StreamsBuilder();
    Sluice.named(inputTopic, Serdes.String(), valueSerde)
        .tenant((key, _, _) -> key)
        .policies(Policies.of(Policy.named("default").limits(Limit.tokenBucket("200/s", 10))))
        .partitions(1)
        .throttle(
            builder, builder.stream(inputTopic, Consumed.with(Serdes.String(), Serdes.ByteArray())))
        .allowedTo(inputTopic + "-allowed");
    settings.put("application.id", inputTopic + "-host");
    settings.put("bootstrap.servers", getBroker().bootstrapServers);
    settings.put("state.dir", directory.toString());
    return new KafkaStreams(builder.build(), settings);
  }
}
