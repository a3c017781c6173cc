package dev.sluice.app.config.yaml;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.internal.text.ControlCharacterFilter;
import dev.sluice.internal.validation.ConstraintViolationException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Collects validation errors and warnings, so that one run reports all of them. Not thread-safe.
 */
public final class ValidationErrors {
  private record Diagnostic(SourceLocation location, String message) {
    @Override
    public String toString() {
      return ControlCharacterFilter.sanitizeLine(location + ": " + message);
    }
  }

  /**
   * The maximum number of errors that are kept. Together with {@link #MAX_MESSAGE_LENGTH}, it
   * bounds the report for a request with a million errors.
   */
  private static final int MAX_ERROR_COUNT = 1000;

  private static final int MAX_MESSAGE_LENGTH = 2000;

  private static final String TYPOGRAPHIC_OPENING_QUOTES = "\u2018\u201C\u201E";

  private final List<Diagnostic> errors = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();

  private final Set<SourceLocation> unresolvedLocations = new HashSet<>();

  public void addError(SourceLocation location, String message) {
    errors.add(
        new Diagnostic(
            location,
            message.length() > MAX_MESSAGE_LENGTH
                ? message.substring(0, MAX_MESSAGE_LENGTH) + "..."
                : message));
    if (errors.size() >= MAX_ERROR_COUNT) {
      throw new ConfigurationException(
          toException().getMessage() + "\nValidation stopped after " + MAX_ERROR_COUNT + " errors");
    }
  }

  /** Reports an unset variable, and suppresses later parse errors at the same {@code location}. */
  void addUnresolvedVariable(SourceLocation location, String message) {
    addError(location, message);
    unresolvedLocations.add(location);
  }

  /**
   * Discards the errors for unset variables in {@code unusedNode}, whose values are never applied.
   */
  public void ignoreUnresolvedVariables(ConfigNode unusedNode) {
    switch (unusedNode) {
      case ConfigNode.Mapping mapping ->
          mapping.entries().forEach(entry -> ignoreUnresolvedVariables(entry.value()));
      case ConfigNode.Sequence list -> list.items().forEach(this::ignoreUnresolvedVariables);
      case ConfigNode.Scalar scalar -> {
        if (unresolvedLocations.contains(scalar.location())) {
          errors.removeIf(error -> error.location().equals(scalar.location()));
        }
      }
    }
  }

  public void addWarning(SourceLocation location, String message) {
    warnings.add(new Diagnostic(location, message).toString());
  }

  /**
   * Returns the result of {@code parser}. If it throws {@link IllegalArgumentException}, reports
   * the message for {@code setting} and returns null.
   */
  public <T> @Nullable T tryParse(SourceLocation location, String setting, Supplier<T> parser) {
    if (unresolvedLocations.contains(location)) {
      return null;
    }
    try {
      return parser.get();
    } catch (ConstraintViolationException e) {
      addError(
          location,
          setting + ": " + e.getMessage() + ". " + ConstraintAdvice.getAdvice(e.getConstraint()));
      return null;
    } catch (IllegalArgumentException e) {
      addError(location, setting + ": " + e.getMessage());
      return null;
    }
  }

  /** Like {@link #tryParse}, for the text of a {@code node} that must be a non-empty scalar. */
  public <T> @Nullable T parseScalar(ConfigNode node, String setting, Function<String, T> parser) {
    return tryParse(node.location(), setting, () -> parser.apply(requireScalarText(node)));
  }

  public static String requireScalarText(ConfigNode node) {
    if (!(node instanceof ConfigNode.Scalar scalar)) {
      throw new IllegalArgumentException(
          "takes one value, not a " + (node instanceof ConfigNode.Sequence ? "list" : "section"));
    }
    String text = ControlCharacterFilter.stripInvisible(Objects.toString(scalar.text(), ""));
    if (text.isEmpty()) {
      throw new IllegalArgumentException("has no value. Set a value, or remove the setting");
    }
    if (TYPOGRAPHIC_OPENING_QUOTES.indexOf(text.charAt(0)) >= 0) {
      throw new IllegalArgumentException("is in typographic quotes. Use ASCII quotes");
    }
    return text;
  }

  public List<String> getWarnings() {
    return List.copyOf(warnings);
  }

  public void throwIfAnyErrors() {
    if (!errors.isEmpty()) {
      throw toException();
    }
  }

  /** Returns an exception that lists all errors so far, in file order. */
  public ConfigurationException toException() {
    return new ConfigurationException(
        errors.stream()
            .sorted(Comparator.comparing(Diagnostic::location, SourceLocation.FILE_ORDER))
            .map(Diagnostic::toString)
            .distinct()
            .collect(joining("\n")));
  }
}
