package dev.sluice.internal.streams;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.streams.output.NodeForwarder;
import dev.sluice.internal.streams.spec.TopologyNames;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;

/**
 * Gives a processor that reads records direct access to its task's engine.
 *
 * <p>The processor calls the engine directly and has its own output sink, because each additional
 * node adds about 4% to the processing time of an event. For work that needs the limiter node, it
 * forwards a record whose value is this object. That relies on undocumented behaviour of Kafka
 * Streams: {@code forward} is synchronous, and passes the value by reference through merge nodes.
 */
final class LimiterEntryNode<K, V> implements NodeForwarder.EntryNode {
  private final String outputSink;

  private final ProcessorContext<Object, Object> context;
  private final String childTowardsLimiter;
  private Record<Object, Object> callbackRecord = new Record<>(null, this, 0);
  private Runnable callback = () -> {};
  private @Nullable LimiterTask<K, V> task;

  LimiterEntryNode(
      ProcessorContext<Object, Object> context, String nodeName, String childTowardsLimiter) {
    this.context = context;
    this.childTowardsLimiter = childTowardsLimiter;
    outputSink = TopologyNames.getOutputSink(nodeName);
  }

  void invokeLimiter(LimiterInvocation<K, V> invocation) {
    if (task == null) {
      // Runs an empty callback in the limiter node, which supplies this object with its
      // LimiterTask.
      runInLimiterNode(() -> {});
    }
    requireNonNull(task).invokeLimiter(invocation, this);
  }

  @Override
  public String getOutputSink() {
    return outputSink;
  }

  @Override
  public void runInLimiterNode(Runnable newCallback) {
    callback = newCallback;
    // Changelog records that the callback writes inherit this record's timestamp.
    if (callbackRecord.timestamp() != context.currentSystemTimeMs()) {
      callbackRecord = callbackRecord.withTimestamp(context.currentSystemTimeMs());
    }
    context.forward(callbackRecord, childTowardsLimiter);
  }

  /**
   * Runs the callback that {@link #runInLimiterNode} has stored. {@link LimiterProcessor} calls
   * this when it receives the forwarded record.
   */
  void runCallback(LimiterTask<K, V> limiterTask) {
    task = limiterTask;
    callback.run();
  }
}
