package dev.sluice.internal.streams.config;

import dev.sluice.internal.streams.spec.TopologyNames;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/**
 * Replaces a negative timestamp on the rekey and shares topics with 0. Streams reads a repartition
 * topic with {@code FailOnInvalidTimestamp}, which cannot be configured, so one such record would
 * fail its task at every start.
 */
public final class RepartitionTimestampInterceptor implements ConsumerInterceptor<byte[], byte[]> {
  @Override
  public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
    ConsumerRecords<byte[], byte[]> result = records;
    for (TopicPartition partition : records.partitions()) {
      if (TopologyNames.isRepartitionTopic(partition.topic())
          && records.records(partition).stream().anyMatch(record -> record.timestamp() < 0)) {
        result = replaceTimestamps(result, partition);
      }
    }
    return result;
  }

  private static ConsumerRecords<byte[], byte[]> replaceTimestamps(
      ConsumerRecords<byte[], byte[]> records, TopicPartition target) {
    Map<TopicPartition, List<ConsumerRecord<byte[], byte[]>>> recordsByPartition = new HashMap<>();
    records
        .partitions()
        .forEach(partition -> recordsByPartition.put(partition, records.records(partition)));
    recordsByPartition.put(
        target,
        records.records(target).stream()
            .map(record ->
                new ConsumerRecord<>(
                    record.topic(),
                    record.partition(),
                    record.offset(),
                    Math.max(0, record.timestamp()),
                    record.timestampType(),
                    record.serializedKeySize(),
                    record.serializedValueSize(),
                    record.key(),
                    record.value(),
                    record.headers(),
                    record.leaderEpoch()))
            .toList());
    return new ConsumerRecords<>(recordsByPartition, records.nextOffsets());
  }

  @Override
  public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
