package dev.sluice.app.fencing;

import dev.sluice.app.kafka.transaction.BlockedPartitionProbe;
import dev.sluice.app.kafka.transaction.BlockedPartitionProbe.BlockedPartition;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tracks how long open transactions have blocked a deployment's partitions, and passes persistent
 * stalls to a {@link BlockingTransactionResolver}. Without a stall, each check costs one {@link
 * BlockedPartitionProbe} sample. The monitor needs no stored state, so it also finds a stall that
 * predates a restart.
 *
 * <p>Checks must not overlap. Any thread may call {@link #getBlockedPartitionMessage}.
 */
final class BlockedPartitionMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(BlockedPartitionMonitor.class);
  private static final long CHECK_INTERVAL_MS = 2000;
  private static final long FIRST_INSPECTION_DELAY_MS = 4000;
  private static final long MAX_INSPECTION_INTERVAL_MS = 30_000;

  /**
   * The maximum number of blocked partitions that one check inspects. It bounds the load from an
   * upstream producer whose long transactions span many partitions.
   */
  private static final int MAX_INSPECTIONS_PER_CHECK = 8;

  private static final class TrackedBlockedPartition {
    final BlockedPartition stall;
    final long firstSeenMs;
    long nextInspectionMs;
    Optional<String> problem = Optional.empty();

    TrackedBlockedPartition(BlockedPartition stall, long firstSeenMs) {
      this.stall = stall;
      this.firstSeenMs = firstSeenMs;
      nextInspectionMs = firstSeenMs + FIRST_INSPECTION_DELAY_MS;
    }
  }

  private final BlockedPartitionProbe probe;
  private final BlockingTransactionResolver resolver;
  private final RedriveFencer redriveFencer;
  private final LongSupplier clockMs;
  private final MonitoredPartitions partitions;
  private final Map<BlockedPartition, TrackedBlockedPartition> trackedStalls =
      new LinkedHashMap<>();
  private long nextCheckMs;
  private volatile Optional<String> problem = Optional.empty();

  /** Creates a monitor. {@code clockMs} must be a monotonic clock. */
  BlockedPartitionMonitor(
      TransactionAdmin transactionAdmin,
      MonitoredPartitions partitions,
      BlockingTransactionResolver resolver,
      LongSupplier clockMs) {
    this.partitions = partitions;
    this.resolver = resolver;
    this.clockMs = clockMs;
    probe = transactionAdmin.createBlockedPartitionProbe();
    redriveFencer = new RedriveFencer(transactionAdmin);
    nextCheckMs = clockMs.getAsLong();
  }

  /** Describes the oldest stall that needs an operator, with the remedy. */
  Optional<String> getBlockedPartitionMessage() {
    return problem;
  }

  void checkIfDue() {
    if (clockMs.getAsLong() < nextCheckMs) {
      return;
    }
    try {
      checkBlockedPartitions();
    } catch (KafkaException e) {
      LOG.debug("The check for hanging transactions failed, and will be retried", e);
    } finally {
      nextCheckMs = clockMs.getAsLong() + CHECK_INTERVAL_MS;
      problem = summarizeProblems();
    }
  }

  private void checkBlockedPartitions() {
    Set<BlockedPartition> stalls = probe.findBlockedPartitions(partitions.listAllPartitions());
    long nowMs = clockMs.getAsLong();
    trackedStalls.keySet().retainAll(stalls);
    boolean hasPersistentStall = !trackedStalls.isEmpty();
    stalls.forEach(
        stall -> trackedStalls.putIfAbsent(stall, new TrackedBlockedPartition(stall, nowMs)));
    trackedStalls.values().stream()
        .filter(tracked -> tracked.nextInspectionMs <= nowMs)
        .sorted(Comparator.comparingLong(tracked -> tracked.nextInspectionMs))
        .limit(MAX_INSPECTIONS_PER_CHECK)
        .forEach(tracked -> inspectBlockedPartition(tracked, nowMs));
    if (hasPersistentStall) {
      redriveFencer.fenceIfInactive(nowMs);
    }
  }

  private void inspectBlockedPartition(TrackedBlockedPartition tracked, long nowMs) {
    long durationMs = nowMs - tracked.firstSeenMs;
    // Schedules the next inspection first, so that a partition whose inspection throws does not
    // starve the other partitions.
    tracked.nextInspectionMs = nowMs + Math.min(MAX_INSPECTION_INTERVAL_MS, durationMs / 4);
    boolean hasOtherProducers =
        tracked.stall.kind() == BlockedPartitionProbe.BlockedRequestKind.READ
            && partitions.hasOtherProducers(tracked.stall.partition());
    tracked.problem =
        resolver.resolveBlockedPartition(tracked.stall, durationMs, hasOtherProducers);
  }

  private Optional<String> summarizeProblems() {
    List<String> problems =
        trackedStalls.values().stream()
            .flatMap(tracked -> tracked.problem.stream())
            .distinct()
            .toList();
    String countPrefix = problems.size() > 1 ? "The first of " + problems.size() + " stalls: " : "";
    return problems.stream()
        .findFirst()
        .map(first -> ControlCharacterFilter.sanitizeLine(countPrefix + first));
  }
}
