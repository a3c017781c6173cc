package dev.sluice.app.simulate.source;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Caches the results of parsing substrings that have few distinct values. A substring that equals
 * the previous one is matched without allocation. Not thread-safe.
 */
final class MemoizingParser<T> {
  private static final int MAX_CACHE_ENTRIES = 10_000;

  private final Function<String, T> parser;
  private final Map<String, T> cache = new HashMap<>();
  private String lastSubstring = "";
  private @Nullable T lastResult;

  MemoizingParser(Function<String, T> parser) {
    this.parser = parser;
  }

  T parse(String text, int startIndex, int endIndex) {
    if (lastResult == null
        || lastSubstring.length() != endIndex - startIndex
        || !text.startsWith(lastSubstring, startIndex)) {
      if (cache.size() == MAX_CACHE_ENTRIES) {
        cache.clear();
      }
      String substring = text.substring(startIndex, endIndex);
      lastResult = cache.computeIfAbsent(substring, parser);
      lastSubstring = substring;
    }
    return lastResult;
  }
}
