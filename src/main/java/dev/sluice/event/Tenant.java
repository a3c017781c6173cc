package dev.sluice.event;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.text.ControlCharacterFilter;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The identity of a tenant: an immutable sequence of bytes. Tenants are compared by their bytes, so
 * distinct binary keys are distinct tenants.
 */
public final class Tenant implements Comparable<Tenant> {
  /** The maximum length of a tenant, which is used in store keys and headers. */
  public static final int MAX_BYTES = 1024;

  private static final Pattern ESCAPE = Pattern.compile("\\\\x(\\p{XDigit}{2})");

  private final byte[] bytes;
  private final int hash;

  private Tenant(byte[] bytes) {
    this.bytes = bytes;
    this.hash = Arrays.hashCode(bytes);
  }

  /** Wraps the array without copying it. The caller must not modify it afterwards. */
  public static Tenant of(byte[] bytes) {
    return new Tenant(bytes);
  }

  /** Returns the tenant whose bytes are {@code name} in UTF-8. */
  public static Tenant of(String name) {
    return new Tenant(name.getBytes(UTF_8));
  }

  /** Returns the backing array, which must not be modified. */
  public byte[] bytes() {
    return bytes;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Tenant tenant && Arrays.equals(bytes, tenant.bytes);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  // Comparable keys keep HashMap lookups logarithmic under deliberate hash collisions.
  @Override
  public int compareTo(Tenant other) {
    return Arrays.compareUnsigned(bytes, other.bytes);
  }

  /** Returns the name if it is printable UTF-8, and otherwise ASCII with {@code \xNN} escapes. */
  @Override
  public String toString() {
    String text = new String(bytes, UTF_8);
    return isPrintable(text) ? text : escapeBytes();
  }

  /**
   * Returns a name that is unique to this tenant and safe to display. It equals {@link #toString}
   * unless that contains an escape or a hidden character. In that case asterisks are escaped too,
   * so that a policy does not read the name as a pattern.
   */
  public String toEscapedName() {
    if (isPlainAscii()) {
      return new String(bytes, ISO_8859_1);
    }
    String text = toString();
    boolean isAmbiguous =
        ESCAPE.matcher(text).find() || ControlCharacterFilter.hasHiddenCharacters(text);
    return isAmbiguous ? escapeBytes().replaceAll("^ | $", "\\\\x20").replace("*", "\\x2a") : text;
  }

  /**
   * Parses the result of {@link #toEscapedName}.
   *
   * @throws IllegalArgumentException if the name exceeds {@link #MAX_BYTES}, or contains U+FFFD,
   *     which indicates a character encoding error
   */
  public static Tenant parseEscapedName(String escapedName) {
    if (escapedName.indexOf(0xFFFD) >= 0) {
      throw new IllegalArgumentException(
          "the name was not passed as UTF-8. Use a UTF-8 locale, or write its bytes as \\xNN");
    }
    byte[] name = decodeEscapes(escapedName);
    if (name.length > MAX_BYTES) {
      throw new IllegalArgumentException("a tenant has at most " + MAX_BYTES + " bytes");
    }
    return new Tenant(name);
  }

  /** Encodes {@code text} as UTF-8, replacing each {@code \xNN} with the byte {@code NN}. */
  public static byte[] decodeEscapes(String text) {
    String oneCharPerByte = new String(text.getBytes(UTF_8), ISO_8859_1);
    return ESCAPE
        .matcher(oneCharPerByte)
        .replaceAll(escape ->
            Matcher.quoteReplacement(Character.toString(HexFormat.fromHexDigits(escape.group(1)))))
        .getBytes(ISO_8859_1);
  }

  /** A shortcut for usual names, because each retry record and dead letter has the escaped name. */
  private boolean isPlainAscii() {
    for (byte b : bytes) {
      if (b <= ' ' || b > '~' || b == '\\') {
        return false;
      }
    }
    return true;
  }

  private String escapeBytes() {
    StringBuilder builder = new StringBuilder();
    for (byte b : bytes) {
      if (b >= ' ' && b <= '~' && b != '\\') {
        builder.append((char) b);
      } else {
        builder.append("\\x").append(HexFormat.of().toHexDigits(b));
      }
    }
    return builder.toString();
  }

  private static boolean isPrintable(String text) {
    for (int i = 0; i < text.length(); i++) {
      // Invalid UTF-8 decodes to U+FFFD.
      if (text.charAt(i) == 0xFFFD || Character.isISOControl(text.charAt(i))) {
        return false;
      }
    }
    return true;
  }
}
