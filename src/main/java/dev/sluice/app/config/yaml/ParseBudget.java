package dev.sluice.app.config.yaml;

import dev.sluice.app.config.CanonicalPolicyYaml;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.error.Mark;

/**
 * Bounds the heap and the time used to parse one YAML document. A few megabytes of text can expand
 * to gigabytes of nodes and policies, so the cost is estimated during parsing. Each {@code charge}
 * method throws {@link InvalidYamlException} when a limit is exceeded. Not thread-safe.
 */
public final class ParseBudget {
  private static final int MAX_DEPTH = 16;

  /**
   * The maximum number of nodes, which is more than the largest file can contain without aliases.
   */
  private static final int MAX_NODE_COUNT = YamlNodeParser.MAX_BYTES / 2;

  /**
   * The estimated heap size of one node, in SnakeYAML's tree and the {@link ConfigNode} tree
   * together, or later in the policy index.
   */
  private static final int NODE_BYTES = 200;

  /**
   * The additional heap size of a list or a mapping, for its child lists in SnakeYAML's tree and
   * the {@link ConfigNode} tree.
   */
  private static final int COLLECTION_BYTES = 200;

  /** The size of the nodes that one tenant pattern adds to the pattern index. */
  private static final int PATTERN_BYTES = 600;

  private static final int WILDCARD_BYTES = 32;
  private static final int VARIABLE_BYTES = 300;

  /**
   * The estimated heap size of one character, which exists in four copies: the input, the masked
   * text, the nodes and the canonical YAML.
   */
  private static final int CHAR_BYTES = 4;

  /**
   * The maximum length of one YAML token. SnakeYAML copies a token once for each 1,024 of its
   * characters, so its time is quadratic.
   */
  private static final int MAX_TOKEN_CHARS = 1_000_000;

  /**
   * Matches a YAML TAG directive. It is rejected because SnakeYAML copies the directive's prefix
   * into every tag that uses it.
   */
  private static final Pattern TAG_DIRECTIVE = Pattern.compile("(?m)^\uFEFF?%TAG");

  private final long maxBytes;
  private final boolean isTrusted;
  private long estimatedBytes;
  private long expandedChars;
  private int tokenChars;
  private int expandedNodeCount;
  private int mergedEntryCount;

  /**
   * The number of nodes that were charged while the text was parsed, and so are not charged again
   * when aliases are expanded.
   */
  private int prepaidNodeCount;

  private ParseBudget(long maxBytes, boolean isTrusted) {
    this.maxBytes = maxBytes;
    this.isTrusted = isTrusted;
  }

  static ParseBudget forLocalFile() {
    return new ParseBudget(Long.MAX_VALUE, true);
  }

  static ParseBudget forRequest(long heapBytes) {
    return new ParseBudget(heapBytes / 4, false);
  }

  /**
   * Returns a large budget for policies that are already published. It rejects only a version that
   * would exhaust the heap and crash the instance at each start.
   */
  public static ParseBudget forPublishedVersion(long heapBytes) {
    return new ParseBudget(heapBytes / 4 * 3, false);
  }

  /**
   * Charges the document's text to the budget. Must be called before variable references are masked
   * and the text is parsed.
   */
  void chargeText(String text) {
    if (text.length() > CanonicalPolicyYaml.MAX_BYTES) {
      throw new InvalidYamlException(
          "is over 8 MB. Match tenants by pattern or plan rather than by name");
    }
    if (!isTrusted && TAG_DIRECTIVE.matcher(text).find()) {
      throw new InvalidYamlException("has a TAG directive, which is not supported. Remove it");
    }
    chargeBytes(VARIABLE_BYTES * countOccurrences(text, "${"));
  }

  /** Charges one node or alias to the budget, while the text is being parsed. */
  void chargeComposedNode(boolean isCollection, int depth, Mark mark) {
    requireWithinLimits(depth, 0, mark);
    tokenChars = 0;
    prepaidNodeCount++;
    chargeBytes(NODE_BYTES + (isCollection ? COLLECTION_BYTES : 0));
  }

  /** Charges the budget for the {@code entryCount} entries that a YAML merge key copies. */
  void chargeMerge(int entryCount, Mark mark) {
    mergedEntryCount += 1 + entryCount;
    requireWithinLimits(0, mergedEntryCount, mark);
  }

  /** Charges one value to the budget, while aliases are being expanded. */
  void chargeExpandedNode(int depth, Mark mark) {
    requireWithinLimits(depth, ++expandedNodeCount, mark);
    chargeNodeUnlessAlreadyCharged();
  }

  /** Charges one mapping key to the budget, while aliases are being expanded. */
  void chargeExpandedKey() {
    chargeNodeUnlessAlreadyCharged();
  }

  private void chargeNodeUnlessAlreadyCharged() {
    if (--prepaidNodeCount < 0) {
      chargeBytes(NODE_BYTES);
    }
  }

  private static void requireWithinLimits(int depth, int nodeCount, Mark mark) {
    if (depth > MAX_DEPTH) {
      throw new InvalidYamlException("is nested over " + MAX_DEPTH + " levels deep", mark);
    }
    if (nodeCount > MAX_NODE_COUNT) {
      throw new InvalidYamlException(
          "has over " + MAX_NODE_COUNT + " nodes with its anchors expanded", mark);
    }
  }

  /**
   * Charges the text of one key or value to the budget. A scalar is charged again for each alias
   * that refers to it.
   */
  void chargeScalar(String text) {
    expandedChars += text.length();
    if (expandedChars > CanonicalPolicyYaml.MAX_BYTES) {
      throw new InvalidYamlException(
          "is over 8 MB with its anchors expanded. Match tenants by pattern or plan");
    }
    long wildcardCount = countOccurrences(text, "*");
    chargeBytes(
        (long) CHAR_BYTES * text.length()
            + (wildcardCount == 0 ? 0 : PATTERN_BYTES + WILDCARD_BYTES * wildcardCount));
  }

  private void chargeBytes(long bytes) {
    estimatedBytes += bytes;
    if (estimatedBytes > maxBytes) {
      throw new InvalidYamlException(
          "needs over %d MB of heap, the limit for policies in this JVM. List fewer tenants, or raise -Xmx in JAVA_OPTS"
              .formatted(maxBytes >> 20));
    }
  }

  private static long countOccurrences(String text, String substring) {
    long count = 0;
    for (int i = text.indexOf(substring); i >= 0; i = text.indexOf(substring, i + 1)) {
      count++;
    }
    return count;
  }

  /** Returns a reader that fails when the parser reads too far without producing a node. */
  Reader createReader(String text) {
    return new StringReader(text) {
      @Override
      public int read(char[] buffer, int offset, int length) throws IOException {
        int count = super.read(buffer, offset, length);
        tokenChars += Math.max(0, count);
        if (!isTrusted && tokenChars > MAX_TOKEN_CHARS) {
          throw new InvalidYamlException(
              "has a value or a comment of over %d characters".formatted(MAX_TOKEN_CHARS));
        }
        return count;
      }
    };
  }
}
