package dev.sluice.app.runtime.client;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.kafka.transaction.TransactionRecovery;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.OutOfOrderSequenceException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionAbortableException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/**
 * The producer of a stream thread. It sends the limiter's batches, reports its transactions to the
 * {@link ProgressTracker}, and lets another thread abandon them. It begins no transaction until
 * {@link TransactionRecovery} has verified the markers after an abort or a restart.
 */
final class StreamThreadProducer extends KafkaProducer<byte[], byte[]> {
  /** The failures of a send after which Streams would replay the transaction. */
  private static final List<Class<? extends KafkaException>> RECOVERABLE_SEND_ERRORS =
      List.of(
          RetriableException.class,
          OutOfOrderSequenceException.class,
          InvalidPidMappingException.class,
          TransactionAbortableException.class);

  /** Identifies the stream thread, because a replacement producer has the same id. */
  final Object transactionalId;

  private final ProgressTracker progressTracker;
  private final TransactionRecovery recovery;
  private final Map<String, List<PartitionInfo>> lastPartitionsByTopic = new HashMap<>();
  private boolean hasUnverifiedAbort;
  private boolean isFlushed;
  private @Nullable Thread blockedThread;
  private boolean isAbandoned;
  private volatile boolean isInitialized;
  private volatile boolean isDiscarded;

  StreamThreadProducer(
      Map<String, Object> settings, ProgressTracker progressTracker, TransactionRecovery recovery) {
    super(settings, new ByteArraySerializer(), new ByteArraySerializer());
    this.progressTracker = progressTracker;
    this.recovery = recovery;
    transactionalId = requireNonNull(settings.get(ProducerConfig.TRANSACTIONAL_ID_CONFIG));
  }

  @Override
  public void initTransactions() {
    // A TimeoutException from this call is safe, because Streams then retries initTransactions.
    awaitUnlessAbandoned(() -> recovery.completeLastTransaction(transactionalId.toString()));
    awaitUnlessAbandoned(super::initTransactions);
    isInitialized = true;
  }

  @Override
  public void beginTransaction() {
    progressTracker.recordTransactionBegin(transactionalId);
    if (hasUnverifiedAbort) {
      verifyAbort();
    }
    isFlushed = false;
    awaitUnlessAbandoned(super::beginTransaction);
  }

  private void verifyAbort() {
    try {
      awaitUnlessAbandoned(() -> recovery.completeLastTransaction(transactionalId.toString()));
      hasUnverifiedAbort = false;
    } catch (TimeoutException e) {
      throw createFencedException(e);
    }
  }

  /**
   * Streams treats every failure here as fatal except a timeout, after which it deletes the task's
   * state. A discarded producer therefore returns its last result, and fails in the next send.
   */
  @Override
  public List<PartitionInfo> partitionsFor(String topic) {
    try {
      lastPartitionsByTopic.put(topic, super.partitionsFor(topic));
    } catch (KafkaException e) {
      if (!isDiscarded) {
        throw e;
      }
    }
    List<PartitionInfo> partitions = lastPartitionsByTopic.get(topic);
    if (partitions == null) {
      throw new TimeoutException("no broker returned the partitions of topic " + topic);
    }
    return partitions;
  }

  @Override
  public Future<RecordMetadata> send(ProducerRecord<byte[], byte[]> record, Callback callback) {
    try {
      return BatchingAdapter.sendRecords(record, wrapCallback(callback), super::send);
    } catch (KafkaException | IllegalStateException e) {
      // An earlier send has failed since Streams last checked. Here it examines only the cause.
      throw isDiscarded || hasRecoverableCause(e)
          ? new KafkaException(createFencedException(e))
          : e;
    }
  }

  /**
   * Reports a {@link TransactionAbortableException} as fencing, from which Streams recovers. The
   * producer fails its queued records with that exception after another send times out. Every
   * failure of a discarded producer is also reported as fencing.
   */
  private Callback wrapCallback(@Nullable Callback callback) {
    return (metadata, failure) -> {
      if (callback != null) {
        callback.onCompletion(
            metadata,
            failure instanceof TransactionAbortableException || (failure != null && isDiscarded)
                ? createFencedException(failure)
                : failure);
      }
    };
  }

  private static boolean hasRecoverableCause(Exception failure) {
    return RECOVERABLE_SEND_ERRORS.stream().anyMatch(type -> type.isInstance(failure.getCause()));
  }

  @Override
  public void sendOffsetsToTransaction(
      Map<TopicPartition, OffsetAndMetadata> offsets, ConsumerGroupMetadata group) {
    awaitUnlessAbandoned(super::flush);
    try {
      awaitUnlessAbandoned(() -> super.sendOffsetsToTransaction(offsets, group));
    } catch (KafkaException e) {
      // A send that fails after the first flush is reported here, where Streams treats it as fatal.
      throw hasRecoverableCause(e) ? createFencedException(e) : e;
    }
  }

  /**
   * Flushes once in each transaction. Streams flushes for each task, after that task's commit hook
   * has written to its changelogs, which would cost one round trip for each task. {@link
   * #sendOffsetsToTransaction} awaits those writes together.
   */
  @Override
  public void flush() {
    if (!isFlushed) {
      isFlushed = true;
      super.flush();
    }
  }

  @Override
  public void commitTransaction() {
    awaitUnlessAbandoned(super::commitTransaction);
    progressTracker.recordTransactionCommit(transactionalId);
  }

  @Override
  public void abortTransaction() {
    progressTracker.recordTransactionAbort(transactionalId);
    hasUnverifiedAbort = true;
    awaitUnlessAbandoned(super::abortTransaction);
  }

  @Override
  public void close() {
    progressTracker.recordTransactionAbort(transactionalId);
    super.close();
  }

  /**
   * Fails all pending requests of the producer. Otherwise the stream thread would block forever on
   * a deleted topic.
   */
  void abandonTransaction() {
    close(Duration.ZERO);
    // close() does not fail a transactional request in flight, so the thread is interrupted.
    synchronized (this) {
      isAbandoned = true;
      if (blockedThread != null) {
        blockedThread.interrupt();
      }
    }
  }

  /**
   * Closes the producer in a way from which Streams recovers. A restarted broker may have omitted
   * the markers of the last commit. If a retried write then reached it, the abort of that write's
   * transaction would also abort the commit. The next producer first writes the missing markers.
   */
  void discardDuringOutage() {
    if (isInitialized && !isDiscarded) {
      isDiscarded = true;
      abandonTransaction();
    }
  }

  /**
   * Wraps {@code cause}, which Streams would treat as fatal, in a {@link ProducerFencedException}.
   * Streams then discards the uncommitted work, and resumes from the committed offsets with a new
   * producer.
   */
  private static ProducerFencedException createFencedException(Exception cause) {
    ProducerFencedException fenced = new ProducerFencedException(cause.toString());
    fenced.addSuppressed(cause);
    return fenced;
  }

  private void awaitUnlessAbandoned(Runnable request) {
    synchronized (this) {
      blockedThread = Thread.currentThread();
    }
    try {
      request.run();
    } catch (KafkaException | IllegalStateException e) {
      // The coordinator responds with this error to a commit of a transaction that has timed out.
      boolean isTimedOut =
          e instanceof InvalidTxnStateException || e.getCause() instanceof InvalidTxnStateException;
      throw isTimedOut || isDiscarded ? createFencedException(e) : e;
    } finally {
      synchronized (this) {
        blockedThread = null;
        if (isAbandoned) {
          // Clear the interrupt, because the thread must still close its stores and leave the
          // group.
          Thread.interrupted();
        }
      }
    }
  }
}
