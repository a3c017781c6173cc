package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.text.KafkaTopicNames;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Formats and parses {@code sluice-origin}, which lets a send-back keep its source, age and
 * deployment. The value is {@code issuer;topic;partition;offset;firstReadMs;timestampLagMs}.
 *
 * <p>Every output record carries it, so it is short: the issuer is a hash of the retry topic and a
 * hash of the application id, and the timestamp is relative to the time of the first read. Not
 * thread-safe.
 */
public final class OriginHeaderCodec {
  private static final int RETRY_TOPIC_HASH_LENGTH = 3;
  private static final int APPLICATION_HASH_LENGTH = 6;

  /** Matches a header value. Fields that a later release appends are skipped. */
  private static final Pattern FORMAT =
      Pattern.compile(
          "([0-9a-z]{9});([\\w.-]{0,"
              + KafkaTopicNames.MAX_LENGTH
              + "});(\\d{1,9});(-1|\\d{1,18});(\\d{1,15});(-?\\d{1,19})(;.*)?");

  /**
   * A parsed header.
   *
   * @param origin the source record, with an attempt count of 0 because {@code sluice-attempts}
   *     holds it
   * @param firstReadMs the wall time at which the issuer read the event from its input
   */
  record OriginHeader(String issuer, RecordOrigin origin, long firstReadMs) {}

  private final String issuer;

  // The fields before and after the offset, which consecutive events usually share.
  private String prefixTopic = "";
  private int prefixPartition = -1;
  private byte[] prefix = {};
  private long suffixReadMs = -1;
  private long suffixTimestampMs;
  private byte[] suffix = {};

  public OriginHeaderCodec(String applicationId, String retryTopic) {
    issuer = computeIssuer(applicationId, retryTopic);
  }

  static String computeIssuer(String applicationId, String retryTopic) {
    return hashText(retryTopic, RETRY_TOPIC_HASH_LENGTH)
        + hashText(applicationId, APPLICATION_HASH_LENGTH);
  }

  private static String hashText(String text, int length) {
    String digits =
        "0".repeat(length)
            + Integer.toString(Utils.toPositive(Utils.murmur2(text.getBytes(UTF_8))), 36);
    return digits.substring(digits.length() - length);
  }

  /**
   * Encodes the header. The timestamp difference may overflow, which {@link #parse} reverses
   * exactly.
   */
  public byte[] format(RecordOrigin origin, long firstReadMs) {
    if (origin.partition() != prefixPartition || !origin.topic().equals(prefixTopic)) {
      prefixTopic = origin.topic();
      prefixPartition = origin.partition();
      prefix = (issuer + ';' + prefixTopic + ';' + prefixPartition + ';').getBytes(UTF_8);
    }
    if (firstReadMs != suffixReadMs || origin.timestampMs() != suffixTimestampMs) {
      suffixReadMs = firstReadMs;
      suffixTimestampMs = origin.timestampMs();
      suffix = (";" + firstReadMs + ';' + (firstReadMs - suffixTimestampMs)).getBytes(UTF_8);
    }
    byte[] offset = Long.toString(origin.offset()).getBytes(ISO_8859_1);
    byte[] value = Arrays.copyOf(prefix, prefix.length + offset.length + suffix.length);
    System.arraycopy(offset, 0, value, prefix.length, offset.length);
    System.arraycopy(suffix, 0, value, prefix.length + offset.length, suffix.length);
    return value;
  }

  /** Parses the {@code sluice-origin} header. Returns null if it is missing or malformed. */
  static @Nullable OriginHeader parse(@Nullable String text) {
    Matcher fields = FORMAT.matcher(text == null ? "" : text);
    if (!fields.matches()) {
      return null;
    }
    try {
      long firstReadMs = Long.parseLong(fields.group(5));
      RecordOrigin origin =
          new RecordOrigin(
              fields.group(2),
              Integer.parseInt(fields.group(3)),
              Long.parseLong(fields.group(4)),
              firstReadMs - Long.parseLong(fields.group(6)),
              0);
      return new OriginHeader(fields.group(1), origin, firstReadMs);
    } catch (NumberFormatException _) {
      return null;
    }
  }

  boolean isIssuedByThisDeployment(OriginHeader value) {
    return value.issuer().equals(issuer);
  }

  /**
   * Returns whether the deployment that wrote the header uses this deployment's retry topic, and so
   * also receives the send-back.
   */
  boolean sharesRetryTopic(OriginHeader value) {
    return value.issuer().regionMatches(0, issuer, 0, RETRY_TOPIC_HASH_LENGTH);
  }
}
