package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.event.Tenant;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.event.RawEvent;
import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.jspecify.annotations.Nullable;

/**
 * The parsed headers of a dead letter, with the operations that a redrive needs to resubmit it.
 *
 * @param tenant the value of {@code sluice-tenant}, or null if that header is missing
 * @param reason the value of {@code sluice-reason}
 * @param part 0 for an unsplit dead letter, 1 for the first part of a split one, and 2 for a later
 *     part
 */
public record DeadLetterHeaders(@Nullable String tenant, String reason, int part) {
  /** The space for the headers that Sluice adds to an event of the maximum size. */
  private static final int HEADER_MARGIN_BYTES = 64 << 10;

  /** The key, value and headers of a complete dead letter. */
  @SuppressWarnings("ArrayRecordComponent") // equals is unused, and copies would be large.
  public record DeadLetterRecord(byte @Nullable [] key, byte @Nullable [] value, Headers headers) {
    /**
     * Returns the tenant of the {@code sluice-tenant} header, or null if it is missing. Earlier
     * releases did not escape a name that contains {@code \xNN}. The header is therefore taken
     * literally if it is not a canonical escaped name, or if the key or another header equals it.
     */
    public @Nullable Tenant resolveTenant() {
      String text = SluiceHeaders.readText(headers, SluiceHeaders.TENANT);
      if (text == null) {
        return null;
      }
      Tenant literal = Tenant.of(text);
      if (!text.contains("\\x")) {
        return literal;
      }
      Tenant decoded = Tenant.of(Tenant.decodeEscapes(text));
      boolean isEscaped = text.equals(decoded.toEscapedName()) || text.equals(decoded.toString());
      boolean occursInEvent =
          Arrays.equals(key, literal.bytes())
              || Stream.of(headers.toArray())
                  .filter(header -> !header.key().equals(SluiceHeaders.TENANT))
                  .anyMatch(header -> Arrays.equals(header.value(), literal.bytes()));
      return isEscaped && !occursInEvent ? decoded : literal;
    }

    /** Returns an upper bound on the size of a batch with only this record, under any codec. */
    public long getMaxBatchBytes() {
      long bytes = RecordSizes.computeUncompressedBatchBytes(key, value, headers);
      return bytes + RecordSizes.computeCompressionOverheadBytes(bytes);
    }

    /**
     * Returns whether the topic accepts the record when it is compressed with {@link #selectCodec}.
     */
    public boolean fitsTopic(TopicLimits limits) {
      return new TargetTopic(
              "",
              limits,
              getMaxRecordBytes(limits.maxMessageBytes()),
              Compression.of(selectCodec(limits)).build(),
              _ -> {})
          .acceptsRecord(key, value, headers);
    }
  }

  /**
   * Parses a dead letter's headers. Returns null if the record is not a dead letter, or belongs to
   * another deployment. A dead letter with no {@code sluice-deployment} header belongs to every
   * deployment.
   */
  public static @Nullable DeadLetterHeaders parse(Headers headers, String applicationId) {
    String deployment = SluiceHeaders.readText(headers, SluiceHeaders.DEPLOYMENT);
    String reason = SluiceHeaders.readText(headers, SluiceHeaders.REASON);
    String part = SluiceHeaders.readText(headers, SluiceHeaders.PART);
    return reason == null || (deployment != null && !deployment.equals(applicationId))
        ? null
        : new DeadLetterHeaders(
            SluiceHeaders.readText(headers, SluiceHeaders.TENANT),
            reason,
            part == null ? 0 : part.startsWith("1/") ? 1 : 2);
  }

  /**
   * Returns a copy of {@code headers} for the retry topic. The added header makes the event wait
   * for its limits without becoming excess.
   */
  public static Headers addRedrivenHeader(Headers headers, String applicationId) {
    return new RecordHeaders(headers).add(SluiceHeaders.REDRIVEN, applicationId.getBytes(UTF_8));
  }

  /** Returns whether {@link DeadLetterRecord#resolveTenant} can return {@code candidate}. */
  public boolean mayBelongTo(Tenant candidate) {
    return tenant != null
        && (Arrays.equals(candidate.bytes(), Tenant.decodeEscapes(tenant))
            || candidate.equals(Tenant.of(tenant)));
  }

  /** Returns a producer {@code compression.type} that the broker stores without recompression. */
  public static String selectCodec(TopicLimits limits) {
    return switch (limits.compressionType()) {
      case TopicLimits.PRODUCER_COMPRESSION -> "zstd";
      case "uncompressed" -> "none";
      default -> limits.compressionType();
    };
  }

  /** Returns the maximum uncompressed size of a record that a redrive sends to the topic. */
  public static long getMaxRecordBytes(int maxMessageBytes) {
    return Math.max(maxMessageBytes, (long) RecordSizes.MAX_EVENT_BYTES + HEADER_MARGIN_BYTES);
  }

  /**
   * Returns the part count in the {@code sluice-part} header of a first part.
   *
   * @throws IllegalArgumentException if the header is not {@code 1/COUNT}
   */
  public static int parsePartCount(Headers firstPart) {
    String part = String.valueOf(SluiceHeaders.readText(firstPart, SluiceHeaders.PART));
    if (!part.matches("1/[1-9]\\d{0,8}")) {
      throw new IllegalArgumentException("its sluice-part header is not 1/COUNT");
    }
    return Integer.parseInt(part.substring(2));
  }

  /**
   * Returns whether {@code headers} belong to part {@code partNumber} (from 1) of the dead letter
   * that starts with {@code firstPart}.
   */
  public static boolean isPartOf(Headers headers, Headers firstPart, int partNumber) {
    return (partNumber + "/" + parsePartCount(firstPart))
            .equals(SluiceHeaders.readText(headers, SluiceHeaders.PART))
        && removePartHeader(headers).equals(removePartHeader(firstPart));
  }

  /**
   * Reassembles a split dead letter.
   *
   * @param joinedValues the concatenated values of all parts, in order
   * @throws IllegalArgumentException if {@code joinedValues} is not an encoded event
   */
  public static DeadLetterRecord decodeParts(byte[] joinedValues, Headers firstPart) {
    RawEvent event;
    try {
      event = EventCodec.decode(joinedValues);
    } catch (IllegalStateException e) {
      throw new IllegalArgumentException(
          "its parts do not decode to an event in a supported format", e);
    }
    Headers headers = SluiceHeaders.fromRaw(event.headers());
    removePartHeader(firstPart).forEach(headers::add);
    return new DeadLetterRecord(event.key(), event.value(), headers);
  }

  private static Headers removePartHeader(Headers headers) {
    return new RecordHeaders(headers).remove(SluiceHeaders.PART);
  }
}
