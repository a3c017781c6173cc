package dev.sluice.internal.streams.config;

import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.streams.record.RecordSizes;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.internal.streams.spec.TopologyNames;
import dev.sluice.limit.Limit;
import dev.sluice.streams.SharedRocksDbMemory;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.errors.LogAndFailProcessingExceptionHandler;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lists the Streams settings that a limiter recommends, and validates those that it requires. */
public final class StreamsConfigRequirements {
  private static final Logger LOG = LoggerFactory.getLogger(StreamsConfigRequirements.class);

  private static final int POLL_MS = 10;
  private static final int MAX_FETCH_BYTES =
      (int) Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 64);

  private StreamsConfigRequirements() {}

  public static Map<String, Object> getRecommendedSettings() {
    Map<String, Object> settings = new LinkedHashMap<>();
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    // An idle stream thread releases events once per poll, and a release may be at most 50 ms late.
    settings.put(StreamsConfig.POLL_MS_CONFIG, POLL_MS);
    // The retry and rekey topics are usually empty, so a task must not wait for their records.
    settings.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, -1L);
    settings.put(StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 4000);
    // A max.poll.records of 500 measured faster than 2,000, probably because the records stay in
    // the CPU cache.
    settings.put(StreamsConfig.consumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG), 500);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 * 1024);
    // The producer checks max.request.size before compression, and the input may be compressed. The
    // key has no prefix, so that the host can override it with or without one.
    settings.put(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, RecordSizes.MAX_EVENT_BYTES);
    settings.put(
        StreamsConfig.consumerPrefix(ConsumerConfig.INTERCEPTOR_CLASSES_CONFIG),
        RepartitionTimestampInterceptor.class.getName());
    // This bounds the heap that the fetches from each broker use, however many partitions lag.
    settings.put(
        StreamsConfig.consumerPrefix(ConsumerConfig.FETCH_MAX_BYTES_CONFIG), MAX_FETCH_BYTES);
    // -1 lets the operating system size the socket buffers.
    settings.put(StreamsConfig.RECEIVE_BUFFER_CONFIG, -1);
    settings.put(StreamsConfig.SEND_BUFFER_CONFIG, -1);
    settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, SharedRocksDbMemory.class);
    // Local state that is older than the changelog's tombstone retention (one day) could deliver
    // released events again.
    settings.put(
        StreamsConfig.STATE_CLEANUP_DIR_MAX_AGE_MS_CONFIG, Duration.ofHours(20).toMillis());
    return settings;
  }

  /**
   * Validates the host's configuration when a task starts.
   *
   * @throws IllegalStateException if a setting could lose events or prevent changelog writes
   */
  public static void validateSettings(LimiterSettings<?, ?> spec, ProcessorContext<?, ?> context) {
    TopologyNames names = spec.names();
    Map<String, Object> settings = context.appConfigs();
    Object guarantee = settings.get(StreamsConfig.PROCESSING_GUARANTEE_CONFIG);
    if (!StreamsConfig.EXACTLY_ONCE_V2.equals(guarantee)) {
      throw new IllegalStateException(
          "limiter \"%s\" needs processing.guarantee=exactly_once_v2, not %s. Start from %s"
              .formatted(names.limiterName(), guarantee, "Sluice.streamsSettings()"));
    }
    validateOffsetReset(names, settings);
    validateExceptionHandler(spec, settings);
    long maxRequestBytes = ProducerSettings.readMaxRequestBytes(context);
    if (maxRequestBytes < LimiterStores.MAX_WRITE_BYTES) {
      throw new IllegalStateException(
          "limiter \"%s\" needs a producer max.request.size and buffer.memory of at least %d for its changelogs, but the smaller is %d"
              .formatted(names.limiterName(), LimiterStores.MAX_WRITE_BYTES, maxRequestBytes));
    }
    if (context.taskId().partition() == 0
        && settings.get(StreamsConfig.POLL_MS_CONFIG) instanceof Long pollMs
        && pollMs > Limit.SLACK_MS / 2) {
      LOG.warn(
          "With poll.ms={}, limiter {} may drain below its rate while the input is idle. Use poll.ms={}",
          pollMs,
          names.limiterName(),
          POLL_MS);
    }
  }

  /**
   * Rejects an {@code auto.offset.reset} that skips records. Streams applies that setting to
   * repartition topics too, with no way to exempt one.
   */
  private static void validateOffsetReset(TopologyNames names, Map<String, Object> settings) {
    String name = ConsumerConfig.AUTO_OFFSET_RESET_CONFIG;
    String policy =
        Stream.of(StreamsConfig.mainConsumerPrefix(name), StreamsConfig.consumerPrefix(name), name)
            .map(settings::get)
            .filter(Objects::nonNull)
            .map(value -> value.toString().strip())
            .findFirst()
            .orElse("earliest");
    if (!policy.equals("earliest") && !policy.equals("none")) {
      throw new IllegalStateException(
          ("limiter \"%s\" needs auto.offset.reset=earliest, because %s skips events on its rekey"
                  + " topic. Set the input's policy with Consumed.withOffsetResetPolicy")
              .formatted(names.limiterName(), policy));
    }
  }

  private static void validateExceptionHandler(
      LimiterSettings<?, ?> spec, Map<String, Object> settings) {
    if (!(settings.get(StreamsConfig.PROCESSING_EXCEPTION_HANDLER_CLASS_CONFIG)
            instanceof Class<?> handler)
        || handler == LogAndFailProcessingExceptionHandler.class) {
      return;
    }
    boolean resumes = handler == LogAndContinueProcessingExceptionHandler.class;
    if (resumes || !spec.trustsExceptionHandler()) {
      throw new IllegalStateException(
          ("limiter \"%s\" rejects processing.exception.handler=%s, because a handler that resumes"
                  + " loses events. Remove the setting%s")
              .formatted(
                  spec.names().limiterName(),
                  handler.getName(),
                  resumes ? "" : ", or call trustExceptionHandler() if the handler always fails"));
    }
  }
}
