package dev.sluice.benchmark.baseline;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.extract.JsonFieldExtractor;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/**
 * A baseline that copies the input to the output without a limiter. It repartitions by tenant if
 * the record key is not the tenant.
 */
final class PassThroughTopology {
  private static final Serde<byte[]> BYTES = Serdes.ByteArray();

  private PassThroughTopology() {}

  static Topology buildTopology(JobConfig job) {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<byte[], byte[]> events =
        builder.stream(job.getInputTopic(), Consumed.with(BYTES, BYTES));
    if (job.tenantLocation() != TenantLocation.KEY) {
      events =
          events
              .process(() -> new TenantKeyProcessor(job.tenantLocation()))
              .repartition(Repartitioned.with(BYTES, BYTES));
    }
    events.to(job.getOutputTopic(), Produced.with(BYTES, BYTES));
    return builder.build();
  }

  private static final class TenantKeyProcessor
      extends ContextualProcessor<byte[], byte[], byte[], byte[]> {
    private final JsonFieldExtractor tenantField =
        new JsonFieldExtractor("/" + TenantLocation.FIELD_NAME);
    private final TenantLocation tenantLocation;

    TenantKeyProcessor(TenantLocation tenantLocation) {
      this.tenantLocation = tenantLocation;
    }

    @Override
    public void process(Record<byte[], byte[]> event) {
      byte[] tenant =
          tenantLocation == TenantLocation.HEADER
              ? event.headers().lastHeader(TenantLocation.FIELD_NAME).value()
              : tenantField.extractText(event.value()).getBytes(UTF_8);
      context().forward(event.withKey(tenant));
    }
  }
}
