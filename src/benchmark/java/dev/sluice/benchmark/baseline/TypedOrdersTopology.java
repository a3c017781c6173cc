package dev.sluice.benchmark.baseline;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.sluice.Sluice;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;

/** A topology that deserializes and serializes JSON orders, with or without Sluice's library. */
final class TypedOrdersTopology {
  private static final ObjectMapper JSON = new ObjectMapper();

  record Order(String id, String type, String customer, String note) {}

  private TypedOrdersTopology() {}

  static Topology buildTopology(JobConfig job) {
    Serde<Order> serde =
        Serdes.serdeFrom(
            TypedOrdersTopology::serializeOrder, TypedOrdersTopology::deserializeOrder);
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, Order> orders =
        builder.stream(job.getInputTopic(), Consumed.with(Serdes.String(), serde));
    if (job.implementation() == Implementation.LIBRARY) {
      Limit limit = Limit.tokenBucket(job.rate(), job.burst());
      Sluice.named("orders", Serdes.String(), serde)
          .tenant((_, order, _) -> order.customer())
          .policies(Policies.of(Policy.named("default").limits(limit)))
          .partitions(job.partitionCount())
          .retryTopic(job.getRetryTopic())
          .deadLetterTopic(job.getDeadLetterTopic())
          .throttle(builder, orders)
          .allowedTo(job.getOutputTopic());
    } else {
      orders.to(job.getOutputTopic(), Produced.with(Serdes.String(), serde));
    }
    return builder.build();
  }

  private static byte[] serializeOrder(String topic, Order order) {
    try {
      return JSON.writeValueAsBytes(order);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Order deserializeOrder(String topic, byte[] json) {
    try {
      return JSON.readValue(json, Order.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
