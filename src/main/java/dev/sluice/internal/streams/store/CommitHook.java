package dev.sluice.internal.streams.store;

import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.query.PositionBound;
import org.apache.kafka.streams.query.QueryConfig;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * Runs an action inside the task's transaction, just before it commits. Only the stream thread may
 * use it.
 *
 * <p>Kafka Streams has no pre-commit callback, but it flushes store caches at that point, which is
 * undocumented. The hook therefore puts one entry in the cache of a {@link CommitHookStore}, whose
 * {@code put} runs the action.
 *
 * <p>The action also runs early if the cache evicts the entry, possibly inside {@link
 * #scheduleAction}. It may write to uncached stores, but must not forward records.
 */
public final class CommitHook {
  private static final Bytes KEY = Bytes.wrap(new byte[1]);
  private static final byte[] VALUE = new byte[1];

  private final KeyValueStore<Bytes, byte[]> store;
  private boolean scheduled;

  public CommitHook(KeyValueStore<Bytes, byte[]> store, Runnable action) {
    this.store = store;
    setAction(() -> {
      scheduled = false;
      action.run();
    });
  }

  public static StoreBuilder<KeyValueStore<Bytes, byte[]>> createStoreBuilder(String name) {
    return Stores.keyValueStoreBuilder(
            new CommitHookStore.StoreSupplier(name), Serdes.Bytes(), Serdes.ByteArray())
        .withCachingEnabled()
        .withLoggingDisabled();
  }

  /** Schedules the action to run once before the next commit. */
  public void scheduleAction() {
    scheduled = true;
    store.put(KEY, VALUE);
  }

  public boolean isScheduled() {
    return scheduled;
  }

  /** Disables the action, because closing the store flushes its cache outside any transaction. */
  public void close() {
    setAction(() -> {});
  }

  // StateStore.query is the only public call that Streams' store wrappers pass to the inner store.
  private void setAction(Runnable action) {
    CommitHookStore.SetActionQuery query = new CommitHookStore.SetActionQuery(action);
    if (store.query(query, PositionBound.unbounded(), new QueryConfig(false)).isFailure()) {
      throw new IllegalStateException(
          "cannot install the commit hook: this version of Kafka Streams does not pass custom queries to the inner store");
    }
  }
}
