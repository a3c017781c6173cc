package dev.sluice.app.config;

import dev.sluice.internal.text.EnumNames;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Matches names regardless of case and word separators, and suggests a correction for a typo. */
public final class NameMatcher {
  private static final Pattern WORD_BOUNDARY = Pattern.compile("(?<=[a-z])(?=[A-Z])|[_ ]+");

  private NameMatcher() {}

  /**
   * Converts to kebab case: {@code Token_Bucket}, {@code tokenBucket} and {@code token bucket}
   * become {@code token-bucket}.
   */
  public static String normalizeName(String name) {
    return WORD_BOUNDARY.matcher(name.strip()).replaceAll("-").toLowerCase(Locale.ROOT);
  }

  /**
   * Returns the closest candidate within an edit distance of 2, or of 1 for a {@code word} under 5
   * characters.
   */
  public static Optional<String> findSimilarName(String word, Collection<String> candidates) {
    int maxEditDistance = word.length() < 5 ? 1 : 2;
    return candidates.stream()
        .filter(candidate -> Math.abs(candidate.length() - word.length()) <= maxEditDistance)
        .filter(candidate -> computeEditDistance(word, candidate) <= maxEditDistance)
        .min(
            Comparator.comparingInt((String candidate) -> computeEditDistance(word, candidate))
                .thenComparing(Comparator.naturalOrder()));
  }

  /**
   * Suggests the choice that is similar to {@code word}, or lists all {@code choices} if none is.
   */
  public static String formatSuggestion(String word, List<String> choices) {
    return findSimilarName(normalizeName(word), choices)
        .map(choice -> "Did you mean \"" + choice + "\"?")
        .orElse("Use one of: " + String.join(", ", choices));
  }

  /** Returns the constant that {@code text} names, ignoring case and word separators. */
  public static <E extends Enum<E>> E parseEnum(String text, E[] constants) {
    for (E constant : constants) {
      if (EnumNames.toKebabCase(constant)
          .replace("-", "")
          .equals(normalizeName(text).replace("-", ""))) {
        return constant;
      }
    }
    List<String> choices = Arrays.stream(constants).map(EnumNames::toKebabCase).toList();
    throw new IllegalArgumentException(
        "\"" + text + "\" is not known. " + formatSuggestion(text, choices));
  }

  /**
   * Returns the optimal string alignment distance, in which transposing adjacent characters is one
   * edit.
   */
  private static int computeEditDistance(String word, String candidate) {
    int[][] distances = new int[word.length() + 1][candidate.length() + 1];
    for (int i = 0; i <= word.length(); i++) {
      for (int j = 0; j <= candidate.length(); j++) {
        if (i == 0 || j == 0) {
          distances[i][j] = i + j;
          continue;
        }
        int substitutionDistance =
            distances[i - 1][j - 1] + (word.charAt(i - 1) == candidate.charAt(j - 1) ? 0 : 1);
        distances[i][j] =
            Math.min(substitutionDistance, Math.min(distances[i - 1][j], distances[i][j - 1]) + 1);
        if (i > 1
            && j > 1
            && word.charAt(i - 1) == candidate.charAt(j - 2)
            && word.charAt(i - 2) == candidate.charAt(j - 1)) {
          distances[i][j] = Math.min(distances[i][j], distances[i - 2][j - 2] + 1);
        }
      }
    }
    return distances[word.length()][candidate.length()];
  }
}
