package dev.sluice.app.config.parse;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.config.yaml.YamlNodeParser;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.text.UnitParser;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Validated policies to apply to a deployment, parsed from a complete configuration, a {@code
 * policies} section, or a list of policies.
 *
 * @param baseVersion the version that the author edited, or null if the document has no {@code
 *     version}
 * @param deploymentName the document's {@code name}, or null if it is absent or unresolved
 * @param inputTopic the document's first input topic, or null if it is absent or unresolved
 */
public record PolicyDocument(
    CanonicalPolicyYaml policies,
    @Nullable Long baseVersion,
    @Nullable String deploymentName,
    @Nullable String inputTopic) {
  private static final String VERSION = "version";

  /** Parses a local file on the client, and expands variables from {@code environment}. */
  public static PolicyDocument read(
      String sourceName, InputStream yaml, Map<String, String> environment) throws IOException {
    ValidationErrors errors = new ValidationErrors();
    return parseRoot(
        new YamlNodeParser(sourceName, environment, errors).parse(yaml),
        ExtractorCapabilities.ALL,
        errors);
  }

  /**
   * Parses the text of a request. The instance's environment variables are not expanded, because
   * they contain secrets.
   */
  public static PolicyDocument parse(String yaml, ExtractorCapabilities capabilities) {
    ValidationErrors errors = new ValidationErrors();
    return parseRoot(
        new YamlNodeParser("policies", Map.of(), errors).parse(yaml), capabilities, errors);
  }

  private static PolicyDocument parseRoot(
      ConfigNode root, ExtractorCapabilities capabilities, ValidationErrors errors) {
    ConfigNode policies = root;
    Long version = null;
    String name = null;
    String input = null;
    if (!(root instanceof ConfigNode.Sequence)) {
      List<String> knownKeys =
          Stream.concat(Stream.of("policies", VERSION), ConfigKeys.TOP_LEVEL.stream())
              .distinct()
              .toList();
      ConfigSection topSection = new ConfigSection(root, "the top level", knownKeys, errors);
      version =
          topSection.parseSetting(
              VERSION, text -> UnitParser.toLong(UnitParser.parseQuantity(text)));
      policies =
          topSection.reportIfMissing(
              "policies", "there are no policies. Start the list with `policies:`");
      name = findFirstName(topSection.getSetting("name"), errors);
      input =
          topSection.getSetting("topics") instanceof ConfigNode.Mapping topics
              ? findFirstName(topics.getValueByKey("input"), errors)
              : null;
      // Only `policies` is applied. Other settings may use variables that only the instances have.
      ConfigKeys.TOP_LEVEL.stream()
          .filter(key -> !key.equals("policies"))
          .map(topSection::getSetting)
          .filter(Objects::nonNull)
          .forEach(errors::ignoreUnresolvedVariables);
    }
    if (policies != null) {
      new PolicyParser(TopicLimits.DEFAULT_MAX_MESSAGE_BYTES, capabilities, errors)
          .validateNewPolicies(policies);
    }
    errors.throwIfAnyErrors();
    return new PolicyDocument(PolicyWriter.write(requireNonNull(policies)), version, name, input);
  }

  /**
   * Returns the first name in {@code setting}, or null if it is invalid or uses an unset variable.
   */
  private static @Nullable String findFirstName(
      @Nullable ConfigNode setting, ValidationErrors errors) {
    if (setting == null
        || setting.asList().isEmpty()
        || !(setting.asList().getFirst() instanceof ConfigNode.Scalar scalar)) {
      return null;
    }
    String firstName =
        errors.tryParse(
            scalar.location(),
            "",
            () -> Objects.toString(scalar.text(), "").split(",", -1)[0].strip());
    return firstName != null && firstName.matches("[\\w.-]+") ? firstName : null;
  }

  /**
   * Returns YAML with only this record's components, so that no other setting or secret is sent.
   */
  public String toYaml() {
    return (baseVersion == null ? "" : "version: " + baseVersion + "\n")
        + (deploymentName == null ? "" : "name: \"" + deploymentName + "\"\n")
        + (inputTopic == null ? "" : "topics: {input: \"" + inputTopic + "\"}\n")
        + policies.yaml();
  }

  /**
   * Throws {@link ConfigurationException} if the document's name or input does not match {@code
   * config}.
   */
  public void requireSameDeployment(Configuration config) {
    boolean hasDifferentName = deploymentName != null && !deploymentName.equals(config.name());
    if (hasDifferentName
        || (inputTopic != null && !config.topics().inputs().contains(inputTopic))) {
      throw new ConfigurationException(
          "the file is for %s, but this is deployment %s, on %s. Check --url or --config, or apply the policies without the other settings"
              .formatted(
                  hasDifferentName ? "deployment " + deploymentName : "the input " + inputTopic,
                  config.name(),
                  String.join(", ", config.topics().inputs())));
    }
  }
}
