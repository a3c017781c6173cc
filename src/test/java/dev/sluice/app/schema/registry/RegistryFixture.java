package dev.sluice.app.schema.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.JsonPointer;
import dev.sluice.app.extract.SchemaFieldExtractor;
import dev.sluice.app.schema.KeyOrValue;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.SchemaFormat;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.assertj.core.api.AbstractThrowableAssert;

/**
 * Reads fields of one format using a mock registry, with a fake clock that advances only in {@link
 * #sleepMs}.
 */
public final class RegistryFixture implements MonotonicClock, AutoCloseable {
  public final MockRegistry mockRegistry = new MockRegistry();
  public CachingSchemaResolver schemaResolver =
      new CachingSchemaResolver(mockRegistry.getEndpoint(), this);
  private final SchemaFormat format;
  private volatile long nowMs;

  public RegistryFixture(SchemaFormat format) {
    this.format = format;
  }

  public byte[] readBytes(String pointer, byte[] value) {
    return new SchemaFieldExtractor(format, KeyOrValue.VALUE, JsonPointer.compile(pointer))
        .extractBytes(null, value, new RecordHeaders(), schemaResolver);
  }

  public String readText(String pointer, byte[] value) {
    byte[] field = readBytes(pointer, value);
    return field == null ? null : new String(field, UTF_8);
  }

  public AbstractThrowableAssert<?, ?> assertDecodeError(String pointer, byte[] value) {
    return assertThatThrownBy(() -> readBytes(pointer, value))
        .isInstanceOf(PayloadDecodeException.class);
  }

  public AbstractThrowableAssert<?, ?> assertOutage(String pointer, byte[] value) {
    return assertThatThrownBy(() -> readBytes(pointer, value))
        .isInstanceOf(RegistryOutageException.class);
  }

  @Override
  public long nowMs() {
    return nowMs;
  }

  @Override
  public synchronized void sleepMs(long millis) {
    nowMs += millis;
  }

  @Override
  public void close() {
    mockRegistry.close();
  }
}
