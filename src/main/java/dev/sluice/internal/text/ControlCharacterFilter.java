package dev.sluice.internal.text;

import java.util.regex.Pattern;

/**
 * Detects and removes characters that make untrusted text unsafe or ambiguous to display: control
 * characters, line separators, bidirectional controls and zero-width characters.
 */
public final class ControlCharacterFilter {
  /** The Unicode left-to-right and right-to-left marks. */
  private static final String DIRECTION_MARKS = "\\u200E\\u200F";

  /** The line and paragraph separators, and all bidirectional controls. */
  private static final String LAYOUT_CONTROLS =
      DIRECTION_MARKS + "\\u061C\\u2028-\\u202E\\u2066-\\u2069";

  /** The zero-width space, the word joiner and the byte order mark. */
  private static final String ZERO_WIDTH = "\\u200B\\u2060\\uFEFF";

  private static final String INVISIBLE =
      "[\\p{javaWhitespace}\\h" + ZERO_WIDTH + DIRECTION_MARKS + "]";

  private static final Pattern UNSAFE_IN_LINE = Pattern.compile("[\\p{Cc}" + LAYOUT_CONTROLS + "]");
  private static final Pattern HIDDEN_IN_NAME =
      Pattern.compile("^\\h|\\h$|[" + LAYOUT_CONTROLS + ZERO_WIDTH + "]");

  /**
   * Matches invisible characters at either end of a text. The possessive quantifiers and the
   * lookbehind keep matching linear in the text's length.
   */
  private static final Pattern INVISIBLE_PADDING =
      Pattern.compile("^%1$s++|(?<!%1$s)%1$s++\\z".formatted(INVISIBLE));

  private ControlCharacterFilter() {}

  /**
   * Replaces with {@code ?} each character that could control a terminal, start a new line or
   * reorder the surrounding text.
   */
  public static String sanitizeLine(String text) {
    return UNSAFE_IN_LINE.matcher(text).replaceAll("?");
  }

  /**
   * Returns whether {@code name} has a leading or trailing space, a zero-width character, a line
   * separator or a bidirectional control.
   */
  public static boolean hasHiddenCharacters(String name) {
    return HIDDEN_IN_NAME.matcher(name).find();
  }

  /** Removes whitespace, zero-width characters and direction marks from both ends of the text. */
  public static String stripInvisible(String text) {
    return INVISIBLE_PADDING.matcher(text).replaceAll("");
  }
}
