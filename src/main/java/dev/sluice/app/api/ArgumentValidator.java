package dev.sluice.app.api;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.event.Tenant;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Validates and converts the values of an {@link ApiRequest}. An invalid value causes a {@link
 * RequestRejectedException} that names the argument.
 */
final class ArgumentValidator {
  private static final int MAX_TEXT_LENGTH = 200;

  private ArgumentValidator() {}

  /** Applies {@code parser}, which must throw {@link IllegalArgumentException} for invalid text. */
  static <T> T parseValue(String name, String text, Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (IllegalArgumentException e) {
      throw RequestRejectedException.invalid(name + ": " + e.getMessage());
    }
  }

  static Tenant parseTenant(String escapedName) {
    return parseValue("tenant", escapedName, Tenant::parseEscapedName);
  }

  /** Returns {@code search} if it is a valid escaped name, or an empty string if it is null. */
  static String validateSearch(@Nullable String search) {
    if (search == null) {
      return "";
    }
    parseValue("search", search, Tenant::parseEscapedName);
    return search;
  }

  /**
   * Returns the choice whose {@code toString()} equals {@code text}, ignoring case and treating an
   * underscore as a hyphen.
   */
  static <T> T parseChoice(String name, String text, List<T> choices) {
    String normalizedText = text.toLowerCase(Locale.ROOT).replace('_', '-');
    return choices.stream()
        .filter(choice -> choice.toString().equals(normalizedText))
        .findFirst()
        .orElseThrow(() ->
            RequestRejectedException.invalid(
                name
                    + " takes one of: "
                    + choices.stream().map(Object::toString).collect(joining(", "))));
  }

  /** Returns {@code value} if it is within the inclusive bounds, or the default if it is null. */
  static int validateRange(String name, @Nullable Long value, int min, int max, int defaultValue) {
    if (value == null) {
      return defaultValue;
    }
    if (value < min || value > max) {
      throw RequestRejectedException.invalid(
          "%s takes an integer from %d to %d, not %d".formatted(name, min, max, value));
    }
    return value.intValue();
  }

  static @Nullable Long validateVersion(String name, @Nullable Long version) {
    if (version != null && version < 1) {
      throw RequestRejectedException.invalid(
          name + " takes an integer of at least 1, not " + version);
    }
    return version;
  }

  /**
   * Describes the requester for the log and the history.
   *
   * @param claimedName the {@code by} argument, which is not authenticated
   * @param origin the remote address, or the command line
   */
  static String formatAuthor(@Nullable String claimedName, String origin) {
    return claimedName == null ? origin : sanitizeText(claimedName) + " at " + origin;
  }

  /** Truncates untrusted text, and makes it safe to log on one line. */
  static String sanitizeText(String text) {
    return ControlCharacterFilter.sanitizeLine(
            text.length() > MAX_TEXT_LENGTH ? text.substring(0, MAX_TEXT_LENGTH) + "..." : text)
        .strip();
  }
}
