package dev.sluice.app.schema;

import dev.sluice.internal.text.ControlCharacterFilter;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compiles and caches a {@link FieldReader} for each path into one record or message type.
 * Thread-safe.
 */
public final class FieldReaderCache {
  private static final Logger LOG = LoggerFactory.getLogger(FieldReaderCache.class);

  private final String typeDescription;
  private final Function<FieldPath, FieldReader> compiler;
  private final Map<FieldPath, FieldReader> readers = new ConcurrentHashMap<>();

  public FieldReaderCache(SchemaId id, String typeName, Function<FieldPath, FieldReader> compiler) {
    typeDescription = ControlCharacterFilter.sanitizeLine(typeName) + " in " + id;
    this.compiler = compiler;
  }

  public FieldReader getReader(FieldPath path) {
    FieldReader reader = readers.get(path);
    return reader != null ? reader : readers.computeIfAbsent(path, this::compileReader);
  }

  private FieldReader compileReader(FieldPath path) {
    FieldReader reader = compiler.apply(path);
    if (reader.isAbsent()) {
      LOG.warn("{} has no field {}", typeDescription, path);
    }
    return reader;
  }
}
