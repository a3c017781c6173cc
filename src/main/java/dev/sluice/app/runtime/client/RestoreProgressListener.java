package dev.sluice.app.runtime.client;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Counts restored changelog records, and reports each batch to the {@link ProgressTracker}. */
public final class RestoreProgressListener implements StateRestoreListener {
  private final ProgressTracker progressTracker;
  private final AtomicLong restoredRecordCount = new AtomicLong();

  public RestoreProgressListener(ProgressTracker progressTracker) {
    this.progressTracker = progressTracker;
  }

  /** Returns the number of records restored since the last call. */
  public long getAndResetRecordCount() {
    return restoredRecordCount.getAndSet(0);
  }

  @Override
  public void onBatchRestored(
      TopicPartition partition, String store, long endOffset, long recordCount) {
    restoredRecordCount.addAndGet(recordCount);
    progressTracker.recordRestoreProgress();
  }

  @Override
  public void onRestoreStart(
      TopicPartition partition, String store, long fromOffset, long toOffset) {}

  @Override
  public void onRestoreEnd(TopicPartition partition, String store, long recordCount) {}
}
