package dev.sluice.internal.streams;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.engine.PartitionLimiter;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.extract.TypedEvent;
import dev.sluice.internal.streams.record.RecordTimestamps;
import dev.sluice.streams.InputBatch;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.api.RecordMetadata;
import org.jspecify.annotations.Nullable;

/**
 * The processor after each source. It passes a record, or each record of an {@link InputBatch}, to
 * a {@link RecordHandler}, so both forms take the same path through the engine.
 */
final class EntryProcessor<A, B, K, V> implements Processor<A, B, Object, Object> {
  private final boolean isBatched;
  private final String nodeName;
  private final String childTowardsLimiter;
  private final Function<ProcessorContext<Object, Object>, RecordHandler<A, B, K, V>>
      handlerFactory;
  private @Nullable Consumer<Record<A, B>> recordConsumer;

  EntryProcessor(
      boolean isBatched,
      String nodeName,
      String childTowardsLimiter,
      Function<ProcessorContext<Object, Object>, RecordHandler<A, B, K, V>> handlerFactory) {
    this.isBatched = isBatched;
    this.nodeName = nodeName;
    this.childTowardsLimiter = childTowardsLimiter;
    this.handlerFactory = handlerFactory;
  }

  @Override
  public void init(ProcessorContext<Object, Object> context) {
    RecordHandler<A, B, K, V> handler = handlerFactory.apply(context);
    LimiterEntryNode<K, V> entryNode =
        new LimiterEntryNode<>(context, nodeName, childTowardsLimiter);
    recordConsumer =
        record ->
            entryNode.invokeLimiter(limiter -> {
              InputBatch batch = isBatched ? InputBatch.find(record.headers()) : null;
              if (batch == null) {
                handler.handleRecord(
                    limiter,
                    record.key(),
                    record.value(),
                    record.headers(),
                    getOrigin(record, context));
              } else {
                handleBatch(batch, handler, limiter);
              }
              handler.flush();
            });
  }

  @Override
  public void process(Record<A, B> record) {
    requireNonNull(recordConsumer).accept(record);
  }

  @SuppressWarnings("unchecked") // A batched limiter's keys and values are byte arrays.
  private void handleBatch(
      InputBatch batch,
      RecordHandler<A, B, K, V> handler,
      PartitionLimiter<TypedEvent<K, V>> limiter) {
    if (batch.isLagging()) {
      limiter.recordInputLag();
    }
    for (ConsumerRecord<byte[], byte[]> record : batch.records()) {
      handler.handleRecord(
          limiter,
          (A) record.key(),
          (B) record.value(),
          record.headers(),
          new RecordOrigin(
              record.topic(), record.partition(), record.offset(), record.timestamp(), 0));
    }
  }

  private static RecordOrigin getOrigin(Record<?, ?> record, ProcessorContext<?, ?> context) {
    RecordMetadata source = context.recordMetadata().orElse(null);
    long timestampMs = RecordTimestamps.getOriginalTimestamp(record);
    // A record that a punctuator forwards has no topic.
    return source == null || source.topic() == null
        ? new RecordOrigin("", context.taskId().partition(), -1, timestampMs, 0)
        : new RecordOrigin(source.topic(), source.partition(), source.offset(), timestampMs, 0);
  }
}
