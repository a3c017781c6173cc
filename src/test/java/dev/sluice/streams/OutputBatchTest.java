package dev.sluice.streams;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.Sluice;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.Consumed;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputBatchTest {
  @Test
  void batchedLimiterFailsWithOrdinaryProducer(@TempDir Path stateDirectory) {
    StreamsBuilder builder = new StreamsBuilder();
    Sluice.batched("batch")
        .binaryTenant((key, _, _) -> key)
        .policies(Policies.of(Policy.named("default").limits(Limit.tokenBucket("100/s", 10))))
        .partitions(1)
        .throttle(
            builder, builder.stream("in", Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())))
        .allowedTo("out");
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "batch");
    settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDirectory.toString());
    try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), settings)) {
      var input =
          driver.createInputTopic("in", new ByteArraySerializer(), new ByteArraySerializer());

      assertThatThrownBy(() -> input.pipeInput(new byte[] {'a'}, new byte[1]))
          .rootCause()
          .hasMessageContaining("has not sent an OutputBatch for topic out");
    }
  }
}
