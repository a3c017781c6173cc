package dev.sluice.app.config.parse;

import dev.sluice.app.config.KafkaConfigKeys;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.config.yaml.YamlNodeParser;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.LogAndFailProcessingExceptionHandler;
import org.jspecify.annotations.Nullable;

/**
 * Parses the {@code kafka} section. A setting that Kafka does not define is passed through
 * unchanged, unless it is a likely typo.
 */
final class KafkaConfigParser {
  private static final String DEFAULT_BOOTSTRAP_SERVERS = "localhost:9092";
  private static final Pattern BROKER_ADDRESS =
      Pattern.compile("(\\w+://)?[\\w.%:\\[\\]-]+:\\d{1,5}");

  /** The required value of each setting that could break exactly-once processing. */
  private static final Map<String, String> REQUIRED_VALUES =
      Map.of(
          StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2,
          ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed",
          ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, "true",
          ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false",
          // Any other exception handler would skip an event, or continue with partially updated
          // limiter state.
          StreamsConfig.PROCESSING_EXCEPTION_HANDLER_CLASS_CONFIG,
              LogAndFailProcessingExceptionHandler.class.getName());

  private final ValidationErrors errors;
  private final Map<String, ConfigNode> nodes = new LinkedHashMap<>();

  KafkaConfigParser(ValidationErrors errors) {
    this.errors = errors;
  }

  /** Adds the settings in {@code node} under {@code path}. Nested keys are joined with dots. */
  void addSection(ConfigNode node, String path) {
    if (node instanceof ConfigNode.Mapping mapping) {
      mapping
          .entries()
          .forEach(entry ->
              addSection(entry.value(), path.isEmpty() ? entry.key() : path + "." + entry.key()));
    } else if (path.isEmpty()) {
      if (!node.hasNoValue()) {
        errors.addError(
            node.location(), "kafka takes settings such as `bootstrap.servers: host:9092`");
      }
    } else if (nodes.put(path, node) != null) {
      errors.addError(node.location(), "\"" + path + "\" is set twice. Remove one");
    }
  }

  void overrideSetting(String name, ConfigNode value) {
    nodes.put(name, value);
  }

  /** Removes and returns a setting for which Sluice has a top-level equivalent. */
  @Nullable ConfigNode removeSetting(String name) {
    return nodes.remove(name);
  }

  KafkaSettings parseSettings() {
    Map<String, String> values = new HashMap<>();
    values.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, DEFAULT_BOOTSTRAP_SERVERS);
    nodes.forEach((name, node) -> {
      String value =
          errors.tryParse(node.location(), name, () -> validateSetting(name, joinValues(node)));
      if (value != null) {
        values.put(name, value);
      }
    });
    return new KafkaSettings(values);
  }

  /**
   * Returns a setting's value as text, with the items of a list joined by commas. An empty string
   * is valid, for example to disable TLS hostname verification.
   */
  private static String joinValues(ConfigNode node) {
    StringJoiner text = new StringJoiner(",");
    for (ConfigNode item : node.asList()) {
      if (!(item instanceof ConfigNode.Scalar scalar) || scalar.text() == null) {
        throw new IllegalArgumentException(
            "requires a value or a list of values. For an empty value, write \"\"");
      }
      text.add(scalar.text());
    }
    return text.toString();
  }

  private static String validateSetting(String name, String value) {
    ConfigDef.ConfigKey definition = KafkaConfigKeys.findDefinition(name);
    if (definition == null) {
      Optional<String> suggestion = KafkaConfigKeys.findSimilarName(name);
      if (suggestion.isPresent()) {
        throw new IllegalArgumentException(
            "Kafka has no such setting. Did you mean \"" + suggestion.get() + "\"?");
      }
      return value;
    }
    if (definition.name.endsWith(".location")) {
      YamlNodeParser.rejectEscapedPath(value.strip());
    }
    String requiredValue = REQUIRED_VALUES.get(definition.name);
    if (requiredValue != null && !requiredValue.equals(value.strip())) {
      throw new IllegalArgumentException(
          "Sluice runs exactly-once, which needs " + requiredValue + ". Remove the setting");
    }
    rejectUnsupportedValue(definition.name, value.strip());
    // Skips class names, which may be on another class path, and values with ${...}, which a config
    // provider resolves only at startup.
    if (definition.type != ConfigDef.Type.CLASS && !value.contains("${")) {
      validateAgainstDefinition(definition, value);
    }
    return value;
  }

  private static void rejectUnsupportedValue(String name, String value) {
    // With a group protocol other than classic, Streams bypasses the consumer hooks that drains and
    // metrics require.
    if (name.equals(StreamsConfig.GROUP_PROTOCOL_CONFIG) && !value.equalsIgnoreCase("classic")) {
      throw new IllegalArgumentException(
          "Sluice needs classic. With another protocol a drain cannot stop the input. Remove the setting");
    }
    if (name.equals(StreamsConfig.STATE_CLEANUP_DIR_MAX_AGE_MS_CONFIG)
        && !value.matches("0*[1-9]\\d{0,14}")) {
      throw new IllegalArgumentException(
          "must be a positive number of milliseconds. Local state with no maximum age can release events again");
    }
  }

  private static void validateAgainstDefinition(ConfigDef.ConfigKey definition, String value) {
    try {
      Object parsedValue = ConfigDef.parseType(definition.name, value, definition.type);
      if (definition.validator != null) {
        definition.validator.ensureValid(definition.name, parsedValue);
      }
    } catch (ConfigException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
    if (definition.name.equals(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG)
        && !Arrays.stream(value.split(","))
            .allMatch(address -> BROKER_ADDRESS.matcher(address.strip()).matches())) {
      throw new IllegalArgumentException("takes host:port, or a comma-separated list of host:port");
    }
  }
}
