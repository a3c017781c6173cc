package dev.sluice.internal.streams.record;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.TopicLimits;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.internal.AbstractRecords;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TargetTopicTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 40, 63, 64, 8100, 8191, 8192, 1_048_500, 1_048_576, 5_000_000})
  void computesSameBatchSizeAsKafka(int valueBytes) {
    byte[] value = new byte[valueBytes];
    Headers headers = new RecordHeaders().add("größe", new byte[70]).add("none", null);
    int batchBytes =
        MemoryRecords.withRecords(
                Compression.NONE, new SimpleRecord(1L, null, value, headers.toArray()))
            .sizeInBytes();
    int producerEstimateBytes =
        AbstractRecords.estimateSizeInBytesUpperBound(
            (byte) 2, CompressionType.NONE, null, value, headers.toArray());

    assertThat(RecordSizes.computeUncompressedBatchBytes(null, value, headers))
        .isEqualTo(batchBytes);
    assertThat(producerEstimateBytes - batchBytes).isBetween(0, TargetTopic.PRODUCER_MARGIN_BYTES);
  }

  @ParameterizedTest
  @CsvSource({
    // producer codec, topic codec, max.decompressed.message.bytes, fits, codec that is requested
    "zstd, producer,     9000000, true,",
    "gzip, gzip,         9000000, true,",
    "lz4,  gzip,         9000000, true,",
    "zstd, uncompressed, 9000000, false,",
    "zstd, producer,     1500000, false,",
    "none, producer,     9000000, false, zstd",
    "none, gzip,         9000000, false, gzip",
    "none, uncompressed, 9000000, false,"
  })
  void acceptsLargeRecordOnlyIfBrokerStoresItCompressed(
      String producerCodec,
      String topicCodec,
      int maxDecompressedBytes,
      boolean expectedAccepted,
      String expectedCodec) {
    AtomicReference<String> requestedCodec = new AtomicReference<>();
    TargetTopic topic =
        new TargetTopic(
            "t",
            new TopicLimits(1 << 20, false, 0, 0, 0, topicCodec, maxDecompressedBytes),
            RecordSizes.MAX_EVENT_BYTES,
            Compression.of(producerCodec).build(),
            requestedCodec::set);
    byte[] incompressible = new byte[1_100_000];
    new Random(1).nextBytes(incompressible);

    assertThat(topic.acceptsRecord(null, incompressible, new RecordHeaders())).isFalse();
    assertThat(requestedCodec).hasNullValue();
    assertThat(topic.acceptsRecord(null, new byte[2_000_000], new RecordHeaders()))
        .isEqualTo(expectedAccepted);
    assertThat(requestedCodec).hasValue(expectedCodec);
  }
}
