package dev.sluice.internal.streams.extract;

import static java.util.Objects.requireNonNull;

import dev.sluice.EventFunction;
import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.PlanNames;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.event.SerdeUnavailableException;
import dev.sluice.internal.streams.record.SluiceHeaders;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.limit.Cost;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;

/**
 * An event that is held as objects, as bytes or as both. It is serialized or deserialized on first
 * use, so an event that passes immediately needs no extra copy. Not thread-safe.
 */
public final class TypedEvent<K, V> implements Event {
  private final LimiterSettings<K, V> spec;
  private final RecordOrigin origin;
  private @Nullable K key;
  private @Nullable V value;

  /**
   * The event's own headers, without {@code sluice-*}. Null until the key and value have been
   * deserialized.
   */
  private @Nullable Headers userHeaders;

  private @Nullable RawEvent raw;

  public TypedEvent(
      LimiterSettings<K, V> spec,
      RecordOrigin origin,
      @Nullable K key,
      @Nullable V value,
      Headers headers) {
    this.spec = spec;
    this.origin = origin;
    this.key = key;
    this.value = value;
    this.userHeaders = SluiceHeaders.getUserHeaders(headers);
  }

  /** Wraps a serialized event. It must not deserialize, since the engine may need only the size. */
  public TypedEvent(LimiterSettings<K, V> spec, RawEvent raw) {
    this.spec = spec;
    this.origin = raw.origin();
    this.raw = raw;
  }

  @Override
  public RecordOrigin origin() {
    return origin;
  }

  // A serde may select its schema by topic, so all internal copies use the retry topic's name.
  @Override
  public RawEvent raw() {
    if (raw == null) {
      Headers headersCopy = new RecordHeaders(requireNonNull(userHeaders));
      byte[] keyBytes = serializeKey(spec.retryTopic(), headersCopy);
      byte[] valueBytes = serializeValue(spec.retryTopic(), headersCopy);
      raw = new RawEvent(origin, keyBytes, valueBytes, SluiceHeaders.toRaw(headersCopy));
    }
    return raw;
  }

  /** Returns the size of the key and value, counting only parts that are already bytes. */
  public long getSerializedPartsSizeBytes() {
    if (raw != null) {
      return raw.getSizeBytes();
    }
    return (key instanceof byte[] keyBytes ? keyBytes.length : 0L)
        + (value instanceof byte[] valueBytes ? valueBytes.length : 0L);
  }

  /** Returns the headers without {@code sluice-*}, and deserializes the key and value if needed. */
  public Headers getUserHeaders() {
    if (userHeaders == null) {
      RawEvent rawEvent = requireNonNull(raw);
      Headers restoredHeaders = SluiceHeaders.fromRaw(rawEvent.headers());
      String topic = spec.retryTopic();
      try {
        key = spec.keySerde().deserializer().deserialize(topic, restoredHeaders, rawEvent.key());
        value =
            spec.valueSerde().deserializer().deserialize(topic, restoredHeaders, rawEvent.value());
      } catch (RuntimeException e) {
        throw classifySerdeFailure(e);
      }
      userHeaders = restoredHeaders;
    }
    return userHeaders;
  }

  public byte @Nullable [] serializeKey(String topic, Headers recordHeaders) {
    return serialize(spec.keySerde(), topic, recordHeaders, key);
  }

  public byte @Nullable [] serializeValue(String topic, Headers recordHeaders) {
    return serialize(spec.valueSerde(), topic, recordHeaders, value);
  }

  private <T> byte @Nullable [] serialize(
      Serde<T> serde, String topic, Headers recordHeaders, @Nullable T data) {
    try {
      return serde.serializer().serialize(topic, recordHeaders, data);
    } catch (RuntimeException e) {
      throw classifySerdeFailure(e);
    }
  }

  private RuntimeException classifySerdeFailure(RuntimeException failure) {
    if (!TransientFailures.isTransient(failure)) {
      return failure;
    }
    UserFunctionErrorHandler.logFailure("key or value", "is retried", origin, failure);
    return new SerdeUnavailableException(origin, failure);
  }

  public Record<@Nullable K, @Nullable V> toRecord(long timestampMs, Headers recordHeaders) {
    return new Record<>(key, value, timestampMs, recordHeaders);
  }

  /** Returns whether the serdes can deserialize the event. A schema change can prevent that. */
  public boolean isReadable() {
    try {
      getUserHeaders();
      return true;
    } catch (RuntimeException e) {
      UserFunctionErrorHandler.handleFailure("key or value", origin, e);
      return false;
    }
  }

  public <R> @Nullable R applyFunction(EventFunction<? super K, ? super V, R> function) {
    Headers headers = getUserHeaders();
    return function.apply(key, value, headers);
  }

  @Override
  public long readCost(String source) {
    if (!isReadable()) {
      return CostValues.INVALID;
    }
    if (source.startsWith(Cost.HEADER_PREFIX)) {
      return HeaderValueReader.readCost(getUserHeaders(), source);
    }
    EventFunction<? super K, ? super V, ? extends Number> function =
        ExtractorResolver.resolveCostFunction(spec, source);
    Number amount;
    try {
      amount = applyFunction(function);
    } catch (RuntimeException e) {
      UserFunctionErrorHandler.handleFailure("cost", origin, e);
      return CostValues.INVALID;
    }
    if (amount instanceof Long || amount instanceof Integer) {
      return CostValues.of(amount.longValue());
    }
    return amount == null ? CostValues.MISSING : CostValues.parse(amount.toString());
  }

  @Override
  public @Nullable String plan() {
    EventFunction<? super K, ? super V, String> function = spec.planFunction();
    if (function == null) {
      return null;
    }
    try {
      return PlanNames.normalizePlan(applyFunction(function));
    } catch (RuntimeException e) {
      UserFunctionErrorHandler.handleFailure("plan", "has no plan", origin, e);
      return null;
    }
  }

  @Override
  public byte @Nullable [] readSubkey(String source) {
    EventFunction<? super K, ? super V, byte[]> function =
        ExtractorResolver.resolveSubkeyFunction(spec, source);
    try {
      return applyFunction(function);
    } catch (RuntimeException e) {
      UserFunctionErrorHandler.handleFailure("subkey", "has no subkey", origin, e);
      return null;
    }
  }
}
