package dev.sluice.internal.engine.cap;

import dev.sluice.internal.cap.client.LocalTokenPool;
import dev.sluice.internal.cap.coordinator.CapCoordinator;
import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.spi.CapConfig;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.report.DownstreamReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One partition's endpoint of the cap protocol. It sends demands and receives grants, and in {@link
 * CapConfig#COORDINATOR_PARTITION} it also hosts the {@link CapCoordinator}. It sends nothing while
 * no tokens are spent and its reserve is full.
 */
public final class CapClient {
  /** The minimum interval between a demand message and a following urgent demand message. */
  private static final long URGENT_INTERVAL_MS = 40;

  private static final long BUSY_TICK_DELAY_MS = 120;

  /**
   * A partition counts as busy if it released more than this many events between two demand
   * messages.
   */
  private static final long BUSY_EVENT_COUNT = 1000;

  private final int partition;
  private final int partitionCount;
  private final PartitionClock clock;
  private final ByteStore store;
  private final EventSink<?> sink;
  private final StartTimeFairQueue fairQueue;
  private final LocalTokenPool tokenPool;
  private final DemandEstimator demandEstimator;
  private final @Nullable CapCoordinator coordinator;
  private CapCoordinator.@Nullable CoordinatorSnapshot storedSnapshot;
  private long lastGrantRound;
  private long holdbackMs;
  private long lastDemandMs;
  private boolean hasReportedLowTokens;
  private boolean isAckDue = true;
  private boolean hasOpenDemand;
  private boolean isBusy;

  public CapClient(
      CapConfig config,
      int partitionCount,
      PartitionClock clock,
      ByteStore store,
      EventSink<?> sink) {
    this.partition = config.partition();
    this.partitionCount = partitionCount;
    this.clock = clock;
    this.store = store;
    this.sink = sink;
    fairQueue = new StartTimeFairQueue(config.downstream().getSharedBucket(), clock);
    tokenPool = fairQueue.getTokenPool();
    demandEstimator = new DemandEstimator(fairQueue);
    lastDemandMs = clock.getMonotonicMs() - CapCoordinator.ROUND_MS;
    if (partition != CapConfig.COORDINATOR_PARTITION) {
      coordinator = null;
      return;
    }
    byte[] storedValue = store.get(StoreKeys.createCoordinatorKey());
    coordinator =
        new CapCoordinator(
            config.downstream(),
            config.health(),
            partitionCount,
            (targetPartition, grant, urgent) ->
                sink.sendCapMessage(targetPartition, CapCodec.encode(grant), urgent),
            storedValue == null ? null : CapCodec.decodeSnapshot(storedValue),
            clock.getMonotonicMs());
  }

  public StartTimeFairQueue getFairQueue() {
    return fairQueue;
  }

  /**
   * Returns false, and changes nothing, if the bytes are not a valid message for this partition.
   */
  public boolean receiveMessage(byte[] bytes) {
    return switch (CapMessageParser.parse(bytes, partitionCount)) {
      case CapMessage.Grant grant -> {
        fairQueue.applyGrant(grant);
        holdbackMs = grant.holdbackMs();
        lastGrantRound = grant.round();
        isAckDue |= grant.needsAck();
        yield true;
      }
      case CapMessage.Demand demand -> {
        if (coordinator != null) {
          coordinator.receiveDemand(demand, clock.getMonotonicMs(), clock.getWallMs());
        }
        yield coordinator != null;
      }
      case null -> false;
    };
  }

  /**
   * Returns the monotonic time at which {@link #runDueWork} needs a punctuation. Each punctuation
   * halves the batch size of Kafka Streams, so a busy partition postpones it and lets the next
   * event trigger the work.
   */
  public long getNextTickMs() {
    long dueMs =
        Math.min(
            getDemandDueMs(),
            coordinator == null ? PartitionClock.NEVER : coordinator.getNextRoundMs());
    return dueMs != PartitionClock.NEVER && isBusy && !fairQueue.hasWaitingTenants()
        ? dueMs + BUSY_TICK_DELAY_MS
        : dueMs;
  }

  private long getDemandDueMs() {
    if (isDemandUrgent()) {
      return lastDemandMs + URGENT_INTERVAL_MS;
    }
    boolean hasUpdate =
        hasOpenDemand
            || fairQueue.getSpentEvents() > 0
            || fairQueue.hasWaitingTenants()
            || tokenPool.getAvailableTokens() < tokenPool.getReserveCapacity();
    return hasUpdate ? lastDemandMs + CapCoordinator.ROUND_MS : PartitionClock.NEVER;
  }

  private boolean isDemandUrgent() {
    return isAckDue || (!hasReportedLowTokens && isLowOnTokens());
  }

  private boolean isLowOnTokens() {
    return fairQueue.hasWaitingTenants()
        || 2 * tokenPool.getAvailableTokens() < tokenPool.getReserveCapacity();
  }

  /** Sends a demand and runs a coordinator round, each if it is due. */
  public void runDueWork() {
    if (getDemandDueMs() <= clock.getMonotonicMs()) {
      sendDemand();
    }
    if (coordinator != null && coordinator.getNextRoundMs() <= clock.getMonotonicMs()) {
      coordinator.runRound(clock.getMonotonicMs(), clock.getWallMs());
    }
  }

  private void sendDemand() {
    fairQueue.advance();
    boolean urgent = isDemandUrgent() || !hasOpenDemand;
    List<CapMessage.DemandBucket> buckets = demandEstimator.estimateDemand(clock.getMonotonicMs());
    long shortfall = 0;
    long eventCost = fairQueue.getSpentCost() / Math.max(1, fairQueue.getSpentEvents());
    if (fairQueue.hasWaitingTenants()) {
      eventCost = Math.max(eventCost, fairQueue.getNextEventCost());
    } else {
      // While no tenant waits for the cap, no tokens accumulate in the pool, so the partition must
      // request its headroom explicitly.
      long headroom = (long) (demandEstimator.getSpentPerSecond() * (double) holdbackMs / 1000);
      shortfall =
          Math.max(0, tokenPool.getReserveCapacity() + headroom - tokenPool.getAvailableTokens());
    }
    hasReportedLowTokens = isLowOnTokens();
    CapMessage.Demand demand =
        new CapMessage.Demand(
            partition,
            clock.getWallMs(),
            lastGrantRound,
            buckets,
            Math.max(1, eventCost),
            shortfall,
            hasReportedLowTokens,
            fairQueue.getSpentEvents(),
            fairQueue.getSpentCost());
    sink.sendCapMessage(CapConfig.COORDINATOR_PARTITION, CapCodec.encode(demand), urgent);
    hasOpenDemand = !buckets.isEmpty() || shortfall > 0 || lastGrantRound == 0;
    lastDemandMs = clock.getMonotonicMs();
    isAckDue = false;
    isBusy = fairQueue.getSpentEvents() > BUSY_EVENT_COUNT;
    fairQueue.resetSpentTotals();
  }

  /** Writes the coordinator's snapshot if it has changed. */
  public void flush() {
    CapCoordinator.CoordinatorSnapshot snapshot =
        coordinator == null || !coordinator.hasRunRound() ? null : coordinator.createSnapshot();
    if (snapshot != null && !snapshot.equals(storedSnapshot)) {
      store.put(StoreKeys.createCoordinatorKey(), CapCodec.encode(snapshot));
      storedSnapshot = snapshot;
    }
  }

  /**
   * Returns the state of the cap and the breaker. Returns null if this partition does not host the
   * coordinator, or the coordinator has not yet run.
   */
  public @Nullable DownstreamReport getDownstreamReport() {
    return coordinator == null || !coordinator.hasRunRound() ? null : coordinator.createReport();
  }
}
