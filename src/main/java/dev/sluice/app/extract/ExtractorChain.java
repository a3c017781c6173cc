package dev.sluice.app.extract;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.registry.CachingSchemaResolver;
import java.util.List;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Extracts a tenant, plan or subkey from the first of several sources that has a value. Immutable.
 * {@link #toString} returns the canonical form, which is stored in Kafka.
 */
public final class ExtractorChain {
  /**
   * The shared tenant: all events under the source {@code all}, and keyless events under the source
   * {@code key}.
   */
  static final byte[] EMPTY_TENANT = new byte[0];

  /** The default tenant source. */
  public static final ExtractorChain KEY =
      new ExtractorChain(List.of(new ExtractorSpec(ExtractorKind.KEY, "")));

  private final List<ExtractorSpec> sources;
  private final ValueExtractor[] extractors;
  private final byte @Nullable [] defaultValue;

  public ExtractorChain(List<ExtractorSpec> sources) {
    this.sources = List.copyOf(sources);
    extractors = sources.stream().map(ValueExtractor::from).toArray(ValueExtractor[]::new);
    // A missing tenant has a default only if the key is the sole source. With other sources, such
    // an event could overtake waiting events that have the same key.
    defaultValue = isKeyOnly() ? EMPTY_TENANT : null;
  }

  public List<ExtractorSpec> getSources() {
    return sources;
  }

  /** Whether the record key is the only source. */
  public boolean isKeyOnly() {
    return sources.size() == 1 && sources.getFirst().kind() == ExtractorKind.KEY;
  }

  /** Whether the last source is {@code all}, so that every event has a tenant. */
  public boolean endsWithSharedTenant() {
    return !sources.isEmpty() && sources.getLast().kind() == ExtractorKind.ALL;
  }

  /**
   * Returns the first value found, or null if no source has a value. A registry outage propagates
   * immediately, because falling back to a later source could yield a different tenant.
   *
   * @throws PayloadDecodeException the first decode error, if no source has a value
   */
  byte @Nullable [] extractBytes(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Headers headers,
      CachingSchemaResolver schemaResolver) {
    PayloadDecodeException firstError = null;
    for (ValueExtractor extractor : extractors) {
      try {
        byte[] result = extractor.extractBytes(key, value, headers, schemaResolver);
        if (result != null) {
          return result;
        }
      } catch (PayloadDecodeException e) {
        firstError = firstError == null ? e : firstError;
      }
    }
    if (firstError != null) {
      throw firstError;
    }
    return defaultValue;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof ExtractorChain chain && sources.equals(chain.sources);
  }

  @Override
  public int hashCode() {
    return sources.hashCode();
  }

  @Override
  public String toString() {
    return sources.stream().map(ExtractorSpec::toString).collect(joining(", "));
  }
}
