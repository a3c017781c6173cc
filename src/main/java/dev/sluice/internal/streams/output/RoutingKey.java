package dev.sluice.internal.streams.output;

import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.jspecify.annotations.Nullable;

/** The key of a record that is forwarded to a sink, with the target topic and partition. */
public record RoutingKey(String topic, int partition, byte @Nullable [] key) {
  /** Returns a serde that serializes only {@code key}. It does not support deserialization. */
  public static Serde<RoutingKey> createSerde() {
    return Serdes.serdeFrom(
        (_, routingKey) -> routingKey.key(),
        (_, _) -> {
          throw new UnsupportedOperationException("RoutingKey does not support deserialization");
        });
  }
}
