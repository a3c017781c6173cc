package dev.sluice.benchmark.harness;

import dev.sluice.benchmark.baseline.JobConfig;
import dev.sluice.benchmark.harness.BenchmarkSubject.FloodTiming;
import dev.sluice.benchmark.harness.BenchmarkSubject.Timing;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/**
 * Times a subject's ingest of one batch. It polls offsets and reads no records, so that it takes
 * little CPU from the subject.
 */
final class IngestTimer {
  /**
   * The retry topic counts as complete after this long without a write. RocksDB can stall for
   * seconds.
   */
  private static final double RETRY_QUIESCENCE_SECONDS = 5;

  private final BenchmarkEnvironment environment;
  private final BenchmarkSubject subject;
  private final JobConfig job;
  private final int eventCount;
  private final List<TopicPartition> retryPartitions;
  private final List<TopicPartition> sourcePartitions;
  private final long initialRetryOffsetSum;
  private long startNanos;
  private long startCpuNanos;
  private long retryOffsetSum = -1;
  private Timing retryRecordsWritten;
  private Timing retryRecordsConsumed;

  /** Must be called before the batch is sent. */
  IngestTimer(
      BenchmarkEnvironment environment, BenchmarkSubject subject, JobConfig job, int eventCount) {
    this.environment = environment;
    this.subject = subject;
    this.job = job;
    this.eventCount = eventCount;
    retryPartitions = listPartitions(job.getRetryTopic());
    sourcePartitions =
        environment.listTopics(job.id()).stream()
            .filter(this::isSourceTopic)
            .flatMap(topic -> listPartitions(topic).stream())
            .toList();
    initialRetryOffsetSum = environment.fetchEndOffsetSum(retryPartitions);
  }

  private boolean isSourceTopic(String topic) {
    return topic.matches(".*(?<!-shares)-(input|repartition)")
        || (topic.equals(job.getRetryTopic()) && job.implementation().keepsBacklog());
  }

  void start() {
    startNanos = System.nanoTime();
    startCpuNanos = subject.getProcesses().getCpuNanos();
  }

  long getStartNanos() {
    return startNanos;
  }

  Timing awaitInputCommitted() {
    Map<TopicPartition, Long> endOffsets =
        environment.fetchEndOffsets(listPartitions(job.getInputTopic()));
    subject.waitUntil(
        "the input to be consumed",
        () -> hasReachedEndOffsets(environment.fetchCommittedOffsets(job.id()), endOffsets));
    return getElapsedTiming();
  }

  Timing awaitSourcesConsumed() {
    subject.waitUntil("the repartition and retry topics to be consumed", this::areSourcesConsumed);
    return getElapsedTiming();
  }

  /**
   * Waits until the retry topic has grown by {@code minRecordCount} committed offsets, has stopped
   * growing, and is consumed. The returned timings exclude the wait for quiescence.
   */
  FloodTiming awaitRetryRecords(Timing inputCommitted, double minRecordCount) {
    subject.waitUntil(
        "at least %,.0f retry records to be written and consumed"
            .formatted(Math.max(0, minRecordCount)),
        () -> {
          pollRetryTopic();
          return retryOffsetSum - initialRetryOffsetSum >= minRecordCount
              && retryRecordsConsumed != null
              && Waits.getElapsedSeconds(startNanos) - retryRecordsWritten.seconds()
                  >= RETRY_QUIESCENCE_SECONDS
              && areSourcesConsumed();
        });
    return new FloodTiming(startNanos, inputCommitted, retryRecordsWritten, retryRecordsConsumed);
  }

  private void pollRetryTopic() {
    long offsetSum =
        BenchmarkEnvironment.sumOffsets(environment.fetchLastStableOffsets(retryPartitions));
    if (offsetSum != retryOffsetSum) {
      retryOffsetSum = offsetSum;
      retryRecordsWritten = getElapsedTiming();
      retryRecordsConsumed = null;
    }
    if (retryRecordsConsumed == null && areSourcesConsumed()) {
      retryRecordsConsumed = getElapsedTiming();
    }
  }

  /**
   * Also requires that no transaction is open. Otherwise the one offset that {@link
   * #hasReachedEndOffsets} allows could be a record, and a rekey record can hold many events.
   */
  private boolean areSourcesConsumed() {
    Map<TopicPartition, Long> committedOffsets = environment.fetchCommittedOffsets(job.id());
    Map<TopicPartition, Long> endOffsets = environment.fetchEndOffsets(sourcePartitions);
    return hasReachedEndOffsets(committedOffsets, endOffsets)
        && environment.fetchLastStableOffsets(sourcePartitions).equals(endOffsets);
  }

  /** Allows a difference of one offset, because a partition can end in a transaction marker. */
  static boolean hasReachedEndOffsets(
      Map<TopicPartition, Long> offsets, Map<TopicPartition, Long> endOffsets) {
    return endOffsets.entrySet().stream()
        .allMatch(
            endOffset -> offsets.getOrDefault(endOffset.getKey(), 0L) >= endOffset.getValue() - 1);
  }

  private Timing getElapsedTiming() {
    return new Timing(
        eventCount,
        Waits.getElapsedSeconds(startNanos),
        subject.getProcesses().getCpuNanos() - startCpuNanos);
  }

  private List<TopicPartition> listPartitions(String topic) {
    return BenchmarkEnvironment.listPartitions(topic, job.partitionCount());
  }
}
