package dev.sluice.app.deadletter;

import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.streams.record.DeadLetterHeaders;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Writes one transaction of a redrive: the records for the retry topic, and their offset commit.
 */
final class RedriveSender implements AutoCloseable {
  private static final int TRANSACTION_TIMEOUT_MS = 10_000;
  private static final int MAX_BATCH_BYTES = 256 << 10;

  private final TopicInfo retryTopic;
  private final KafkaProducer<byte[], byte[]> producer;
  private final int maxUnflushedBytes;
  private long unflushedBytes;

  RedriveSender(String deploymentName, TopicRecordClient recordClient, TopicInfo retryTopic) {
    this.retryTopic = retryTopic;
    TopicLimits limits = retryTopic.getLimits();
    maxUnflushedBytes = Math.min(limits.maxMessageBytes(), limits.maxDecompressedBytes());
    long maxRequestBytes =
        DeadLetterHeaders.getMaxRecordBytes(limits.maxMessageBytes()) + MAX_BATCH_BYTES;
    Map<String, Object> settings = new HashMap<>();
    settings.put(ProducerConfig.TRANSACTIONAL_ID_CONFIG, deploymentName + "-redrive");
    settings.put(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, TRANSACTION_TIMEOUT_MS);
    settings.put(ProducerConfig.BATCH_SIZE_CONFIG, Math.min(MAX_BATCH_BYTES, maxUnflushedBytes));
    settings.put(ProducerConfig.BUFFER_MEMORY_CONFIG, maxRequestBytes);
    settings.put(
        ProducerConfig.MAX_REQUEST_SIZE_CONFIG, (int) Math.min(maxRequestBytes, Integer.MAX_VALUE));
    settings.put(ProducerConfig.COMPRESSION_TYPE_CONFIG, DeadLetterHeaders.selectCodec(limits));
    // Record sizes are checked at the default compression levels, so the producer must use them.
    Map<String, Object> defaults = ProducerConfig.configDef().defaultValues();
    Stream.of(
            ProducerConfig.COMPRESSION_GZIP_LEVEL_CONFIG,
            ProducerConfig.COMPRESSION_LZ4_LEVEL_CONFIG,
            ProducerConfig.COMPRESSION_ZSTD_LEVEL_CONFIG)
        .forEach(name -> settings.put(name, defaults.get(name)));
    producer = recordClient.createProducer(settings);
  }

  /**
   * Fences any other redrive and ends its transaction, so the offsets that are read next are final.
   */
  void beginTransaction() {
    producer.initTransactions();
    producer.beginTransaction();
  }

  /** Sends {@code record}, which must fit the retry topic as a single-record batch. */
  void sendRecord(int sourcePartition, DeadLetterHeaders.DeadLetterRecord record) {
    // The producer fills a batch by an estimated compression ratio, so a batch could exceed the
    // topic's size limit.
    long recordBytes = record.getMaxBatchBytes();
    if (unflushedBytes + recordBytes > maxUnflushedBytes) {
      producer.flush();
      unflushedBytes = 0;
    }
    unflushedBytes += recordBytes;
    // The send result is ignored, because a failed send also fails the commit.
    var _ =
        producer.send(
            new ProducerRecord<>(
                retryTopic.name(),
                sourcePartition % retryTopic.partitionCount(),
                record.key(),
                record.value(),
                record.headers()));
  }

  void commitTransaction(List<ProducerRecord<byte[], byte[]>> offsetCommitRecords) {
    for (ProducerRecord<byte[], byte[]> record : offsetCommitRecords) {
      var _ = producer.send(record);
    }
    producer.commitTransaction();
  }

  @Override
  public void close() {
    producer.close();
  }
}
