package dev.sluice.internal.streams.output;

import dev.sluice.internal.streams.record.TenantPartitioner;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.streams.processor.StreamPartitioner;

/** Creates the partitioners of the limiter's sinks. */
// Streams 4.4 deprecates the partitioner's only abstract method, so a lambda cannot avoid it.
@SuppressWarnings("removal")
public final class Partitioners {
  /** Precomputed results for low partition numbers, to avoid an allocation per record. */
  private static final List<Optional<Set<Integer>>> CACHED_RESULTS =
      IntStream.range(0, 1024).mapToObj(partition -> Optional.of(Set.of(partition))).toList();

  private Partitioners() {}

  public static StreamPartitioner<byte[], byte[]> createTenantPartitioner() {
    return (_, tenant, _, partitionCount) ->
        toResult(TenantPartitioner.getPartition(tenant, partitionCount));
  }

  public static StreamPartitioner<RoutingKey, byte[]> createModuloPartitioner() {
    return (_, routingKey, _, partitionCount) -> toResult(routingKey.partition() % partitionCount);
  }

  /**
   * Returns the partitioner of the retry topic. It never wraps the partition number, because a
   * probe must return to the task that sent it.
   */
  public static StreamPartitioner<RoutingKey, byte[]> createExactPartitioner() {
    return (topic, routingKey, _, partitionCount) -> {
      if (routingKey.partition() >= partitionCount) {
        throw new IllegalStateException(
            "retry topic %s has %d partitions, fewer than its limiter, which writes to partition %d. Add partitions to the topic"
                .formatted(topic, partitionCount, routingKey.partition()));
      }
      return toResult(routingKey.partition());
    };
  }

  private static Optional<Set<Integer>> toResult(int partition) {
    return partition < CACHED_RESULTS.size()
        ? CACHED_RESULTS.get(partition)
        : Optional.of(Set.of(partition));
  }
}
