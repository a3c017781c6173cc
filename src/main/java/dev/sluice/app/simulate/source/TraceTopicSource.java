package dev.sluice.app.simulate.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRangeReader;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.internal.event.RecordOrigin;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads the currently committed records of the input topics into a {@link Trace}. It joins no
 * consumer group and commits no offsets.
 */
public final class TraceTopicSource {
  /**
   * Reading a partition stops after this many consecutive records past the end of the range.
   * Timestamps are not monotonic, so a single outlier must not stop it.
   */
  private static final int MAX_RECORDS_PAST_RANGE = 10_000;

  private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(60);

  private static final Map<String, Object> BULK_READ_SETTINGS =
      Map.of(
          ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG,
          false,
          ConsumerConfig.MAX_POLL_RECORDS_CONFIG,
          2000,
          ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG,
          2 << 20,
          ConsumerConfig.FETCH_MAX_BYTES_CONFIG,
          8 << 20,
          ConsumerConfig.RECEIVE_BUFFER_CONFIG,
          -1);

  private final Trace trace;
  private final RecordFieldExtractor fieldExtractor;
  private final long[] traceRow;
  private final long maxTimestampMs = System.currentTimeMillis() + RecordOrigin.MAX_AHEAD_MS;
  private long invalidTimestampCount;

  /** The number of consecutive records past the end of the range, by topic and partition. */
  private final Map<String, int[]> pastRangeCounts;

  private TraceTopicSource(Configuration config, Collection<TopicInfo> inputs, Trace trace) {
    pastRangeCounts =
        inputs.stream().collect(toMap(TopicInfo::name, input -> new int[input.partitionCount()]));
    this.trace = trace;
    fieldExtractor = new RecordFieldExtractor(config, trace);
    traceRow = new long[trace.layout.getWidth()];
  }

  public static void readTopics(
      Configuration config, Collection<TopicInfo> inputs, Trace trace, ProgressListener progress) {
    TraceTopicSource source = new TraceTopicSource(config, inputs, trace);
    List<TopicPartition> partitions = TopicInfo.listAllPartitions(inputs);
    try (KafkaConsumer<byte[], byte[]> consumer =
        new TopicRecordClient(config.kafka()).createConsumer(BULK_READ_SETTINGS)) {
      source.readToEnd(source.openRange(consumer, partitions), progress);
    }
    if (source.invalidTimestampCount > 0) {
      trace.addNote(
          "Records skipped because their timestamp is invalid or more than an hour in the future: %,d.",
          source.invalidTimestampCount);
    }
  }

  /** Seeks to the start of the time range, and returns a reader up to the current end offsets. */
  private TopicRangeReader openRange(
      KafkaConsumer<byte[], byte[]> consumer, List<TopicPartition> partitions) {
    consumer.assign(partitions);
    Map<TopicPartition, Long> endOffsets = consumer.endOffsets(partitions);
    long fromMs = trace.getRange().fromMs();
    if (fromMs > 0) {
      consumer
          .offsetsForTimes(partitions.stream().collect(toMap(partition -> partition, _ -> fromMs)))
          .forEach((partition, firstOffset) ->
              consumer.seek(
                  partition,
                  firstOffset == null
                      ? requireNonNull(endOffsets.get(partition))
                      : firstOffset.offset()));
    }
    return new TopicRangeReader(consumer, endOffsets, IDLE_TIMEOUT);
  }

  private void readToEnd(TopicRangeReader reader, ProgressListener progress) {
    double totalCount = (double) reader.getRemainingOffsetCount();
    while (!reader.isComplete()) {
      progress.onProgress(
          "Reading",
          trace.getEventCount(),
          1 - (double) reader.getRemainingOffsetCount() / totalCount);
      reader.pollOnce(record -> addRecord(record, reader));
    }
  }

  private void addRecord(ConsumerRecord<byte[], byte[]> record, TopicRangeReader reader) {
    long timeMs = record.timestamp();
    if (timeMs < 0 || timeMs > maxTimestampMs) {
      invalidTimestampCount++;
      return;
    }
    int[] countsByPartition = requireNonNull(pastRangeCounts.get(record.topic()));
    if (timeMs < trace.getRange().toMs()) {
      countsByPartition[record.partition()] = 0;
    } else if (++countsByPartition[record.partition()] == MAX_RECORDS_PAST_RANGE) {
      reader.completePartition(new TopicPartition(record.topic(), record.partition()));
    }
    if (trace.getRange().contains(timeMs)) {
      int sizeBytes =
          Math.max(0, record.serializedKeySize()) + Math.max(0, record.serializedValueSize());
      trace.addEvent(timeMs, fieldExtractor.extractFields(record, traceRow), sizeBytes, traceRow);
    }
  }
}
