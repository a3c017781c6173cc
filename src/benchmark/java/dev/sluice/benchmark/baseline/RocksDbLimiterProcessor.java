package dev.sluice.benchmark.baseline;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * The processor of {@link RocksDbLimiterTopology}. An excess event crosses the retry topic with a
 * header that holds its sequence number in the tenant's queue.
 */
final class RocksDbLimiterProcessor extends ContextualProcessor<Bytes, byte[], Bytes, byte[]> {
  private static final String SEQUENCE_HEADER = "place";
  private static final Duration DRAIN_INTERVAL = Duration.ofMillis(50);

  /** Keeps one drain far below the transaction timeout, without limiting drain throughput. */
  private static final int MAX_EVENTS_PER_DRAIN = 50_000;

  private static final int MAX_EVENTS_PER_TENANT = 2000;

  /** A tenant's token balance, and the first and next sequence numbers of its queue. */
  private static final class TenantBucket {
    double tokens;
    long refilledAtMs;
    long headSequence;
    long tailSequence;
  }

  private final long burst;
  private final double tokensPerMs;
  private final Queue<Bytes> waitingTenants = new ArrayDeque<>();
  private KeyValueStore<Bytes, byte[]> bucketStore;
  private KeyValueStore<Bytes, byte[]> backlogStore;
  private Cancellable drainSchedule;

  RocksDbLimiterProcessor(JobConfig job) {
    burst = job.burst();
    tokensPerMs = job.getTokensPerMs();
  }

  @Override
  public void init(ProcessorContext<Bytes, byte[]> context) {
    super.init(context);
    bucketStore = context.getStateStore(RocksDbLimiterTopology.BUCKET_STORE);
    backlogStore = context.getStateStore(RocksDbLimiterTopology.BACKLOG_STORE);
    waitingTenants.clear();
    drainSchedule = null;
    try (KeyValueIterator<Bytes, byte[]> entries = bucketStore.all()) {
      entries.forEachRemaining(entry -> {
        TenantBucket state = decodeAndRefill(entry.value);
        if (state.headSequence < state.tailSequence) {
          scheduleDrain(entry.key);
        }
      });
    }
  }

  @Override
  public void process(Record<Bytes, byte[]> event) {
    Header sequenceHeader = event.headers().lastHeader(SEQUENCE_HEADER);
    if (sequenceHeader != null) {
      byte[] storedValue =
          ByteBuffer.allocate(Long.BYTES + event.value().length)
              .putLong(event.timestamp())
              .put(event.value())
              .array();
      backlogStore.put(
          createBacklogKey(event.key(), ByteBuffer.wrap(sequenceHeader.value()).getLong()),
          storedValue);
      return;
    }
    TenantBucket state = decodeAndRefill(bucketStore.get(event.key()));
    if (state.headSequence == state.tailSequence && state.tokens >= 1) {
      state.tokens--;
      context().forward(event, RocksDbLimiterTopology.OUTPUT_SINK);
    } else {
      if (state.headSequence == state.tailSequence) {
        scheduleDrain(event.key());
      }
      event
          .headers()
          .add(
              SEQUENCE_HEADER,
              ByteBuffer.allocate(Long.BYTES).putLong(state.tailSequence++).array());
      context().forward(event, RocksDbLimiterTopology.RETRY_SINK);
    }
    saveState(event.key(), state);
  }

  private void scheduleDrain(Bytes tenant) {
    waitingTenants.add(tenant);
    if (drainSchedule == null) {
      drainSchedule =
          context().schedule(DRAIN_INTERVAL, PunctuationType.WALL_CLOCK_TIME, _ -> drainBacklogs());
    }
  }

  private void drainBacklogs() {
    int releasedCount = 0;
    for (int remainingTenants = waitingTenants.size();
        remainingTenants > 0 && releasedCount < MAX_EVENTS_PER_DRAIN;
        remainingTenants--) {
      Bytes tenant = waitingTenants.remove();
      TenantBucket state = decodeAndRefill(bucketStore.get(tenant));
      if (state.tokens >= 1) {
        releasedCount += releaseBacklog(tenant, state);
        saveState(tenant, state);
      }
      if (state.headSequence < state.tailSequence) {
        waitingTenants.add(tenant);
      }
    }
    if (waitingTenants.isEmpty()) {
      drainSchedule.cancel();
      drainSchedule = null;
    }
  }

  /**
   * Releases the events that have tokens. The scan starts at the head, to skip the tenant's
   * tombstones.
   */
  private int releaseBacklog(Bytes tenant, TenantBucket state) {
    int releasedCount = 0;
    long lastSequence =
        state.headSequence + Math.min(MAX_EVENTS_PER_TENANT, (long) state.tokens) - 1;
    try (KeyValueIterator<Bytes, byte[]> dueEntries =
        backlogStore.range(
            createBacklogKey(tenant, state.headSequence), createBacklogKey(tenant, lastSequence))) {
      for (; dueEntries.hasNext(); releasedCount++) {
        KeyValue<Bytes, byte[]> entry = dueEntries.next();
        byte[] value = Arrays.copyOfRange(entry.value, Long.BYTES, entry.value.length);
        long timestampMs = ByteBuffer.wrap(entry.value).getLong();
        context()
            .forward(new Record<>(tenant, value, timestampMs), RocksDbLimiterTopology.OUTPUT_SINK);
        backlogStore.put(entry.key, null);
      }
    }
    state.headSequence += releasedCount;
    state.tokens -= releasedCount;
    return releasedCount;
  }

  private static Bytes createBacklogKey(Bytes tenant, long sequence) {
    byte[] tenantBytes = tenant.get();
    ByteBuffer key = ByteBuffer.allocate(Short.BYTES + tenantBytes.length + Long.BYTES);
    return Bytes.wrap(
        key.putShort((short) tenantBytes.length).put(tenantBytes).putLong(sequence).array());
  }

  private TenantBucket decodeAndRefill(byte[] storedValue) {
    long nowMs = context().currentSystemTimeMs();
    TenantBucket state = new TenantBucket();
    state.tokens = (double) burst;
    state.refilledAtMs = nowMs;
    if (storedValue != null) {
      ByteBuffer in = ByteBuffer.wrap(storedValue);
      double tokens = in.getDouble();
      long lastRefillMs = in.getLong();
      state.refilledAtMs = Math.max(nowMs, lastRefillMs);
      state.tokens =
          Math.min(state.tokens, tokens + (state.refilledAtMs - lastRefillMs) * tokensPerMs);
      state.headSequence = in.getLong();
      state.tailSequence = in.getLong();
    }
    return state;
  }

  private void saveState(Bytes tenant, TenantBucket state) {
    ByteBuffer out = ByteBuffer.allocate(4 * Long.BYTES).putDouble(state.tokens);
    bucketStore.put(
        tenant,
        out.putLong(state.refilledAtMs)
            .putLong(state.headSequence)
            .putLong(state.tailSequence)
            .array());
  }
}
