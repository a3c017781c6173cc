package dev.sluice.app.config.yaml;

import java.io.IOException;
import java.io.StringReader;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.DumperOptions.ScalarStyle;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.scanner.Scanner;
import org.yaml.snakeyaml.scanner.ScannerImpl;
import org.yaml.snakeyaml.tokens.ScalarToken;
import org.yaml.snakeyaml.tokens.Token;

/** Normalizes YAML that was copied from a web page, in which spaces have become U+00A0. */
public final class NoBreakSpaceNormalizer {
  private static final char NO_BREAK_SPACE = 0xA0;
  private static final Pattern INDENTATION = Pattern.compile("(?m)^[ \\u00A0]+");
  private static final Pattern AFTER_INDICATOR = Pattern.compile("(?<=[:,-])[ \\u00A0]+");

  /**
   * The maximum length of a token that is scanned. The YAML scanner's time is quadratic in a
   * token's length, and in the depth of brackets.
   */
  private static final int MAX_TOKEN_CHARS = 100_000;

  private static final int MAX_FLOW_DEPTH = 32;

  /** Fails when the scanner reads more than {@link #MAX_TOKEN_CHARS} for one token. */
  private static final class BoundedReader extends StringReader {
    int tokenChars;

    BoundedReader(String text) {
      super(text);
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
      tokenChars += length;
      if (tokenChars > MAX_TOKEN_CHARS) {
        throw new IOException("a token exceeds " + MAX_TOKEN_CHARS + " characters");
      }
      return super.read(buffer, offset, length);
    }
  }

  private NoBreakSpaceNormalizer() {}

  /**
   * Replaces no-break spaces in indentation, and after {@code :}, {@code ,} and {@code -} outside
   * quoted and block scalars. Line and column numbers are preserved. Beyond {@link
   * #MAX_TOKEN_CHARS} or {@link #MAX_FLOW_DEPTH}, only the indentation is normalized.
   */
  public static String replaceOutsideQuotedValues(String yaml, LoaderOptions options) {
    if (yaml.indexOf(NO_BREAK_SPACE) < 0) {
      return yaml;
    }
    String textWithIndentation = replaceWithSpaces(INDENTATION, yaml);
    String normalizedText = replaceWithSpaces(AFTER_INDICATOR, textWithIndentation);
    try {
      return restoreQuotedScalars(textWithIndentation, normalizedText, options);
    } catch (MarkedYAMLException _) {
      // The YAML parser reports the same syntax error later, with its line and column.
      return normalizedText;
    } catch (YAMLException _) {
      return textWithIndentation;
    }
  }

  /**
   * Returns {@code normalizedText} with each quoted or block scalar restored from {@code original}.
   */
  private static String restoreQuotedScalars(
      String original, String normalizedText, LoaderOptions options) {
    char[] result = normalizedText.toCharArray();
    BoundedReader reader = new BoundedReader(normalizedText);
    Scanner scanner = new ScannerImpl(new StreamReader(reader), options);
    int flowDepth = 0;
    int endCodePoint = 0;
    int endIndex = 0;
    while (!scanner.checkToken(Token.ID.StreamEnd)) {
      Token token = scanner.getToken();
      reader.tokenChars = 0;
      flowDepth +=
          switch (token.getTokenId()) {
            case FlowSequenceStart, FlowMappingStart -> 1;
            case FlowSequenceEnd, FlowMappingEnd -> -1;
            default -> 0;
          };
      if (flowDepth > MAX_FLOW_DEPTH || flowDepth < 0) {
        return original;
      }
      if (token instanceof ScalarToken scalar && !scalar.getPlain()) {
        // SnakeYAML's indexes count code points, whereas String's indexes count chars.
        int startCodePoint = scalar.getStartMark().getIndex();
        int startIndex = original.offsetByCodePoints(endIndex, startCodePoint - endCodePoint);
        endCodePoint = scalar.getEndMark().getIndex();
        endIndex = original.offsetByCodePoints(startIndex, endCodePoint - startCodePoint);
        if (scalar.getStyle() == ScalarStyle.LITERAL || scalar.getStyle() == ScalarStyle.FOLDED) {
          // The first line of a block scalar is its header, such as `>-`, which is not restored.
          while (startIndex < endIndex && original.charAt(startIndex) != '\n') {
            startIndex++;
          }
        }
        original.getChars(startIndex, endIndex, result, startIndex);
      }
    }
    return new String(result);
  }

  private static String replaceWithSpaces(Pattern pattern, String text) {
    return pattern.matcher(text).replaceAll(match -> " ".repeat(match.group().length()));
  }
}
