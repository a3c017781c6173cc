package dev.sluice.app.config.yaml;

import dev.sluice.app.config.ConfigurationException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.composer.Composer;
import org.yaml.snakeyaml.composer.ComposerException;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.ReaderException;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Parses one YAML document into {@link ConfigNode}s, with aliases and variables expanded. Scalars
 * are not converted, so {@code 007} and {@code no} are valid tenant names. A syntax error throws
 * {@link ConfigurationException} immediately, and never quotes the line, which may hold a secret.
 * Use an instance for one document.
 */
public final class YamlNodeParser {
  /** The maximum size of a file, which is enough for about 100,000 tenant names. */
  public static final int MAX_BYTES = 3_000_000;

  private static final String BACKSLASH_ADVICE = "Put a value with backslashes in single quotes";

  private final String sourceName;
  private final VariableInterpolator interpolator;
  private final ValidationErrors errors;

  /**
   * Creates a parser for one document. {@code sourceName} identifies the document in error
   * messages.
   */
  public YamlNodeParser(
      String sourceName, Map<String, String> environment, ValidationErrors errors) {
    this.sourceName = sourceName;
    this.interpolator = new VariableInterpolator(environment, errors);
    this.errors = errors;
  }

  /** Parses a local file in UTF-8, or in UTF-16 with a byte order mark. */
  public ConfigNode parse(InputStream input) throws IOException {
    return parse(readText(input), ParseBudget.forLocalFile());
  }

  /** Parses the YAML text of an API request, using at most a fixed fraction of the heap. */
  public ConfigNode parse(String text) {
    return parse(text, ParseBudget.forRequest(Runtime.getRuntime().maxMemory()));
  }

  public ConfigNode parse(String text, ParseBudget budget) {
    try {
      budget.chargeText(text);
      return parseDocument(text, budget);
    } catch (InvalidYamlException e) {
      throw reportFatalError(toLocation(e.getSourcePosition()), String.valueOf(e.getMessage()));
    } catch (MarkedYAMLException e) {
      throw reportFatalError(
          toLocation(e.getProblemMark()), "not valid YAML: " + describeSyntaxError(e));
    } catch (ReaderException e) {
      throw reportFatalError(
          locateCharacter(text, e.getCodePoint()),
          "not valid YAML: the character U+%04X is not allowed. Remove it, or save the file as UTF-8"
              .formatted(e.getCodePoint()));
    } catch (YAMLException | IllegalArgumentException e) {
      // SnakeYAML throws IllegalArgumentException for a malformed tag.
      throw reportFatalError(SourceLocation.of(sourceName), "not valid YAML: " + e.getMessage());
    }
  }

  private String readText(InputStream input) throws IOException {
    byte[] bytes = input.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw reportFatalError(
          SourceLocation.of(sourceName),
          "is over 3 MB. Match tenants by pattern rather than by name");
    }
    try {
      return new UnicodeReader(new ByteArrayInputStream(bytes)).readAllAsString();
    } catch (CharacterCodingException _) {
      throw reportFatalError(SourceLocation.of(sourceName), "is not UTF-8 text. Save it as UTF-8");
    }
  }

  private ConfigNode parseDocument(String text, ParseBudget budget) {
    LoaderOptions options = BoundedComposer.createLoaderOptions();
    String normalizedText =
        NoBreakSpaceNormalizer.replaceOutsideQuotedValues(
            interpolator.maskReferences(text), options);
    Composer composer = new BoundedComposer(normalizedText, budget, options);
    ConfigNode root =
        composer.checkNode()
            ? convertNode(composer.getNode(), budget, 0)
            : new ConfigNode.Scalar(SourceLocation.of(sourceName), null);
    // A trailing `---` starts an empty document, which is accepted.
    while (composer.checkNode()) {
      Node extraDocument = composer.getNode();
      if (!extraDocument.getTag().equals(Tag.NULL)) {
        throw new InvalidYamlException(
            "only one document is read. Remove the `---` above", extraDocument.getStartMark());
      }
    }
    return root;
  }

  /** Copies an aliased node once per alias, so that an override of one copy affects no other. */
  private ConfigNode convertNode(Node node, ParseBudget budget, int depth) {
    budget.chargeExpandedNode(depth, node.getStartMark());
    SourceLocation location = toLocation(node.getStartMark());
    return switch (node) {
      case SequenceNode sequence -> {
        List<ConfigNode> items = new ArrayList<>();
        for (Node item : sequence.getValue()) {
          items.add(convertNode(item, budget, depth + 1));
        }
        yield new ConfigNode.Sequence(location, items);
      }
      case MappingNode mapping -> {
        List<ConfigNode.Entry> entries = new ArrayList<>();
        for (NodeTuple entry : mapping.getValue()) {
          entries.add(convertEntry(entry, budget, depth + 1));
        }
        yield new ConfigNode.Mapping(location, entries);
      }
      case ScalarNode scalar when !scalar.getTag().equals(Tag.NULL) ->
          new ConfigNode.Scalar(location, expandScalar(scalar, location, budget));
      default -> new ConfigNode.Scalar(location, null);
    };
  }

  private ConfigNode.Entry convertEntry(NodeTuple entry, ParseBudget budget, int depth) {
    Mark keyMark = entry.getKeyNode().getStartMark();
    if (!(entry.getKeyNode() instanceof ScalarNode key)) {
      throw new InvalidYamlException(
          "a key must be a scalar. Quote a value that starts with { or [", keyMark);
    }
    budget.chargeExpandedKey();
    SourceLocation location = toLocation(keyMark);
    return new ConfigNode.Entry(
        location,
        expandScalar(key, location, budget),
        convertNode(entry.getValueNode(), budget, depth));
  }

  private String expandScalar(ScalarNode scalar, SourceLocation location, ParseBudget budget) {
    budget.chargeScalar(scalar.getValue());
    return interpolator.expandReferences(scalar.getValue(), location);
  }

  private static String describeSyntaxError(MarkedYAMLException error) {
    // With Sluice's loader options, a ComposerException always means an undefined alias. Its
    // message repeats the alias, which may be an unquoted secret.
    if (error instanceof ComposerException) {
      return "* refers to an anchor that does not exist. Quote a value that starts with *";
    }
    String problem = error.getProblem();
    if (problem.contains("TAB")) {
      return problem + ". Indent with spaces";
    }
    if (problem.contains("escape")) {
      return problem + ". " + BACKSLASH_ADVICE;
    }
    return problem
        + ". Check the indentation, and quote a value that starts with * or { or contains \": \"";
  }

  /** Rejects a double-quoted Windows path in which YAML has read {@code \t} or {@code \n}. */
  public static void rejectEscapedPath(String path) {
    if (path.chars().anyMatch(Character::isISOControl)) {
      throw new IllegalArgumentException("contains a control character. " + BACKSLASH_ADVICE);
    }
  }

  private SourceLocation toLocation(@Nullable Mark mark) {
    return mark == null
        ? SourceLocation.of(sourceName)
        : new SourceLocation(sourceName, mark.getLine() + 1, mark.getColumn() + 1);
  }

  /**
   * Locates the first occurrence of {@code codePoint} in the text, because SnakeYAML reports an
   * invalid character without a line and column.
   */
  private SourceLocation locateCharacter(String text, int codePoint) {
    int index = Math.max(0, text.indexOf(codePoint));
    int line = 1 + (int) text.chars().limit(index).filter(character -> character == '\n').count();
    return new SourceLocation(sourceName, line, index - text.lastIndexOf('\n', index - 1));
  }

  /** Returns an exception that lists this error and all earlier errors. */
  private ConfigurationException reportFatalError(SourceLocation location, String message) {
    errors.addError(location, message);
    return errors.toException();
  }
}
