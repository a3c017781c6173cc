package dev.sluice.app.simulate.trace;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Consumer;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/**
 * Runs a producer on its own thread and passes its items to one consumer thread through a bounded
 * queue. An exception from the producer is rethrown to the consumer after all earlier items.
 */
public final class BatchingPrefetcher<T> implements AutoCloseable {
  private static final int BATCH_SIZE = 512;
  private static final int MAX_QUEUED_BATCHES = 8;

  private record Batch<T>(List<T> items, boolean isLast, @Nullable Throwable failure) {}

  private final BlockingQueue<Batch<T>> batches = new ArrayBlockingQueue<>(MAX_QUEUED_BATCHES);
  private final Thread producerThread;
  private Batch<T> currentBatch = new Batch<>(List.of(), false, null);
  private Iterator<T> remainingItems = Collections.emptyIterator();

  /** Starts {@code producer}, which must pass each item to the sink it receives and then return. */
  public BatchingPrefetcher(String threadName, Consumer<Consumer<T>> producer) {
    producerThread =
        Thread.ofPlatform()
            .daemon()
            .name(threadName)
            .start(() -> new BatchingSink().runProducer(producer));
  }

  /** Blocks until the next item is available. Returns null after the last item. */
  public @Nullable T next() {
    while (!remainingItems.hasNext()) {
      if (currentBatch.failure() instanceof Error error) {
        throw error;
      }
      if (currentBatch.failure() instanceof RuntimeException failure) {
        throw failure;
      }
      if (currentBatch.isLast()) {
        return null;
      }
      try {
        currentBatch = batches.take();
      } catch (InterruptedException e) {
        throw new InterruptException(e);
      }
      remainingItems = currentBatch.items().iterator();
    }
    return remainingItems.next();
  }

  /** Interrupts the producer thread and waits for it to terminate. */
  @Override
  public void close() {
    producerThread.interrupt();
    try {
      producerThread.join();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
  }

  private final class BatchingSink implements Consumer<T> {
    private List<T> items = new ArrayList<>();

    void runProducer(Consumer<Consumer<T>> producer) {
      Throwable failure = null;
      try {
        producer.accept(this);
      } catch (RuntimeException | Error e) {
        failure = e;
      }
      enqueueBatch(new Batch<>(items, true, failure));
    }

    @Override
    public void accept(T item) {
      items.add(item);
      if (items.size() == BATCH_SIZE) {
        if (!enqueueBatch(new Batch<>(items, false, null))) {
          throw new InterruptException("the prefetcher is closed");
        }
        items = new ArrayList<>(BATCH_SIZE);
      }
    }

    /** Blocks while the queue is full. Returns false if the prefetcher has been closed. */
    private boolean enqueueBatch(Batch<T> batch) {
      try {
        batches.put(batch);
        return true;
      } catch (InterruptedException _) {
        Thread.currentThread().interrupt();
        return false;
      }
    }
  }
}
