package dev.sluice.limit;

import dev.sluice.internal.meter.Meter;
import java.util.List;
import java.util.OptionalLong;

/**
 * The quantity that a limit counts for each event: the sum of one or more sources.
 *
 * @param sources each is {@code events}, {@code bytes}, {@code header:NAME}, or the name of a cost
 *     function of the limiter
 * @param whenMissing the amount for each source that an event lacks. If empty, such an event is
 *     dead-lettered
 */
public record Cost(List<String> sources, OptionalLong whenMissing) {
  /** The source that counts 1 for each event. */
  public static final String EVENTS_SOURCE = "events";

  /** The source that counts the bytes of the key and value. */
  public static final String BYTES_SOURCE = "bytes";

  /** The prefix of a source that reads a record header. */
  public static final String HEADER_PREFIX = "header:";

  private static final int MAX_SOURCES = 16;

  /** A cost of 1 for each event. */
  public static final Cost EVENTS = of(EVENTS_SOURCE);

  /** A cost equal to the size of the key and value in bytes. */
  public static final Cost BYTES = of(BYTES_SOURCE);

  /** Requires 1 to 16 sources, and a default amount between 0 and 10^15. */
  public Cost {
    sources = List.copyOf(sources);
    if (sources.isEmpty() || sources.size() > MAX_SOURCES) {
      throw new IllegalArgumentException(
          "a cost must have 1 to %d sources, but has %d".formatted(MAX_SOURCES, sources.size()));
    }
    if (whenMissing.orElse(0) < 0 || whenMissing.orElse(0) > Meter.MAX_AMOUNT) {
      throw new IllegalArgumentException(
          "the default cost must be between 0 and 10^15, but is " + whenMissing.getAsLong());
    }
  }

  /** Returns the sum of {@code sources}, with no default amount. */
  public static Cost of(String... sources) {
    return new Cost(List.of(sources), OptionalLong.empty());
  }

  /** Returns whether {@code source} needs no cost function. */
  public static boolean isBuiltIn(String source) {
    return source.equals(EVENTS_SOURCE)
        || source.equals(BYTES_SOURCE)
        || source.startsWith(HEADER_PREFIX);
  }

  /** Returns a copy that counts {@code amount} for each source that an event lacks. */
  public Cost orElse(long amount) {
    return new Cost(sources, OptionalLong.of(amount));
  }

  /** Returns the sources, joined by {@code " + "}. */
  @Override
  public String toString() {
    return String.join(" + ", sources);
  }
}
