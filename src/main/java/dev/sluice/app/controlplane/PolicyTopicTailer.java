package dev.sluice.app.controlplane;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;

/**
 * Tails the policies topic on a dedicated thread. It retries after a failure, and restarts from the
 * beginning if the topic is recreated.
 */
final class PolicyTopicTailer implements AutoCloseable {
  private static final Duration POLL_TIMEOUT = Duration.ofSeconds(2);
  private static final long METADATA_REFRESH_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final int REQUEST_TIMEOUT_MS = 5000;

  /** Receives the topic's records on the tailer's thread. */
  interface Listener {
    /** Called before the topic is read from its beginning. */
    void onReadFromStart();

    void onRecord(ConsumerRecord<byte[], byte[]> record);

    /**
     * Called before each poll, once the tailer has reached the end offset that the topic had when
     * reading began.
     */
    void onCaughtUp();
  }

  private final AdminFacade admin;
  private final TopicRecordClient recordClient;
  private final TopicPartition partition;
  private final Listener listener;
  private final UnaryOperator<Optional<TopicInfo>> topicRepairer;
  private final Thread thread =
      Thread.ofPlatform().daemon().name("policies").unstarted(this::tailTopic);
  private volatile @Nullable KafkaConsumer<byte[], byte[]> consumer;
  private volatile boolean closed;
  private volatile @Nullable RuntimeException lastError;
  private String topicId = "";
  private long position = -1;

  PolicyTopicTailer(
      AdminFacade admin,
      TopicRecordClient recordClient,
      String topic,
      Listener listener,
      UnaryOperator<Optional<TopicInfo>> topicRepairer) {
    this.admin = admin;
    this.recordClient = recordClient;
    this.listener = listener;
    this.topicRepairer = topicRepairer;
    partition = new TopicPartition(topic, 0);
  }

  String getTopicName() {
    return partition.topic();
  }

  void start() {
    thread.start();
  }

  /** Returns the last failure, if the tailer has not caught up since. */
  Optional<RuntimeException> getLastError() {
    return Optional.ofNullable(lastError);
  }

  private void tailTopic() {
    while (!closed) {
      try {
        readUntilTopicChanges(describeTopic());
      } catch (WakeupException | InterruptException _) {
        // The tailer is closing, or awaitCaughtUp has detected that the topic was recreated.
      } catch (RuntimeException e) {
        synchronized (this) {
          lastError = e;
          notifyAll();
        }
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
      }
    }
  }

  private TopicInfo describeTopic() {
    TopicInfo topicInfo =
        topicRepairer
            .apply(
                Optional.ofNullable(
                    admin
                        .describeTopics(List.of(getTopicName()), REQUEST_TIMEOUT_MS)
                        .get(getTopicName())))
            .orElseThrow(() ->
                new ConfigurationException(
                    "topic "
                        + getTopicName()
                        + " does not exist. Start Sluice with this configuration first, or check its `name`"));
    if (!topicInfo.hasLeaders()) {
      throw new SluiceFatalException("a partition has no leader");
    }
    return topicInfo;
  }

  private void readUntilTopicChanges(TopicInfo topicInfo) {
    KafkaConsumer<byte[], byte[]> activeConsumer =
        recordClient.createConsumer(
            Map.of(
                // Reads uncommitted records, so that a redrive's open transaction does not delay a
                // pause.
                ConsumerConfig.ISOLATION_LEVEL_CONFIG,
                "read_uncommitted",
                // Polls one record at a time, because the listener applies and logs versions
                // between polls, and must not skip a version.
                ConsumerConfig.MAX_POLL_RECORDS_CONFIG,
                1,
                ConsumerConfig.FETCH_MIN_BYTES_CONFIG,
                1,
                ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG,
                (int) POLL_TIMEOUT.toMillis()));
    consumer = activeConsumer;
    try {
      // Only partition 0 is used. The others are read so that their records are logged as invalid.
      activeConsumer.assign(topicInfo.listPartitions());
      long endOffset =
          requireNonNull(
              activeConsumer
                  .endOffsets(List.of(partition), Duration.ofMillis(REQUEST_TIMEOUT_MS))
                  .get(partition));
      updatePosition(topicInfo.id(), -1);
      listener.onReadFromStart();
      long nextRefreshNanos = System.nanoTime() + METADATA_REFRESH_INTERVAL_NANOS;
      while (!closed) {
        long currentOffset =
            activeConsumer.position(partition, Duration.ofMillis(REQUEST_TIMEOUT_MS));
        if (currentOffset >= endOffset) {
          listener.onCaughtUp();
          updatePosition(topicInfo.id(), currentOffset);
        }
        for (ConsumerRecord<byte[], byte[]> record : activeConsumer.poll(POLL_TIMEOUT)) {
          listener.onRecord(record);
        }
        if (System.nanoTime() - nextRefreshNanos > 0) {
          TopicInfo latestInfo = describeTopic();
          if (!latestInfo.id().equals(topicInfo.id())
              || latestInfo.partitionCount() != topicInfo.partitionCount()) {
            return;
          }
          nextRefreshNanos = System.nanoTime() + METADATA_REFRESH_INTERVAL_NANOS;
        }
      }
    } finally {
      consumer = null;
      activeConsumer.close(CloseOptions.timeout(Duration.ZERO));
    }
  }

  private synchronized void updatePosition(String currentTopicId, long offset) {
    topicId = currentTopicId;
    position = offset;
    lastError = offset < 0 ? lastError : null;
    notifyAll();
  }

  /**
   * Waits until the listener has received every record up to the current end offset. On timeout, it
   * throws the last read failure, if there is one.
   */
  void awaitCaughtUp(Duration timeout) {
    long deadlineNanos = System.nanoTime() + timeout.toNanos();
    String currentTopicId = describeTopic().id();
    long endOffset = admin.fetchEndOffset(partition, REQUEST_TIMEOUT_MS);
    synchronized (this) {
      if (!topicId.equals(currentTopicId) && !topicId.isEmpty()) {
        wakeUpConsumer();
      }
      while (!topicId.equals(currentTopicId) || position < endOffset) {
        RuntimeException cause = lastError;
        long remainingNanos = deadlineNanos - System.nanoTime();
        if (remainingNanos <= 0 || cause instanceof AuthorizationException) {
          throw cause != null
              ? cause
              : new SluiceFatalException(
                  "topic "
                      + getTopicName()
                      + " was not read to its end within "
                      + timeout.toSeconds()
                      + " s");
        }
        try {
          TimeUnit.NANOSECONDS.timedWait(this, remainingNanos);
        } catch (InterruptedException e) {
          throw new InterruptException(e);
        }
      }
    }
  }

  private void wakeUpConsumer() {
    KafkaConsumer<byte[], byte[]> activeConsumer = consumer;
    if (activeConsumer != null) {
      activeConsumer.wakeup();
    }
  }

  @Override
  public void close() {
    closed = true;
    wakeUpConsumer();
  }
}
