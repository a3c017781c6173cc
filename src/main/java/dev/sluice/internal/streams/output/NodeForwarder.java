package dev.sluice.internal.streams.output;

import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;

/**
 * Tracks which processor node is executing the engine, and forwards records from the correct node.
 *
 * <p>The engine runs in an {@link EntryNode} for a record, and in the limiter node for a tick or a
 * commit. Every node has an output sink, but only the limiter node has the other sinks, the stores
 * and the punctuation.
 */
public final class NodeForwarder {
  /** A processor node that reads records, and calls the engine directly. */
  public interface EntryNode {
    String getOutputSink();

    /** Runs {@code callback} in the limiter node, and returns when it has completed. */
    void runInLimiterNode(Runnable callback);
  }

  private final ProcessorContext<Object, Object> context;
  private final String limiterOutputSink;
  private @Nullable EntryNode entryNode;

  public NodeForwarder(ProcessorContext<Object, Object> context, String limiterOutputSink) {
    this.context = context;
    this.limiterOutputSink = limiterOutputSink;
  }

  /**
   * Sets the processor node that is currently executing the engine. Null means the limiter node.
   */
  public void setEntryNode(@Nullable EntryNode node) {
    entryNode = node;
  }

  void forwardToOutput(Record<?, ?> record) {
    context.forward(record, entryNode == null ? limiterOutputSink : entryNode.getOutputSink());
  }

  /** Forwards a record to a child of the limiter node. */
  void forwardFromLimiterNode(Record<?, ?> record, String childName) {
    runInLimiterNode(() -> context.forward(record, childName));
  }

  /** Runs the action synchronously, with the limiter node as Streams' current node. */
  public void runInLimiterNode(Runnable action) {
    EntryNode callerNode = entryNode;
    if (callerNode == null) {
      action.run();
      return;
    }
    entryNode = null;
    try {
      callerNode.runInLimiterNode(action);
    } finally {
      entryNode = callerNode;
    }
  }
}
