package dev.sluice.internal.streams;

import dev.sluice.event.Stats;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.engine.spi.CapConfig;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.engine.spi.MaintenanceMode;
import dev.sluice.internal.engine.spi.PartitionOwnership;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.output.KafkaEventSink;
import dev.sluice.internal.streams.output.NodeForwarder;
import dev.sluice.internal.streams.output.OutputRoutes;
import dev.sluice.internal.streams.record.TenantPartitioner;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.internal.streams.spec.StaticPolicySupplier;
import dev.sluice.internal.streams.spec.TopologyNames;
import dev.sluice.internal.streams.store.BufferedStreamsStore;
import dev.sluice.internal.streams.store.CommitHook;
import dev.sluice.internal.streams.store.DiskSpaceMonitor;
import dev.sluice.internal.streams.store.HeapBudget;
import dev.sluice.policy.Downstream;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.jspecify.annotations.Nullable;

/**
 * Runs one {@link PartitionLimiter} from the initialization of a stream task until it closes. It
 * supplies the time, schedules ticks, requests commits and flushes state before each commit.
 *
 * <p>Only the stream thread may use it, except for {@link #submitQuery} and the getters.
 */
final class LimiterTask<K, V> {
  /** The write buffer size of the tenants store, which is written in bulk before each commit. */
  private static final int TENANT_BATCH_BYTES = 2 << 20;

  /** The write buffer size of the backlog store, which receives one segment at a time. */
  private static final int SEGMENT_BATCH_BYTES = 128 << 10;

  /**
   * The age of unflushed state at which the task requests a commit, regardless of {@code
   * commit.interval.ms}. The engine stops releasing if its transaction gets too old.
   */
  private static final long MAX_UNCOMMITTED_MS = 250;

  /**
   * A scheduled tick is postponed if it is earlier than needed by more than this time. Each
   * punctuation halves the number of records that Streams processes per iteration.
   */
  private static final long RESCHEDULE_THRESHOLD_MS = 100;

  private record PendingQuery(Question question, CompletableFuture<PartitionReport> response) {}

  private final ProcessorContext<Object, Object> context;
  private final ActiveTaskRegistry taskRegistry;
  private final TaskClock clock = new TaskClock();

  private final NodeForwarder forwarder;
  private final BufferedStreamsStore tenantsStore;
  private final BufferedStreamsStore backlogStore;
  private final KafkaEventSink<K, V> sink;
  private final PartitionLimiter<TypedEvent<K, V>> limiter;
  private final CommitHook commitHook;
  private final PartitionOwnership ownership;
  private final Queue<PendingQuery> pendingQueries = new ConcurrentLinkedQueue<>();
  private @Nullable Cancellable nextTick;
  private long commitDeadlineWallMs = PartitionLimiter.NO_TICK;
  private volatile long nextTickWallMs = PartitionLimiter.NO_TICK;
  private long pinnedHeapBytes;
  private volatile Stats stats;
  private volatile @Nullable DownstreamReport downstreamReport;

  LimiterTask(
      LimiterSettings<K, V> spec,
      OutputRoutes routes,
      ActiveTaskRegistry taskRegistry,
      ProcessorContext<Object, Object> context) {
    this.context = context;
    this.taskRegistry = taskRegistry;
    TopologyNames names = spec.names();
    int partition = context.taskId().partition();
    ownership =
        new PartitionOwnership(
            partition,
            tenant ->
                TenantPartitioner.getPartition(tenant.bytes(), spec.partitions()) == partition);

    long wallMs = context.currentSystemTimeMs();
    forwarder = new NodeForwarder(context, TopologyNames.getOutputSink(names.getLimiterNode()));
    tenantsStore =
        new BufferedStreamsStore(
            context.getStateStore(names.getTenantsStore()),
            forwarder::runInLimiterNode,
            TENANT_BATCH_BYTES);
    backlogStore =
        new BufferedStreamsStore(
            context.getStateStore(names.getBacklogStore()),
            forwarder::runInLimiterNode,
            SEGMENT_BATCH_BYTES);
    sink = new KafkaEventSink<>(spec, routes, context, forwarder, this::requestUrgentCommit);
    limiter =
        new PartitionLimiter<>(
            new PartitionLimiter.Settings(
                spec.partitions(),
                HeapBudget::getMaxIdleTenants,
                needsRegularTicks(spec, context)
                    ? MaintenanceMode.POLLING
                    : MaintenanceMode.ON_DEMAND,
                ThreadLocalRandom.current().nextLong(),
                spec.maxAttempts(),
                createCapConfig(spec, partition)),
            new LimiterStores(
                tenantsStore,
                backlogStore,
                new ResourceLimits(
                    new DiskSpaceMonitor(
                        context.stateDir(), () -> taskRegistry.getStats().waitingBytes()),
                    HeapBudget::getMaxPageableBytes,
                    bytes -> HeapBudget.getPinnedUtilization(bytes - pinnedHeapBytes))),
            sink,
            raw -> new TypedEvent<>(spec, raw),
            spec.policies(),
            wallMs,
            clock.toMonotonicMs(wallMs));
    commitHook =
        new CommitHook(context.getStateStore(names.getCommitHookStore()), this::flushState);
    scheduleCommitAndTick(wallMs);
    stats = limiter.getStats();
    taskRegistry.registerTask(this);
  }

  /**
   * Returns the partition's settings for the shared cap, or null if there is no downstream or
   * {@code partition} owns no tenants.
   */
  private static @Nullable CapConfig createCapConfig(LimiterSettings<?, ?> spec, int partition) {
    Downstream downstream = spec.downstream();
    return downstream == null || partition >= spec.partitions()
        ? null
        : new CapConfig(downstream, spec.health(), partition);
  }

  /**
   * Returns whether the engine must tick periodically: to poll for policy updates, or to request
   * commits because {@code commit.interval.ms} exceeds {@link #MAX_UNCOMMITTED_MS}.
   */
  private static boolean needsRegularTicks(
      LimiterSettings<?, ?> spec, ProcessorContext<?, ?> context) {
    return !(spec.policies() instanceof StaticPolicySupplier
        && context.appConfigs().get(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG)
            instanceof Long intervalMs
        && intervalMs <= MAX_UNCOMMITTED_MS);
  }

  void invokeLimiter(LimiterInvocation<K, V> invocation, LimiterEntryNode<K, V> entryNode) {
    long wallMs = context.currentSystemTimeMs();
    setTime(wallMs);
    forwarder.setEntryNode(entryNode);
    try {
      limiter.beginBatch();
      invocation.invokeOn(limiter);
      limiter.endBatch();
      sink.flush();
      scheduleCommitAndTick(wallMs);
    } finally {
      forwarder.setEntryNode(null);
    }
  }

  private void runTick() {
    cancelTick();
    long wallMs = context.currentSystemTimeMs();
    setTime(wallMs);
    limiter.tick();
    sink.flush();
    scheduleCommitAndTick(wallMs);
  }

  private void setTime(long wallMs) {
    sink.setTime(wallMs);
    limiter.setTime(wallMs, clock.toMonotonicMs(wallMs));
  }

  private void requestUrgentCommit() {
    commitDeadlineWallMs =
        Math.min(commitDeadlineWallMs, context.currentSystemTimeMs() + EventSink.URGENT_COMMIT_MS);
  }

  private void scheduleCommitAndTick(long wallMs) {
    reportPinnedBytes();
    boolean isUrgent = commitDeadlineWallMs != PartitionLimiter.NO_TICK;
    if ((limiter.needsFlush() || isUrgent) && !commitHook.isScheduled()) {
      forwarder.runInLimiterNode(commitHook::scheduleAction);
    }
    if (limiter.getUnflushedAgeMs() > MAX_UNCOMMITTED_MS || wallMs >= commitDeadlineWallMs) {
      context.commit();
      commitDeadlineWallMs = PartitionLimiter.NO_TICK;
    }
    // Every tick causes a transaction, so only the next required tick is scheduled.
    long untilCommitMs =
        commitDeadlineWallMs == PartitionLimiter.NO_TICK
            ? PartitionLimiter.NO_TICK
            : commitDeadlineWallMs - wallMs;
    long delayMs = Math.max(1, Math.min(limiter.getTickDelayMs(), untilCommitMs));
    long postponementMs = delayMs - Math.max(0, nextTickWallMs - wallMs);
    if (delayMs != PartitionLimiter.NO_TICK
        && (nextTick == null || postponementMs < 0 || postponementMs > RESCHEDULE_THRESHOLD_MS)) {
      forwarder.runInLimiterNode(() -> scheduleTick(delayMs));
      nextTickWallMs = wallMs + delayMs;
    }
  }

  private void scheduleTick(long delayMs) {
    cancelTick();
    nextTick =
        context.schedule(
            Duration.ofMillis(delayMs), PunctuationType.WALL_CLOCK_TIME, _ -> runTick());
  }

  private void cancelTick() {
    if (nextTick != null) {
      nextTick.cancel();
      nextTick = null;
      nextTickWallMs = PartitionLimiter.NO_TICK;
    }
  }

  private void flushState() {
    commitDeadlineWallMs = PartitionLimiter.NO_TICK;
    limiter.flush();
    tenantsStore.flush();
    backlogStore.flush();
    stats = limiter.getStats();
    downstreamReport = limiter.getDownstreamReport();
    taskRegistry.drainCounts(limiter.getCounts());
  }

  /**
   * Queues a query from any thread. The caller must complete or cancel the future when it stops
   * waiting.
   */
  CompletableFuture<PartitionReport> submitQuery(Question question) {
    PendingQuery newQuery = new PendingQuery(question, new CompletableFuture<>());
    // Timed-out queries must not accumulate while the stream thread is blocked.
    pendingQueries.removeIf(query -> query.response().isDone());
    pendingQueries.add(newQuery);
    return newQuery.response();
  }

  /** Answers the queued queries. The stream thread must call this outside record processing. */
  void processQueries(long wallMs) {
    // Queries that arrive during the loop wait for the next call, so they cannot starve processing.
    for (int remaining = pendingQueries.size(); remaining > 0; remaining--) {
      PendingQuery query = pendingQueries.poll();
      if (query != null && !query.response().isDone()) {
        try {
          setTime(wallMs);
          query.response().complete(limiter.answerQuery(query.question(), ownership));
        } catch (RuntimeException e) {
          // A failed query must not fail the stream thread.
          query.response().completeExceptionally(e);
        }
      }
    }
  }

  private void reportPinnedBytes() {
    if (limiter.getPinnedHeapBytes() != pinnedHeapBytes) {
      HeapBudget.addPinnedBytes(limiter.getPinnedHeapBytes() - pinnedHeapBytes);
      pinnedHeapBytes = limiter.getPinnedHeapBytes();
    }
  }

  Stats getStats() {
    return stats;
  }

  @Nullable DownstreamReport getDownstreamReport() {
    return downstreamReport;
  }

  long getNextTickWallMs() {
    return nextTickWallMs;
  }

  void close() {
    cancelTick();
    commitHook.close();
    pendingQueries.forEach(query -> query.response().cancel(false));
    HeapBudget.addPinnedBytes(-pinnedHeapBytes);
    taskRegistry.unregisterTask(this);
  }
}
