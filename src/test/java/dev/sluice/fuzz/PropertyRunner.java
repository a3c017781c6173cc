package dev.sluice.fuzz;

import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** Checks a property on seeded random cases. {@code -Dfuzz=100} runs 100 times as many. */
public final class PropertyRunner {
  private final RandomGenerator random;

  private PropertyRunner(long seed) {
    random = new SplittableRandom(seed);
  }

  /** Runs {@code property} with {@code caseCount} seeds, and reports the first failing seed. */
  public static void checkProperty(int caseCount, Consumer<PropertyRunner> property) {
    for (long seed = 1; seed <= (long) caseCount * Integer.getInteger("fuzz", 1); seed++) {
      try {
        property.accept(new PropertyRunner(seed));
      } catch (RuntimeException | Error e) {
        throw new AssertionError("seed " + seed + " gave " + e, e);
      }
    }
  }

  /**
   * Returns a value from {@code min} to {@code max} inclusive, biased towards both bounds to find
   * boundary bugs.
   */
  public long nextLong(long min, long max) {
    return switch (random.nextInt(16)) {
      case 0 -> min;
      case 1 -> max;
      default -> random.nextLong(min, max + 1);
    };
  }

  public int nextInt(int min, int max) {
    return (int) nextLong(min, max);
  }

  @SafeVarargs
  public final <T> T pickOne(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  public <T> List<T> nextList(int minSize, int maxSize, Supplier<T> element) {
    return Stream.generate(element).limit(nextInt(minSize, maxSize)).toList();
  }
}
