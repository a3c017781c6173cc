package dev.sluice.app.config.yaml;

import java.util.Comparator;

/**
 * The origin of a setting, for error messages.
 *
 * @param source the name of a file, a flag or an environment variable
 * @param line the 1-based line in a file, or 0 if the location has no line
 */
public record SourceLocation(String source, int line, int column) {
  static final Comparator<SourceLocation> FILE_ORDER =
      Comparator.comparingInt(SourceLocation::line).thenComparingInt(SourceLocation::column);

  public static SourceLocation of(String source) {
    return new SourceLocation(source, 0, 0);
  }

  @Override
  public String toString() {
    return line == 0 ? source : source + ":" + line + ":" + column;
  }
}
