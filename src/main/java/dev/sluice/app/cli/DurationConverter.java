package dev.sluice.app.cli;

import dev.sluice.internal.text.UnitParser;
import picocli.CommandLine;

/** Converts a duration such as {@code 10min} to milliseconds, with the configuration's syntax. */
final class DurationConverter implements CommandLine.ITypeConverter<Long> {
  @Override
  public Long convert(String text) {
    try {
      return UnitParser.parseMillis(text);
    } catch (IllegalArgumentException e) {
      throw new CommandLine.TypeConversionException(e.getMessage());
    }
  }
}
