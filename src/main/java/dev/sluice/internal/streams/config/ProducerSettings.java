package dev.sluice.internal.streams.config;

import dev.sluice.internal.log.LogThrottle;
import dev.sluice.internal.streams.record.TargetTopic;
import dev.sluice.internal.streams.spec.LimiterSettings;
import java.util.Map;
import java.util.function.ToIntFunction;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the settings of the host's producer that determine which records it can send. */
public final class ProducerSettings {
  private static final Logger LOG = LoggerFactory.getLogger(ProducerSettings.class);
  private static final LogThrottle COMPRESSION_WARNINGS = new LogThrottle(1);

  private ProducerSettings() {}

  /** Combines the limits of the topic {@code name} with the limits of the host's producer. */
  public static TargetTopic createTargetTopic(
      String name, LimiterSettings<?, ?> spec, ProcessorContext<?, ?> context) {
    return new TargetTopic(
        name,
        spec.topicLimits().apply(name),
        readMaxRequestBytes(context),
        readCompression(context),
        spec.compressionListener());
  }

  /**
   * Logs that a record would fit its topic only when compressed, at most once per minute. This is
   * the default compression listener.
   */
  public static void warnOfMissingCompression(String codec) {
    if (COMPRESSION_WARNINGS.tryAcquire()) {
      LOG.warn(
          "A record exceeds its topic's max.message.bytes, and would fit with compression.type={}",
          codec);
    }
  }

  /** Returns the smaller of the producer's {@code max.request.size} and {@code buffer.memory}. */
  public static long readMaxRequestBytes(ProcessorContext<?, ?> context) {
    Map<String, Object> settings = context.appConfigs();
    return Math.min(
        Long.parseLong(readProducerSetting(settings, ProducerConfig.MAX_REQUEST_SIZE_CONFIG)),
        Long.parseLong(readProducerSetting(settings, ProducerConfig.BUFFER_MEMORY_CONFIG)));
  }

  /** Returns the producer's compression codec and level. */
  private static Compression readCompression(ProcessorContext<?, ?> context) {
    Map<String, Object> settings = context.appConfigs();
    ToIntFunction<String> readLevel = name -> Integer.parseInt(readProducerSetting(settings, name));
    String codec = readProducerSetting(settings, ProducerConfig.COMPRESSION_TYPE_CONFIG);
    return switch (codec) {
      case "gzip" ->
          Compression.gzip()
              .level(readLevel.applyAsInt(ProducerConfig.COMPRESSION_GZIP_LEVEL_CONFIG))
              .build();
      case "lz4" ->
          Compression.lz4()
              .level(readLevel.applyAsInt(ProducerConfig.COMPRESSION_LZ4_LEVEL_CONFIG))
              .build();
      case "zstd" ->
          Compression.zstd()
              .level(readLevel.applyAsInt(ProducerConfig.COMPRESSION_ZSTD_LEVEL_CONFIG))
              .build();
      default -> Compression.of(codec).build();
    };
  }

  private static String readProducerSetting(Map<String, Object> settings, String name) {
    Object unprefixedValue =
        settings.getOrDefault(name, ProducerConfig.configDef().defaultValues().get(name));
    Object value = settings.getOrDefault(StreamsConfig.producerPrefix(name), unprefixedValue);
    return String.valueOf(value).strip();
  }
}
