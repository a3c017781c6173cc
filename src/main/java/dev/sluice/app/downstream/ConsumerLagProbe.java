package dev.sluice.app.downstream;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.policy.Health;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Measures a consumer group's lag on the output topics, in events. Transaction markers also occupy
 * offsets, so the probe scans the unconsumed range in order to exclude them.
 */
final class ConsumerLagProbe implements HealthProbe {
  private static final int TIMEOUT_MS = 3000;
  private static final long POLL_INTERVAL_MS = 200;
  private static final long IDLE_POLL_INTERVAL_MS = 1000;
  private static final long IDLE_THRESHOLD_MS = 10_000;
  private static final long SCAN_BUDGET_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final ConsumerGroupAdmin group;
  private final String groupId;
  private final List<TopicInfo> outputs;
  private final TopicRecordClient recordClient;
  private final Map<TopicPartition, PartitionLagEstimator> estimators = new HashMap<>();
  private @Nullable KafkaConsumer<byte[], byte[]> scanConsumer;
  private Map<TopicPartition, ConsumerGroupAdmin.UnreadRange> previousRanges = Map.of();
  private long lastChangeMs;

  /** The last time at which the group had committed offsets or had no lag. */
  private long lastValidOffsetsMs = System.currentTimeMillis();

  ConsumerLagProbe(
      ConsumerGroupAdmin group,
      String groupId,
      List<TopicInfo> outputs,
      TopicRecordClient recordClient) {
    this.group = group;
    this.groupId = groupId;
    this.outputs = outputs;
    this.recordClient = recordClient;
  }

  @Override
  public String getFailureMessagePrefix() {
    return "The lag of group " + groupId + " is unknown";
  }

  @Override
  public ProbeResult measureHealth() {
    Map<TopicPartition, ConsumerGroupAdmin.UnreadRange> unreadRanges =
        new HashMap<>(group.fetchUnreadRanges(outputs, TIMEOUT_MS));
    long nowMs = System.currentTimeMillis();
    Set<String> consumedTopics =
        unreadRanges.entrySet().stream()
            .filter(entry -> entry.getValue().hasCommitted())
            .map(entry -> entry.getKey().topic())
            .collect(toSet());
    // A group may consume only some of the output topics.
    unreadRanges
        .keySet()
        .removeIf(
            partition -> !consumedTopics.isEmpty() && !consumedTopics.contains(partition.topic()));
    estimators.keySet().retainAll(unreadRanges.keySet());
    unreadRanges.forEach((partition, range) ->
        estimators
            .computeIfAbsent(partition, _ -> new PartitionLagEstimator())
            .updateOffsets(range, nowMs));
    scanForEventFreeOffsets();
    estimators.values().forEach(partition -> partition.updateLagEstimate(nowMs));
    lastChangeMs = unreadRanges.equals(previousRanges) ? lastChangeMs : nowMs;
    previousRanges = unreadRanges;
    Health.Reading reading = computeTotalLag(nowMs);
    lastValidOffsetsMs =
        consumedTopics.isEmpty() && reading.value() > 0 ? lastValidOffsetsMs : nowMs;
    return new ProbeResult(
        reading,
        nowMs - lastValidOffsetsMs > IDLE_THRESHOLD_MS
            ? "Group %s has committed no offset on the output, so every record there counts as lag. Start the consumer, or check `consumer-group`"
                .formatted(groupId)
            : null,
        nowMs - lastChangeMs > IDLE_THRESHOLD_MS ? IDLE_POLL_INTERVAL_MS : POLL_INTERVAL_MS);
  }

  private Health.Reading computeTotalLag(long nowMs) {
    double totalLag = 0;
    double totalWeight = 0;
    double weightedAgeSumMs = 0;
    for (PartitionLagEstimator estimator : estimators.values()) {
      totalLag += (double) estimator.getLag();
      totalWeight += (double) estimator.getMeasurementWeight();
      weightedAgeSumMs +=
          (double) estimator.getMeasurementWeight()
              * (double) (nowMs - estimator.getMeasuredAtMs());
    }
    return new Health.Reading(
        totalLag, nowMs - Math.round(weightedAgeSumMs / Math.max(1, totalWeight)));
  }

  private void scanForEventFreeOffsets() {
    long startNanos = System.nanoTime();
    Map<TopicPartition, Long> startOffsets = findUnscannedOffsets();
    if (startOffsets.isEmpty()) {
      return;
    }
    if (scanConsumer == null) {
      scanConsumer =
          recordClient.createConsumer(
              Map.of(
                  ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG,
                  128 << 10,
                  ConsumerConfig.MAX_POLL_RECORDS_CONFIG,
                  10_000));
      startNanos = System.nanoTime() + 5 * SCAN_BUDGET_NANOS;
    }
    scanConsumer.assign(startOffsets.keySet());
    startOffsets.forEach(scanConsumer::seek);
    while (!findUnscannedOffsets().isEmpty()
        && System.nanoTime() - startNanos < SCAN_BUDGET_NANOS) {
      ConsumerRecords<byte[], byte[]> records = scanConsumer.poll(Duration.ofMillis(10));
      for (TopicPartition partition : startOffsets.keySet()) {
        PartitionLagEstimator estimator = requireNonNull(estimators.get(partition));
        records
            .records(partition)
            .forEach(record -> estimator.advanceScanPosition(record.offset(), true));
        estimator.advanceScanPosition(scanConsumer.position(partition), false);
      }
    }
  }

  private Map<TopicPartition, Long> findUnscannedOffsets() {
    Map<TopicPartition, Long> offsets = new HashMap<>();
    estimators.forEach((partition, estimator) ->
        estimator.findUnscannedOffset().ifPresent(offset -> offsets.put(partition, offset)));
    return offsets;
  }

  @Override
  public void close() {
    if (scanConsumer != null) {
      scanConsumer.close();
    }
  }
}
