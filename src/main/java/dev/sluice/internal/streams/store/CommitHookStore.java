package dev.sluice.internal.streams.store;

import java.util.List;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.query.Position;
import org.apache.kafka.streams.query.PositionBound;
import org.apache.kafka.streams.query.Query;
import org.apache.kafka.streams.query.QueryConfig;
import org.apache.kafka.streams.query.QueryResult;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.jspecify.annotations.Nullable;

/**
 * A state store that holds no data and runs an action on each {@code put}. See {@link CommitHook}.
 */
final class CommitHookStore implements KeyValueStore<Bytes, byte[]> {
  /** A query that replaces the store's action. */
  record SetActionQuery(Runnable action) implements Query<Void> {}

  record StoreSupplier(String name) implements KeyValueBytesStoreSupplier {
    @Override
    public KeyValueStore<Bytes, byte[]> get() {
      return new CommitHookStore(name);
    }

    @Override
    public String metricsScope() {
      return "sluice-commit-hook";
    }
  }

  private final String name;
  private Runnable action = () -> {};
  private boolean open;

  private CommitHookStore(String name) {
    this.name = name;
  }

  @Override
  public void put(Bytes key, byte[] value) {
    action.run();
  }

  @Override
  public <R> QueryResult<R> query(Query<R> query, PositionBound bound, QueryConfig config) {
    if (query instanceof SetActionQuery setAction) {
      action = setAction.action();
      return QueryResult.forResult(null);
    }
    return QueryResult.forUnknownQueryType(query, this);
  }

  @Override
  public void init(StateStoreContext context, StateStore root) {
    context.register(root, (_, _) -> {});
    open = true;
  }

  @Override
  public void close() {
    open = false;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public boolean isOpen() {
    return open;
  }

  @Override
  public boolean persistent() {
    return false;
  }

  @Override
  public Position getPosition() {
    return Position.emptyPosition();
  }

  @Override
  public long approximateNumEntries() {
    return 0;
  }

  @Override
  public byte @Nullable [] get(Bytes key) {
    return null;
  }

  @Override
  public byte[] putIfAbsent(Bytes key, byte[] value) {
    throw createUnsupportedException();
  }

  @Override
  public void putAll(List<KeyValue<Bytes, byte[]>> entries) {
    throw createUnsupportedException();
  }

  @Override
  public byte[] delete(Bytes key) {
    throw createUnsupportedException();
  }

  @Override
  public KeyValueIterator<Bytes, byte[]> range(Bytes from, Bytes to) {
    throw createUnsupportedException();
  }

  @Override
  public KeyValueIterator<Bytes, byte[]> all() {
    throw createUnsupportedException();
  }

  private UnsupportedOperationException createUnsupportedException() {
    return new UnsupportedOperationException(name + " is Sluice's commit hook, and holds no data");
  }
}
