package dev.sluice.internal.streams.extract;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.internal.event.CostValues;
import dev.sluice.limit.Cost;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Reads the built-in cost and subkey sources of the form {@code header:NAME}. */
public final class HeaderValueReader {
  private HeaderValueReader() {}

  /** Returns the header's amount, {@link CostValues#MISSING} or {@link CostValues#INVALID}. */
  public static long readCost(Headers headers, String source) {
    byte[] value = readValue(headers, source);
    return value == null ? CostValues.MISSING : CostValues.parse(new String(value, UTF_8));
  }

  /** Returns the value of the last header that {@code source} names, or null if there is none. */
  static byte @Nullable [] readValue(Headers headers, String source) {
    Header header = headers.lastHeader(source.substring(Cost.HEADER_PREFIX.length()));
    return header == null ? null : header.value();
  }
}
