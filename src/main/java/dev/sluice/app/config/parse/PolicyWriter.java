package dev.sluice.app.config.parse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Writes a validated {@code policies} section as {@link CanonicalPolicyYaml}. Values keep their
 * original text. A digest of the output is stored, so the format must not change.
 */
final class PolicyWriter {
  private static final Pattern PLAIN_SCALAR =
      Pattern.compile("(?!(?i)null$)[A-Za-z0-9][A-Za-z0-9._/-]*");

  /**
   * The maximum number of names that are written on one line. A longer list has one name per line,
   * so that a diff shows which name was added or removed.
   */
  private static final int MAX_INLINE_NAMES = 5;

  private final StringBuilder output = new StringBuilder("policies:\n");

  private PolicyWriter() {}

  static CanonicalPolicyYaml write(ConfigNode policies) {
    PolicyWriter writer = new PolicyWriter();
    policies.asList().forEach(policy -> writer.writePolicy((ConfigNode.Mapping) policy));
    String yaml = writer.output.toString();
    if (yaml.getBytes(UTF_8).length > CanonicalPolicyYaml.MAX_BYTES) {
      throw new ConfigurationException(
          policies.location()
              + ": the policies are over 8 MB with their anchors expanded. Match tenants by pattern or plan");
    }
    return new CanonicalPolicyYaml(yaml);
  }

  private void writePolicy(ConfigNode.Mapping policy) {
    String indent = "  - ";
    for (String setting : ConfigKeys.POLICY) {
      ConfigNode value = policy.getValueByKey(setting);
      if (value == null) {
        continue;
      }
      output.append(indent).append(setting).append(':');
      indent = "    ";
      boolean isNameList = setting.equals("tenants") || setting.equals("plans");
      if (setting.equals("limits") && !(value instanceof ConfigNode.Scalar)) {
        writeBlockSequence(value.asList(), limit -> formatLimit((ConfigNode.Mapping) limit));
      } else if (isNameList && value.asList().size() > MAX_INLINE_NAMES) {
        writeBlockSequence(value.asList(), PolicyWriter::formatFlowNode);
      } else {
        output
            .append(' ')
            .append(
                formatFlowNode(
                    isNameList ? new ConfigNode.Sequence(value.location(), value.asList()) : value))
            .append('\n');
      }
    }
  }

  private void writeBlockSequence(List<ConfigNode> items, Function<ConfigNode, String> formatter) {
    output.append('\n');
    items.forEach(item -> output.append("      - ").append(formatter.apply(item)).append('\n'));
  }

  private static String formatLimit(ConfigNode.Mapping limit) {
    StringJoiner settings = new StringJoiner(", ", "{", "}");
    for (String setting : ConfigKeys.LIMIT) {
      ConfigNode value = limit.getValueByKey(setting);
      if (value != null) {
        settings.add(setting + ": " + formatFlowNode(value));
      }
    }
    return settings.toString();
  }

  private static String formatFlowNode(ConfigNode node) {
    if (node instanceof ConfigNode.Sequence list) {
      return list.items().stream()
          .map(PolicyWriter::formatFlowNode)
          .collect(joining(", ", "[", "]"));
    }
    String text = ValidationErrors.requireScalarText(ExtractorSpecParser.collapseToScalar(node));
    return PLAIN_SCALAR.matcher(text).matches() ? text : quoteScalar(text);
  }

  /**
   * Double-quotes {@code text}. Escapes non-ASCII characters other than letters and digits, control
   * characters, and the start of a variable reference.
   */
  private static String quoteScalar(String text) {
    StringBuilder result = new StringBuilder("\"");
    text.codePoints()
        .forEach(codePoint -> {
          if (codePoint == '"' || codePoint == '\\') {
            result.append('\\').appendCodePoint(codePoint);
          } else if (codePoint > Character.MAX_VALUE) {
            result.append("\\U").append(HexFormat.of().toHexDigits(codePoint));
          } else if ((codePoint >= ' ' && codePoint <= '~')
              || Character.isLetterOrDigit(codePoint)) {
            result.appendCodePoint(codePoint);
          } else {
            result.append("\\u").append(HexFormat.of().toHexDigits((char) codePoint));
          }
        });
    return result.append('"').toString().replace("${", "\\x24{");
  }
}
