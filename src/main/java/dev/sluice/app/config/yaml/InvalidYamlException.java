package dev.sluice.app.config.yaml;

import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.error.Mark;

/**
 * Aborts the parsing of a YAML document that exceeds its {@link ParseBudget} or uses an unsupported
 * construct. {@link YamlNodeParser} prefixes the message with the source location.
 */
final class InvalidYamlException extends RuntimeException {
  private final @Nullable Mark mark;

  /**
   * Creates an exception for an error that concerns the entire document, and so has no position.
   */
  InvalidYamlException(String message) {
    this(message, null);
  }

  InvalidYamlException(String message, @Nullable Mark mark) {
    super(message);
    this.mark = mark;
  }

  @Nullable Mark getSourcePosition() {
    return mark;
  }
}
