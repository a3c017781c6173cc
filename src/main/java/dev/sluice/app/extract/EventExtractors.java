package dev.sluice.app.extract;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.EventFunction;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.registry.CachingSchemaResolver;
import dev.sluice.internal.event.CostValues;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Provides the functions that extract an event's tenant, plan, costs and subkeys. Thread-safe. All
 * functions share one schema cache.
 *
 * <p>Each function returns null if the event has no such value, and throws {@link
 * dev.sluice.app.schema.registry.RegistryOutageException} if a required schema is temporarily
 * unavailable.
 */
public final class EventExtractors {
  private final ExtractorChain tenantChain;
  private final Optional<ExtractorChain> planChain;
  private final Consumer<PayloadDecodeException> decodeErrorListener;
  private final CachingSchemaResolver schemaResolver;
  private final Map<String, EventFunction<byte[], byte[], byte[]>> subkeyExtractors =
      new ConcurrentHashMap<>();
  private final Map<String, Optional<EventFunction<byte[], byte[], Long>>> costExtractors =
      new ConcurrentHashMap<>();

  /**
   * Creates the extractors. {@code decodeErrorListener} receives each Avro or Protobuf decode
   * error. Unless the listener throws, the tenant, plan or subkey is then missing, and the cost is
   * invalid.
   */
  public EventExtractors(
      ExtractorChain tenantChain,
      Optional<ExtractorChain> planChain,
      CachingSchemaResolver schemaResolver,
      Consumer<PayloadDecodeException> decodeErrorListener) {
    this.tenantChain = tenantChain;
    this.planChain = planChain;
    this.decodeErrorListener = decodeErrorListener;
    this.schemaResolver = schemaResolver;
  }

  public CachingSchemaResolver getSchemaResolver() {
    return schemaResolver;
  }

  public EventFunction<byte[], byte[], byte[]> getTenantExtractor() {
    return createBytesExtractor(tenantChain);
  }

  /**
   * Returns the function that extracts an event's plan, or empty if {@code plan} is not configured.
   */
  public Optional<EventFunction<byte[], byte[], String>> getPlanExtractor() {
    return planChain.map(this::createBytesExtractor).map(EventExtractors::decodeAsUtf8);
  }

  /**
   * Returns the function that extracts an event's subkey, for a limit's {@code per} setting in
   * canonical form.
   */
  public EventFunction<byte[], byte[], byte[]> getSubkeyExtractor(String per) {
    return subkeyExtractors.computeIfAbsent(
        per, _ -> createBytesExtractor(new ExtractorChain(ExtractorSpec.parseList(per))));
  }

  /**
   * Returns the extractor for one cost {@code source} in canonical form, which yields {@link
   * CostValues#INVALID} for an invalid value. Returns empty for {@code events}, {@code bytes} and
   * {@code header:}, which the limiter evaluates itself.
   */
  public Optional<EventFunction<byte[], byte[], Long>> getCostExtractor(String source) {
    return costExtractors.computeIfAbsent(
        source,
        _ ->
            Optional.of(ExtractorSpec.parse(source))
                .filter(spec -> spec.kind().isField())
                .map(FieldExtractor::new)
                .map(this::createCostExtractor));
  }

  private EventFunction<byte[], byte[], byte[]> createBytesExtractor(ExtractorChain chain) {
    return (key, value, headers) -> {
      try {
        return chain.extractBytes(key, value, headers, schemaResolver);
      } catch (PayloadDecodeException e) {
        decodeErrorListener.accept(e);
        return null;
      }
    };
  }

  private EventFunction<byte[], byte[], Long> createCostExtractor(FieldExtractor field) {
    return (key, value, headers) -> {
      try {
        long cost = field.extractCost(key, value, headers, schemaResolver);
        return cost == CostValues.MISSING ? null : cost;
      } catch (PayloadDecodeException e) {
        decodeErrorListener.accept(e);
        return CostValues.INVALID;
      }
    };
  }

  private static EventFunction<byte[], byte[], String> decodeAsUtf8(
      EventFunction<byte[], byte[], byte[]> extractor) {
    return (key, value, headers) -> {
      byte[] bytes = extractor.apply(key, value, headers);
      return bytes == null ? null : new String(bytes, UTF_8);
    };
  }
}
