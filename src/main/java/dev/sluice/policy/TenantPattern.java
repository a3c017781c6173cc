package dev.sluice.policy;

import static java.util.stream.Collectors.joining;

import dev.sluice.event.Tenant;
import java.util.Arrays;

/**
 * A glob pattern in which {@code *} matches any sequence of bytes. {@code \xNN} matches one byte,
 * so {@code \x2a} matches an asterisk.
 */
final class TenantPattern {
  private final byte[][] literals;

  TenantPattern(String pattern) {
    literals =
        Arrays.stream(pattern.split("\\*", -1)).map(Tenant::decodeEscapes).toArray(byte[][]::new);
  }

  /** Returns the canonical form, which is equal for entries with the same bytes and wildcards. */
  static String normalizeEntry(String entry) {
    return Arrays.stream(new TenantPattern(entry).literals)
        .map(literal -> Tenant.of(literal).toEscapedName().replace("*", "\\x2a"))
        .collect(joining("*"));
  }

  static boolean isPattern(String text) {
    return text.contains("*");
  }

  /** Returns the bytes before the first wildcard. */
  byte[] getPrefix() {
    return literals[0];
  }

  /** Returns the bytes after the last wildcard. */
  byte[] getSuffix() {
    return literals[literals.length - 1];
  }

  /** Matches each literal at its first occurrence, which is sufficient, so it never backtracks. */
  boolean matches(Tenant tenant) {
    byte[] name = tenant.bytes();
    byte[] suffix = getSuffix();
    int position = literals[0].length;
    int suffixStart = name.length - suffix.length;
    if (position > suffixStart
        || !occursAt(name, 0, literals[0])
        || !occursAt(name, suffixStart, suffix)) {
      return false;
    }
    for (int i = 1; i < literals.length - 1; i++) {
      byte[] literal = literals[i];
      while (position + literal.length <= suffixStart && !occursAt(name, position, literal)) {
        position++;
      }
      position += literal.length;
    }
    return position <= suffixStart;
  }

  private static boolean occursAt(byte[] name, int position, byte[] literal) {
    return Arrays.equals(name, position, position + literal.length, literal, 0, literal.length);
  }
}
