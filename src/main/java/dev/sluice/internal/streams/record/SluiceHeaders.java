package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.text.KafkaTopicNames;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.jspecify.annotations.Nullable;

/** Names, writes and reads the {@code sluice-*} record headers. All values are UTF-8 text. */
public final class SluiceHeaders {
  static final String PREFIX = "sluice-";
  public static final String DELAYED_MS = "sluice-delayed-ms";
  public static final String ORIGIN = "sluice-origin";
  public static final String ATTEMPTS = "sluice-attempts";
  public static final String TENANT = "sluice-tenant";
  static final String POLICY = "sluice-policy";
  static final String LIMIT = "sluice-limit";
  public static final String TICKET = "sluice-ticket";
  public static final String RETRY_AFTER_MS = "sluice-retry-after-ms";
  static final String SOURCE_TOPIC = "sluice-source-topic";
  static final String SOURCE_PARTITION = "sluice-source-partition";
  static final String SOURCE_OFFSET = "sluice-source-offset";
  public static final String SOURCE_TIMESTAMP = "sluice-source-timestamp";
  public static final String REASON = "sluice-reason";
  public static final String PART = "sluice-part";
  public static final String PROBE = "sluice-probe";
  public static final String REDRIVEN = "sluice-redriven";
  public static final String DEPLOYMENT = "sluice-deployment";
  static final String SENT_BACK = "sluice-sent-back";
  static final String FIRST_READ_MS = "sluice-first-read-ms";
  static final String GAP = "sluice-gap";
  public static final String RETRY_AFTER = "retry-after";

  private SluiceHeaders() {}

  /** Returns the headers without {@code sluice-*}. It returns the argument if there are none. */
  public static Headers getUserHeaders(Headers headers) {
    // Unlike an iterator, toArray allocates nothing when there are no headers.
    for (Header header : headers.toArray()) {
      if (isSluiceHeader(header)) {
        return fromRaw(toRawUserHeaders(headers));
      }
    }
    return headers;
  }

  /**
   * Returns whether a record of the retry or rekey topic is an event that no backlog counts yet: it
   * has no ticket, and is not a probe or a part of a dead letter.
   */
  public static boolean isNewEvent(Headers headers) {
    return Stream.of(TICKET, PROBE, PART).allMatch(name -> headers.lastHeader(name) == null);
  }

  static boolean isRedriven(Headers headers) {
    return headers.lastHeader(REDRIVEN) != null;
  }

  /** Returns whether {@code text} is a valid topic name, or is empty for a record with no topic. */
  static boolean isValidSourceTopic(String text) {
    return text.isEmpty() || KafkaTopicNames.isValid(text);
  }

  public static List<RawEvent.RawHeader> toRawUserHeaders(Headers headers) {
    return toRaw(headers, header -> !isSluiceHeader(header));
  }

  private static boolean isSluiceHeader(Header header) {
    return header.key().startsWith(PREFIX);
  }

  public static void addHeader(Headers headers, String name, Object value) {
    headers.add(name, value.toString().getBytes(UTF_8));
  }

  /** Returns the user headers plus those that describe a dead letter's tenant, limit and origin. */
  public static Headers createThrottleHeaders(RawEvent event, ThrottleDetails details) {
    Headers headers = fromRaw(event.headers());
    if (details.tenant() != null) {
      addHeader(headers, TENANT, details.tenant().toEscapedName());
    }
    if (details.policy() != null) {
      addHeader(headers, POLICY, details.policy().name());
    }
    if (details.limit() != null) {
      addHeader(headers, LIMIT, details.limit());
    }
    if (details.retryAfterMs() != ThrottleDetails.NO_RETRY) {
      addHeader(headers, RETRY_AFTER_MS, details.retryAfterMs());
    }
    RecordOrigin origin = event.origin();
    addHeader(headers, SOURCE_TOPIC, origin.topic());
    addHeader(headers, SOURCE_PARTITION, origin.partition());
    addHeader(headers, SOURCE_OFFSET, origin.offset());
    addHeader(headers, SOURCE_TIMESTAMP, origin.timestampMs());
    if (origin.attempts() > 0) {
      addHeader(headers, ATTEMPTS, origin.attempts());
    }
    return headers;
  }

  /** Reads the origin from the headers. Missing or invalid fields come from {@code fallback}. */
  static RecordOrigin parseOrigin(Headers headers, RecordOrigin fallback) {
    String topic = readText(headers, SOURCE_TOPIC);
    return new RecordOrigin(
        topic != null && isValidSourceTopic(topic) ? topic : fallback.topic(),
        readNonNegativeInt(headers, SOURCE_PARTITION, fallback.partition()),
        readLong(headers, SOURCE_OFFSET, fallback.offset()),
        readLong(headers, SOURCE_TIMESTAMP, fallback.timestampMs()),
        readNonNegativeInt(headers, ATTEMPTS, fallback.attempts()));
  }

  public static @Nullable String readText(Headers headers, String name) {
    Header header = headers.lastHeader(name);
    return header == null || header.value() == null ? null : new String(header.value(), UTF_8);
  }

  static long readLong(Headers headers, String name, long fallback) {
    String text = readText(headers, name);
    try {
      return text == null ? fallback : Long.parseLong(text);
    } catch (NumberFormatException _) {
      return fallback;
    }
  }

  private static int readNonNegativeInt(Headers headers, String name, int fallback) {
    long number = readLong(headers, name, fallback);
    return number < 0 ? fallback : (int) Math.min(number, Integer.MAX_VALUE);
  }

  public static Headers fromRaw(List<RawEvent.RawHeader> rawHeaders) {
    Headers headers = new RecordHeaders();
    rawHeaders.forEach(header -> headers.add(header.name(), header.value()));
    return headers;
  }

  public static List<RawEvent.RawHeader> toRaw(Headers headers) {
    return toRaw(headers, _ -> true);
  }

  private static List<RawEvent.RawHeader> toRaw(Headers headers, Predicate<Header> filter) {
    List<RawEvent.RawHeader> rawHeaders = new ArrayList<>();
    for (Header header : headers.toArray()) {
      if (filter.test(header)) {
        rawHeaders.add(new RawEvent.RawHeader(header.key(), header.value()));
      }
    }
    return rawHeaders;
  }
}
