package dev.sluice.app.runtime.client;

import dev.sluice.Throttled;
import dev.sluice.app.kafka.BoundedConsumer;
import dev.sluice.app.offsets.OffsetResetHandler;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;

/**
 * The main consumer of a stream thread, confined to that thread. It combines polled records into
 * batches, executes pending limiter queries before each poll, takes its timeout from a {@link
 * PollTimeoutCalculator}, reports polls to the {@link ProgressTracker}, handles offset resets, and
 * keeps drained inputs paused.
 */
final class StreamThreadConsumer extends BoundedConsumer {
  /** A lag up to this value is normal between two polls, and includes transaction markers. */
  private static final long MAX_CAUGHT_UP_LAG = 1000;

  private final PollTimeoutCalculator timeoutCalculator = new PollTimeoutCalculator();
  private final Throttled<?, ?> limiter;
  private final ProgressTracker progressTracker;
  private final Set<String> pausedTopics;
  private final Runnable rebalanceListener;
  private final OffsetResetHandler offsetResetHandler;
  private int lastGenerationId = -1;

  /**
   * Creates the main consumer of a stream thread.
   *
   * @param pausedTopics topics that are never fetched. They stay assigned, so that the tasks do not
   *     change
   * @param rebalanceListener runs in each new group generation, before any record is processed
   */
  StreamThreadConsumer(
      Map<String, Object> settings,
      Throttled<?, ?> limiter,
      ProgressTracker progressTracker,
      Set<String> pausedTopics,
      Runnable rebalanceListener,
      OffsetResetHandler offsetResetHandler) {
    super(settings);
    this.limiter = limiter;
    this.progressTracker = progressTracker;
    this.pausedTopics = pausedTopics;
    this.rebalanceListener = rebalanceListener;
    this.offsetResetHandler = offsetResetHandler;
  }

  @Override
  public ConsumerRecords<byte[], byte[]> poll(Duration requestedTimeout) {
    long nowMs = System.currentTimeMillis();
    limiter.answerQuestions(nowMs);
    long timeoutMs =
        timeoutCalculator.computeTimeoutMs(
            requestedTimeout.toMillis(), nowMs, limiter.nextWorkAtMs());
    ConsumerRecords<byte[], byte[]> records = pollRecords(Duration.ofMillis(timeoutMs));
    progressTracker.recordPoll(this);
    int generationId = groupMetadata().generationId();
    if (generationId > 0 && generationId != lastGenerationId) {
      lastGenerationId = generationId;
      rebalanceListener.run();
    }
    if (!pausedTopics.isEmpty() && records.partitions().stream().anyMatch(this::isPausedTopic)) {
      throw new IllegalStateException("Kafka Streams has read an input that a drain has stopped");
    }
    if (records.isEmpty()) {
      return records;
    }
    timeoutCalculator.recordWork(System.currentTimeMillis());
    return BatchingAdapter.combineRecords(records, isLagging(records));
  }

  /** Returns whether a polled partition has many more records than this poll has returned. */
  private boolean isLagging(ConsumerRecords<byte[], byte[]> records) {
    return records.partitions().stream()
        .anyMatch(partition -> super.currentLag(partition).orElse(0) > MAX_CAUGHT_UP_LAG);
  }

  private ConsumerRecords<byte[], byte[]> pollRecords(Duration timeout) {
    try {
      return super.poll(timeout);
    } catch (OffsetOutOfRangeException e) {
      offsetResetHandler.handleOutOfRange(this, e.offsetOutOfRangePartitions());
      if (e instanceof LogTruncationException truncation) {
        // The records below these offsets have been read, and must not be delivered again.
        truncation.divergentOffsets().forEach(this::seek);
      }
      return ConsumerRecords.empty();
    }
  }

  /** Streams calls this for the partitions that have no committed offset. */
  @Override
  public void seekToBeginning(Collection<TopicPartition> partitions) {
    super.seekToBeginning(partitions);
    offsetResetHandler.seekToInitialOffsets(this, partitions);
  }

  /**
   * Skips the paused topics. Streams pauses each partition on assignment, and resumes it when its
   * task starts running.
   */
  @Override
  public void resume(Collection<TopicPartition> partitions) {
    super.resume(partitions.stream().filter(partition -> !isPausedTopic(partition)).toList());
  }

  /**
   * Reports no lag for a paused topic, because a task idles while any of its partitions has a lag
   * and no buffered records.
   */
  @Override
  public OptionalLong currentLag(TopicPartition partition) {
    return isPausedTopic(partition) ? OptionalLong.of(0) : super.currentLag(partition);
  }

  private boolean isPausedTopic(TopicPartition partition) {
    return pausedTopics.contains(partition.topic());
  }

  /**
   * Always leaves the group. After a failure Streams would remain a member, and its partitions
   * would be unassigned until the session timeout.
   */
  @Override
  public void close(CloseOptions options) {
    super.close(
        options.withGroupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
  }
}
