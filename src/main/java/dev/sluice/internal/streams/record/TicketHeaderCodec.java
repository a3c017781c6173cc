package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.spec.TopologyNames;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Formats and parses the {@code sluice-ticket} header. Version 2 is {@code
 * 2;issuer;topic;partition;offset;timestampMs;attempts;limit;policy}, and only describes an event
 * that is in the store. Version 1 is {@code issuer;1;backlogId;number;arrivedMs}, and its record is
 * the event's only copy.
 */
public final class TicketHeaderCodec {
  private final String version1Prefix;
  private final String version2Prefix;
  private final byte[] version2PrefixBytes;

  public TicketHeaderCodec(
      TopologyNames names, String retryTopic, String applicationId, int partition) {
    version1Prefix = names.getTicketIssuer(applicationId, partition) + ";1;";
    version2Prefix = "2;" + OriginHeaderCodec.computeIssuer(applicationId, retryTopic) + ";";
    version2PrefixBytes = version2Prefix.getBytes(UTF_8);
  }

  public byte[] format(RecordOrigin origin, ExcessDetails details) {
    return (version2Prefix
            + origin.topic()
            + ';'
            + origin.partition()
            + ';'
            + origin.offset()
            + ';'
            + origin.timestampMs()
            + ';'
            + origin.attempts()
            + ';'
            + details.cause())
        .getBytes(UTF_8);
  }

  /** Returns whether {@code value} is a ticket of version 2 that this application has written. */
  boolean isOwnStoredEvent(byte @Nullable [] value) {
    int length = version2PrefixBytes.length;
    return value != null
        && value.length >= length
        && Arrays.equals(value, 0, length, version2PrefixBytes, 0, length);
  }

  /**
   * Returns a ticket of version 1, or null if this issuer did not write it. An unknown version also
   * gives null: any client can write to the retry topic, so only stored state can prove that a
   * newer release ran.
   */
  @Nullable RetryTicket parse(@Nullable String text) {
    if (text == null || !text.startsWith(version1Prefix)) {
      return null;
    }
    int secondFieldStart = text.indexOf(';', version1Prefix.length()) + 1;
    int thirdFieldStart = text.indexOf(';', secondFieldStart) + 1;
    try {
      return secondFieldStart == 0 || thirdFieldStart == 0
          ? null
          : new RetryTicket(
              Long.parseLong(text, version1Prefix.length(), secondFieldStart - 1, 10),
              Long.parseLong(text, secondFieldStart, thirdFieldStart - 1, 10),
              Long.parseLong(text, thirdFieldStart, text.length(), 10));
    } catch (NumberFormatException _) {
      return null;
    }
  }
}
