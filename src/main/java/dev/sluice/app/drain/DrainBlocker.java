package dev.sluice.app.drain;

import com.google.errorprone.annotations.FormatMethod;
import java.util.Locale;
import java.util.Optional;

/**
 * A condition that prevents a drain from completing.
 *
 * @param eventCount the number of remaining events, or 0 if the condition does not count events
 */
public record DrainBlocker(String description, long eventCount) {
  @FormatMethod
  static Optional<DrainBlocker> of(long eventCount, String format, Object... arguments) {
    return Optional.of(new DrainBlocker(String.format(Locale.ROOT, format, arguments), eventCount));
  }
}
