package dev.sluice.app.config.parse;

import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.SourceLocation;
import dev.sluice.app.config.yaml.ValidationErrors;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A YAML mapping with a fixed set of keys. The constructor reports unknown and duplicate keys. */
final class ConfigSection {
  private final SourceLocation location;
  private final ValidationErrors errors;
  private final Map<String, ConfigNode> settings = new HashMap<>();

  /**
   * Keys for which a typo or a malformed section was reported, so they are not also reported as
   * missing.
   */
  private final Set<String> reportedKeys = new HashSet<>();

  ConfigSection(ConfigNode node, String name, List<String> knownKeys, ValidationErrors errors) {
    this.location = node.location();
    this.errors = errors;
    if (node instanceof ConfigNode.Mapping mapping) {
      mapping.entries().forEach(entry -> addEntry(entry, name, knownKeys));
    } else if (!node.hasNoValue()) {
      errors.addError(
          location,
          "%s takes settings such as `%s: …`, with a space after the colon"
              .formatted(name, knownKeys.getFirst()));
      reportedKeys.addAll(knownKeys);
    }
  }

  private void addEntry(ConfigNode.Entry entry, String name, List<String> knownKeys) {
    String key = NameMatcher.normalizeName(entry.key());
    if (!knownKeys.contains(key)) {
      errors.addError(entry.location(), describeUnknownKey(entry, name, knownKeys));
      NameMatcher.findSimilarName(key, knownKeys).ifPresent(reportedKeys::add);
      reportedKeys.add(key.split(":", 2)[0]);
    } else if (settings.putIfAbsent(key, entry.value()) != null) {
      errors.addError(entry.location(), "\"" + key + "\" is set twice. Remove one");
    }
  }

  private static String describeUnknownKey(
      ConfigNode.Entry entry, String name, List<String> knownKeys) {
    String key = NameMatcher.normalizeName(entry.key());
    String prefix = "\"" + entry.key() + "\" is not a setting of " + name + ". ";
    if (entry.value().hasNoValue() && key.contains(":")) {
      return prefix + "Put a space after the colon";
    }
    if (entry.value().hasNoValue() && key.matches("\\d.*")) {
      return prefix + "Inside { } a comma ends a value, so remove it from the number";
    }
    String expectedSection = ConfigKeys.describeExpectedSection(key);
    return expectedSection == null || NameMatcher.findSimilarName(key, knownKeys).isPresent()
        ? prefix + NameMatcher.formatSuggestion(key, knownKeys)
        : prefix + "It belongs " + expectedSection;
  }

  SourceLocation getLocation() {
    return location;
  }

  @Nullable ConfigNode getSetting(String name) {
    return settings.get(name);
  }

  /** Whether the setting is present, or was reported as mistyped. */
  boolean hasSetting(String name) {
    return settings.containsKey(name) || reportedKeys.contains(name);
  }

  @Nullable ConfigNode reportIfMissing(String name, String message) {
    if (!hasSetting(name)) {
      errors.addError(location, message);
    }
    return getSetting(name);
  }

  /**
   * Returns the setting's parsed value, or null if the setting is absent or invalid. An invalid
   * value is reported as a validation error.
   */
  <T> @Nullable T parseSetting(String name, Function<String, T> parser) {
    ConfigNode node = getSetting(name);
    return node == null ? null : errors.parseScalar(node, name, parser);
  }

  void reportError(String name, String message) {
    ConfigNode node = getSetting(name);
    errors.addError(node == null ? location : node.location(), name + ": " + message);
  }
}
