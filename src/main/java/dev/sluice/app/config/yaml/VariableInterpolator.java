package dev.sluice.app.config.yaml;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Expands <code>${VAR}</code> and <code>${VAR:-default}</code>. Each reference is replaced by a
 * token before the YAML is parsed, and by its value afterwards. References therefore work inside
 * flow mappings, and a value is never parsed as YAML.
 */
final class VariableInterpolator {
  private static final Pattern REFERENCE =
      Pattern.compile("(\\$?)\\$\\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}\\r\\n]*))?}");

  /**
   * Matches the token that replaces a variable reference: the reference's index between private-use
   * characters, padded to the reference's length so that column numbers are preserved.
   */
  private static final Pattern TOKEN = Pattern.compile("\uE000(\\d{1,9})\uE001+");

  private final Map<String, String> environment;
  private final ValidationErrors errors;
  private final List<MatchResult> references = new ArrayList<>();

  VariableInterpolator(Map<String, String> environment, ValidationErrors errors) {
    this.environment = environment;
    this.errors = errors;
  }

  String maskReferences(String text) {
    return REFERENCE
        .matcher(text)
        .replaceAll(reference -> {
          String tokenPrefix = "\uE000" + references.size();
          references.add(REFERENCE.matcher(reference.group()).results().findFirst().orElseThrow());
          return tokenPrefix
              + "\uE001".repeat(Math.max(1, reference.group().length() - tokenPrefix.length()));
        });
  }

  String expandReferences(String maskedText, SourceLocation location) {
    return TOKEN
        .matcher(maskedText)
        .replaceAll(token -> {
          int index = Integer.parseInt(token.group(1));
          // A token that is shorter than its variable reference came from the input itself.
          // Expanding it would let a small document repeat a long default value.
          boolean isMasked =
              index < references.size()
                  && token.group().length() >= references.get(index).group().length();
          return Matcher.quoteReplacement(
              isMasked ? resolveReference(references.get(index), location) : token.group());
        });
  }

  private String resolveReference(MatchResult reference, SourceLocation location) {
    if (!reference.group(1).isEmpty()) {
      return reference.group().substring(1);
    }
    String name = reference.group(2);
    String value = environment.get(name);
    String defaultValue = reference.group(3);
    if (defaultValue != null && (value == null || value.isEmpty())) {
      return defaultValue;
    }
    if (value == null) {
      errors.addUnresolvedVariable(
          location,
          "the variable %s is not set. Set it, or write ${%1$s:-default}".formatted(name));
      return "";
    }
    return value;
  }
}
