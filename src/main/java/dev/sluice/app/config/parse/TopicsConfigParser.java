package dev.sluice.app.config.parse;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.app.config.TopicNames;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.internal.text.KafkaTopicNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Parses the {@code topics} section and the deployment name together, because the defaults of each
 * depend on the other.
 */
final class TopicsConfigParser {

  /**
   * The maximum length of a deployment name. It is below Kafka's limit for topic names, because
   * Streams appends suffixes to form the internal topic names.
   */
  private static final int MAX_DEPLOYMENT_NAME_LENGTH = 200;

  private final ConfigSection section;
  private final ValidationErrors errors;
  private final List<String> inputs = new ArrayList<>();
  private final String deploymentName;

  TopicsConfigParser(ConfigNode node, @Nullable ConfigNode nameNode, ValidationErrors errors) {
    this.section = new ConfigSection(node, "topics", ConfigKeys.TOPICS, errors);
    this.errors = errors;
    parseInputs();
    if (nameNode == null && inputs.size() > 1) {
      section.reportError("input", "several inputs need a `name` for the deployment. Add one");
    }
    ConfigNode nameOrDefault =
        nameNode != null
            ? nameNode
            : new ConfigNode.Scalar(
                node.location(), TopicNames.getDefaultDeploymentName(getFirstInput()));
    deploymentName =
        Objects.toString(
            errors.parseScalar(
                nameOrDefault, "name", text -> validateName(text, MAX_DEPLOYMENT_NAME_LENGTH)),
            "");
  }

  private void parseInputs() {
    ConfigNode node =
        section.reportIfMissing(
            "input", "there is no input topic. Set topics.input, or pass --input");
    if (node == null) {
      return;
    }
    if (node.asList().isEmpty()) {
      section.reportError("input", "the list is empty. Add a topic");
    }
    for (ConfigNode item : node.asList()) {
      errors.parseScalar(item, "input", this::addInputs);
    }
  }

  /** Adds each comma-separated name in {@code text}. A topic name cannot contain a comma. */
  private List<String> addInputs(String text) {
    for (String input : text.split("\\s*,\\s*", -1)) {
      if (inputs.contains(validateName(input, KafkaTopicNames.MAX_LENGTH))) {
        throw new IllegalArgumentException("\"" + input + "\" is listed twice. Remove one");
      }
      inputs.add(input);
    }
    return inputs;
  }

  private String getFirstInput() {
    return inputs.isEmpty() ? "input" : inputs.getFirst();
  }

  String getDeploymentName() {
    return deploymentName;
  }

  TopicNames parseTopicNames() {
    Map<String, String> rolesByTopic = new HashMap<>();
    inputs.forEach(input -> rolesByTopic.put(input, "input"));
    List<String> effectiveInputs = inputs.isEmpty() ? List.of(getFirstInput()) : inputs;
    TopicNames defaults = TopicNames.createDefaults(effectiveInputs, deploymentName);
    inputs.forEach(
        input -> parseTopic("output", input, defaults.resolveOutput(input), rolesByTopic));
    String prefix = TopicNames.getSharedTopicPrefix(effectiveInputs, deploymentName);
    return new TopicNames(
        inputs,
        requireNonNullElse(section.parseSetting("output", text -> text), defaults.output()),
        parseTopic("retry", prefix, defaults.retry(), rolesByTopic),
        parseTopic("dead-letter", prefix, defaults.deadLetter(), rolesByTopic));
  }

  private String parseTopic(
      String role, String prefix, String defaultTopic, Map<String, String> rolesByTopic) {
    String configuredTopic =
        section.parseSetting(
            role,
            text ->
                validateName(
                    text.replace(TopicNames.INPUT_PLACEHOLDER, prefix),
                    KafkaTopicNames.MAX_LENGTH));
    String topic = requireNonNullElse(configuredTopic, defaultTopic);
    String otherRole = rolesByTopic.putIfAbsent(topic, role);
    if (otherRole != null && !otherRole.equals(role)) {
      section.reportError(
          role, "\"%s\" is also the %s topic. Use a different topic".formatted(topic, otherRole));
    }
    return topic;
  }

  private static String validateName(String text, int maxLength) {
    if (!KafkaTopicNames.isValid(text) || text.matches("\\.\\.?") || text.length() > maxLength) {
      throw new IllegalArgumentException(
          "\"%s\" is not a legal name. Use up to %d letters, digits, '.', '_' and '-'"
              .formatted(text, maxLength));
    }
    return text;
  }
}
