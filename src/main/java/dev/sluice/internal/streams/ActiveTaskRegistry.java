package dev.sluice.internal.streams;

import dev.sluice.event.Stats;
import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.streams.store.HeapBudget;
import dev.sluice.report.Counts;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/**
 * Tracks the open tasks of one limiter in this process, and aggregates their statistics.
 * Thread-safe.
 */
public final class ActiveTaskRegistry {
  private final Set<LimiterTask<?, ?>> tasks = ConcurrentHashMap.newKeySet();

  @SuppressWarnings("ThreadLocalUsage") // Each limiter needs its own list per thread.
  private final ThreadLocal<List<LimiterTask<?, ?>>> tasksOfThread =
      ThreadLocal.withInitial(CopyOnWriteArrayList::new);

  private final Counts counts = new Counts();

  void registerTask(LimiterTask<?, ?> task) {
    tasksOfThread.get().add(task);
    tasks.add(task);
    HeapBudget.adjustTaskCount(1);
  }

  void unregisterTask(LimiterTask<?, ?> task) {
    tasks.remove(task);
    tasksOfThread.get().remove(task);
    HeapBudget.adjustTaskCount(-1);
  }

  public Stats getStats() {
    return tasks.stream().map(LimiterTask::getStats).reduce(Stats.NONE, Stats::plus);
  }

  public Optional<DownstreamReport> findDownstreamReport() {
    return tasks.stream().map(LimiterTask::getDownstreamReport).filter(Objects::nonNull).findAny();
  }

  public long getNextTickWallMs() {
    long earliestMs = PartitionLimiter.NO_TICK;
    for (LimiterTask<?, ?> task : tasks) {
      earliestMs = Math.min(earliestMs, task.getNextTickWallMs());
    }
    return earliestMs;
  }

  /** Adds {@code taskCounts} to the totals of the process, and clears it. */
  synchronized void drainCounts(Counts taskCounts) {
    counts.add(taskCounts);
    taskCounts.clear();
  }

  public synchronized Counts copyCounts() {
    Counts copy = new Counts();
    copy.add(counts);
    return copy;
  }

  public List<CompletableFuture<PartitionReport>> submitQuery(Question question, Duration timeout) {
    return tasks.stream()
        .map(
            task -> task.submitQuery(question).orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS))
        .toList();
  }

  /** Answers the queued queries of the tasks that the calling stream thread owns. */
  public void processQueries(long wallMs) {
    for (LimiterTask<?, ?> task : tasksOfThread.get()) {
      task.processQueries(wallMs);
    }
  }
}
