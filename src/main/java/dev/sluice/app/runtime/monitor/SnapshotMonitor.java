package dev.sluice.app.runtime.monitor;

import dev.sluice.Throttled;
import dev.sluice.app.concurrent.Futures;
import dev.sluice.app.concurrent.GuardedTask;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.startup.DeploymentStateTrackers;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Updates the stored offset and backlog snapshots, periodically and when Streams stops. */
public final class SnapshotMonitor {
  private static final long MIN_INTERVAL_MS = 5000;

  /**
   * The snapshot interval for each task. A snapshot's size grows with the task count, so a
   * proportional interval bounds the write rate.
   */
  private static final long INTERVAL_PER_TASK_MS = 100;

  private static final Duration REPORT_TIMEOUT = Duration.ofSeconds(1);
  private static final long FINAL_CAPTURE_TIMEOUT_MS = 8000;

  private final DeploymentStateTrackers trackers;
  private final ProvisionedTopics provisionedTopics;
  private final Throttled<?, ?> limiter;

  public SnapshotMonitor(
      DeploymentStateTrackers trackers,
      ProvisionedTopics provisionedTopics,
      Throttled<?, ?> limiter) {
    this.trackers = trackers;
    this.provisionedTopics = provisionedTopics;
    this.limiter = limiter;
  }

  public long getIntervalMs() {
    return Math.max(MIN_INTERVAL_MS, INTERVAL_PER_TASK_MS * provisionedTopics.taskCount());
  }

  /**
   * Stores the backlog snapshot and the offset snapshot. The offsets cover the entire group, so
   * only the owner of partition 0 stores them.
   */
  public void captureSnapshots() {
    Map<Integer, Long> eventCounts = countWaitingEvents();
    trackers.backlogTracker().captureSnapshot(provisionedTopics, eventCounts);
    if (eventCounts.containsKey(0)) {
      trackers.offsetTracker().captureSnapshot(false);
    }
  }

  /** Returns the backlog size of each local partition whose stream thread responds in time. */
  public Map<Integer, Long> countWaitingEvents() {
    return collectReports().stream()
        .collect(
            Collectors.toMap(
                PartitionReport::partition, report -> report.stats().waitingEvents(), Math::max));
  }

  /** Returns the report of each local partition whose stream thread responds in time. */
  public List<PartitionReport> collectReports() {
    return limiter.ask(Question.heaviest(0), REPORT_TIMEOUT).stream()
        .filter(response -> response.handle((_, failure) -> failure == null).join())
        .map(CompletableFuture::join)
        .toList();
  }

  /**
   * Stores the snapshots after the last commit. A timeout keeps an unresponsive broker from
   * blocking the exit.
   */
  public void captureFinalSnapshots(
      Map<Integer, Long> eventCounts, Function<Throwable, String> describeFailure) {
    Runnable capture =
        () -> {
          if (trackers.store().refreshCache().isEmpty()) {
            return;
          }
          trackers.lossRecorder().flushLosses();
          trackers.backlogTracker().captureSnapshot(provisionedTopics, eventCounts);
          trackers.offsetTracker().captureSnapshot(true);
        };
    Futures.awaitCompletion(
        CompletableFuture.runAsync(
            new GuardedTask("final snapshots", describeFailure, capture),
            Thread::startVirtualThread),
        FINAL_CAPTURE_TIMEOUT_MS);
  }
}
