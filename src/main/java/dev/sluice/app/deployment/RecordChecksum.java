package dev.sluice.app.deployment;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Creates and verifies the header {@code REVISION:SHA256}, which marks a record that Sluice wrote
 * to a specific deployment topic. The digest covers the topic id, the revision, the key and the
 * value, so an edited record and a copy from another topic both fail verification. The header does
 * not authenticate the writer; ACLs do that.
 */
public final class RecordChecksum {
  public static final String HEADER = "sluice-checksum";
  private static final Pattern HEADER_PATTERN = Pattern.compile("(\\d{1,18}):\\p{XDigit}{64}");

  private RecordChecksum() {}

  public static byte[] createHeader(String topicId, long revision, String key, byte[] value) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update((topicId + "\n" + revision + "\n" + key + "\n").getBytes(UTF_8));
      return (revision + ":" + HexFormat.of().formatHex(digest.digest(value))).getBytes(UTF_8);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM provides SHA-256", e);
    }
  }

  /** Returns the record's revision, or empty if {@code header} does not match the record. */
  static OptionalLong verifyHeader(byte[] header, String topicId, String key, byte[] value) {
    Matcher matcher = HEADER_PATTERN.matcher(new String(header, ISO_8859_1));
    if (!matcher.matches()) {
      return OptionalLong.empty();
    }
    long revision = Long.parseLong(matcher.group(1));
    return Arrays.equals(header, createHeader(topicId, revision, key, value))
        ? OptionalLong.of(revision)
        : OptionalLong.empty();
  }
}
