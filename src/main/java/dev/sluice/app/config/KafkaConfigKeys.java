package dev.sluice.app.config;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.streams.StreamsConfig;
import org.jspecify.annotations.Nullable;

/** Looks up the setting definitions of the Kafka clients and Kafka Streams. */
public final class KafkaConfigKeys {
  private static final Pattern CLIENT_PREFIX =
      Pattern.compile("^(((main|restore|global)\\.)?consumer|producer|admin)\\.");
  private static final Map<String, ConfigDef.ConfigKey> DEFINITIONS = new HashMap<>();

  static {
    // If a client and Kafka Streams define the same setting, the definition of Streams applies,
    // because Streams validates against it. Streams is therefore listed last.
    Stream.of(
            AdminClientConfig.configDef(),
            ProducerConfig.configDef(),
            ConsumerConfig.configDef(),
            StreamsConfig.configDef())
        .forEach(definition -> DEFINITIONS.putAll(definition.configKeys()));
  }

  private KafkaConfigKeys() {}

  /** Removes a client prefix such as {@code producer.} from {@code name}. */
  static String stripClientPrefix(String name) {
    return CLIENT_PREFIX.matcher(name).replaceFirst("");
  }

  public static ConfigDef.@Nullable ConfigKey findDefinition(String name) {
    return DEFINITIONS.get(stripClientPrefix(name));
  }

  /**
   * Returns the defined setting of which {@code name} is a likely typo, with the same client
   * prefix.
   */
  public static Optional<String> findSimilarName(String name) {
    String unprefixedName = stripClientPrefix(name);
    String prefix = name.substring(0, name.length() - unprefixedName.length());
    String dottedName = NameMatcher.normalizeName(unprefixedName).replace('-', '.');
    return NameMatcher.findSimilarName(dottedName, DEFINITIONS.keySet())
        .map(knownName -> prefix + knownName);
  }

  static boolean isSecret(String name) {
    ConfigDef.ConfigKey key = findDefinition(name);
    return key == null
        ? name.matches("(?i).*(password|secret|token|credential|user\\.info).*")
        : key.type == ConfigDef.Type.PASSWORD;
  }
}
