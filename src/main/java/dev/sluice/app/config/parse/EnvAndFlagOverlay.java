package dev.sluice.app.config.parse;

import dev.sluice.app.config.KafkaConfigKeys;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.SourceLocation;
import dev.sluice.app.config.yaml.ValidationErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.kafka.streams.StreamsConfig;
import org.jspecify.annotations.Nullable;

/**
 * Overrides the settings of a parsed file with environment variables and command-line flags, by
 * modifying the tree before it is validated.
 */
final class EnvAndFlagOverlay {
  private static final String SLUICE_PREFIX = "SLUICE_";
  private static final String KAFKA_PREFIX = "KAFKA_";

  /**
   * The variables that Kubernetes injects for each service. They start with {@code SLUICE_} if the
   * service is named sluice.
   */
  private static final Pattern SERVICE_LINK = Pattern.compile(".*_(PORT|SERVICE_HOST)(_.*)?");

  private final ConfigNode.Mapping root;
  private final KafkaConfigParser kafkaParser;
  private final ValidationErrors errors;
  private final List<String> appliedVariables = new ArrayList<>();

  EnvAndFlagOverlay(
      ConfigNode.Mapping root, KafkaConfigParser kafkaParser, ValidationErrors errors) {
    this.root = root;
    this.kafkaParser = kafkaParser;
    this.errors = errors;
  }

  /**
   * Applies the environment variables that name a setting. Any other variable is ignored, with a
   * warning if its name is a likely typo.
   */
  void applyVariables(Map<String, String> environment) {
    new TreeMap<>(environment)
        .forEach((variable, value) -> {
          ConfigNode node = new ConfigNode.Scalar(SourceLocation.of(variable), value);
          if (variable.startsWith(KAFKA_PREFIX)) {
            applyKafkaVariable(variable, node);
          } else if (variable.startsWith(SLUICE_PREFIX)
              && !value.isEmpty()
              && !SERVICE_LINK.matcher(variable).matches()) {
            applySluiceVariable(variable, node);
          }
        });
  }

  List<String> getAppliedVariables() {
    return List.copyOf(appliedVariables);
  }

  private void applyKafkaVariable(String variable, ConfigNode value) {
    String name =
        variable.substring(KAFKA_PREFIX.length()).toLowerCase(Locale.ROOT).replace('_', '.');
    if (KafkaConfigKeys.findDefinition(name) != null) {
      kafkaParser.overrideSetting(name, value);
      appliedVariables.add(variable);
    } else {
      KafkaConfigKeys.findSimilarName(name)
          .ifPresent(suggestion -> warnIgnoredVariable(value, KAFKA_PREFIX + suggestion));
    }
  }

  private void applySluiceVariable(String variable, ConfigNode value) {
    String name =
        NameMatcher.normalizeName(variable.substring(SLUICE_PREFIX.length()))
            .replaceFirst("^topics-|(?<=^downstream-)adapt-", "");
    if (ConfigKeys.OVERRIDABLE.contains(name)) {
      applySetting(name, value);
      appliedVariables.add(variable);
    } else {
      NameMatcher.findSimilarName(name, ConfigKeys.OVERRIDABLE)
          .ifPresent(suggestion -> warnIgnoredVariable(value, SLUICE_PREFIX + suggestion));
    }
  }

  private void warnIgnoredVariable(ConfigNode value, String suggestion) {
    String variable = suggestion.toUpperCase(Locale.ROOT).replaceAll("[.-]", "_");
    errors.addWarning(value.location(), "this variable is ignored. Did you mean " + variable + "?");
  }

  void applyFlags(Map<String, String> flags, Map<String, String> kafkaFlags) {
    kafkaFlags.forEach((name, value) ->
        kafkaParser.overrideSetting(
            name, new ConfigNode.Scalar(SourceLocation.of("--kafka"), value)));
    flags.forEach((name, value) ->
        applySetting(name, new ConfigNode.Scalar(SourceLocation.of("--" + name), value)));
  }

  /** Sets {@code topics.input} unless the file, a variable or a flag has set it. */
  void applyDefaultInput(String topic) {
    SourceLocation location = SourceLocation.of(root.location().source());
    if (getOrCreateSection(root, "topics", location) instanceof ConfigNode.Mapping topics
        && topics.getValueByKey("input") == null) {
      topics.setValueByKey("input", new ConfigNode.Scalar(location, topic));
    }
  }

  private void applySetting(String name, ConfigNode value) {
    if (name.equals(ConfigKeys.BOOTSTRAP_SERVER)) {
      kafkaParser.overrideSetting(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, value);
      return;
    }
    String setting = name.replaceFirst("^" + ConfigKeys.DOWNSTREAM_PREFIX, "");
    ConfigNode target;
    if (name.startsWith(ConfigKeys.DOWNSTREAM_PREFIX)) {
      target = getOrCreateSection(root, "downstream", value.location());
      if (ConfigKeys.ADAPT.contains(setting)
          && target instanceof ConfigNode.Mapping downstream
          && downstream.getValueByKey(setting) == null) {
        target = getOrCreateSection(downstream, "adapt", value.location());
      }
    } else if (ConfigKeys.TOP_LEVEL.contains(name)) {
      target = root;
    } else if (ConfigKeys.TOPICS.contains(name)) {
      target = getOrCreateSection(root, "topics", value.location());
    } else if (ConfigKeys.POLICY.contains(name)) {
      target = getOrCreateDefaultPolicy(value.location());
    } else {
      target = getOrCreateSingleLimit(getOrCreateDefaultPolicy(value.location()), value.location());
    }
    // If the file's section is not a mapping, the section's parser reports that error later.
    if (target instanceof ConfigNode.Mapping mapping) {
      mapping.setValueByKey(setting, value);
    }
  }

  private static ConfigNode getOrCreateSection(
      ConfigNode.Mapping parent, String name, SourceLocation location) {
    ConfigNode child = parent.getValueByKey(name);
    if (child == null || child.hasNoValue()) {
      child = ConfigNode.Mapping.empty(location);
      parent.setValueByKey(name, child);
    }
    return child;
  }

  private ConfigNode.Mapping getOrCreateDefaultPolicy(SourceLocation location) {
    ConfigNode node = root.getValueByKey("policies");
    List<ConfigNode> policies =
        new ArrayList<>(node == null || node.hasNoValue() ? List.of() : node.asList());
    for (ConfigNode policy : policies) {
      if (policy instanceof ConfigNode.Mapping mapping
          && mapping.getValueByKey("tenants") == null
          && mapping.getValueByKey("plans") == null) {
        return mapping;
      }
    }
    ConfigNode.Mapping newPolicy = ConfigNode.Mapping.empty(location);
    newPolicy.setValueByKey("name", new ConfigNode.Scalar(location, "default"));
    policies.add(newPolicy);
    root.setValueByKey("policies", new ConfigNode.Sequence(location, policies));
    return newPolicy;
  }

  private @Nullable ConfigNode getOrCreateSingleLimit(
      ConfigNode.Mapping policy, SourceLocation location) {
    ConfigNode limits = policy.getValueByKey("limits");
    if (limits == null || limits instanceof ConfigNode.Scalar) {
      limits = ConfigNode.Mapping.empty(location);
      policy.setValueByKey("limits", limits);
    }
    if (limits.asList().size() == 1) {
      return limits.asList().getFirst();
    }
    errors.addError(
        location,
        "the default policy has several limits, so this override is ambiguous. Edit the file");
    return null;
  }
}
