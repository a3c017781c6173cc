package dev.sluice.app.simulate.source;

import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.text.UnitParser;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses the sizes and costs in a trace file. */
final class NumberParser {
  private static final int MAX_PLAIN_DIGITS = 18;
  private static final Pattern MISSING_MARKER = Pattern.compile("(?i)-|\\\\N|null|none|nan|#?n/?a");

  /** A number with group or decimal separators, or with a byte unit. */
  private static final Pattern FORMATTED_NUMBER =
      Pattern.compile("\\d[\\d.,_'\\h]*(?:[kKMGT]?i?B)?");

  private NumberParser() {}

  static boolean isPlainInteger(String text) {
    int index = 0;
    while (isDigitAt(text, index)) {
      index++;
    }
    return index == text.length() && index > 0 && index <= MAX_PLAIN_DIGITS;
  }

  static boolean isDigitAt(String text, int index) {
    return index >= 0
        && index < text.length()
        && text.charAt(index) >= '0'
        && text.charAt(index) <= '9';
  }

  /**
   * Returns the amount, {@link CostValues#MISSING} or {@link CostValues#INVALID}.
   *
   * @param pointIsDecimal whether the file format guarantees that the point in 1.234 is a decimal
   *     point
   * @throws IllegalArgumentException if {@code text} is ambiguous
   */
  static long parseAmount(@Nullable String text, boolean pointIsDecimal) {
    if (text == null) {
      return CostValues.MISSING;
    }
    if (isPlainInteger(text)) {
      return CostValues.of(Long.parseLong(text));
    }
    long decimal = CostValues.parse(text);
    if (pointIsDecimal && decimal != CostValues.INVALID) {
      return decimal;
    }
    if (FORMATTED_NUMBER.matcher(text).matches()) {
      return CostValues.parse(UnitParser.parseQuantity(text).amount().toPlainString());
    }
    return MISSING_MARKER.matcher(text).matches() ? CostValues.MISSING : decimal;
  }
}
