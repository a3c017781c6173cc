package dev.sluice.internal.streams;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.streams.config.StreamsConfigRequirements;
import dev.sluice.internal.streams.output.OutputRoutes;
import dev.sluice.internal.streams.spec.LimiterSettings;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.jspecify.annotations.Nullable;

/**
 * The processor of the limiter node, which owns the state stores. Streams reuses a processor after
 * an aborted transaction, so each {@code init} creates a new {@link LimiterTask}.
 */
final class LimiterProcessor<K, V>
    implements Processor<Object, LimiterEntryNode<K, V>, Object, Object> {
  private final LimiterSettings<K, V> spec;
  private final OutputRoutes routes;
  private final ActiveTaskRegistry taskRegistry;

  private @Nullable LimiterTask<K, V> task;

  LimiterProcessor(
      LimiterSettings<K, V> spec, OutputRoutes routes, ActiveTaskRegistry taskRegistry) {
    this.spec = spec;
    this.routes = routes;
    this.taskRegistry = taskRegistry;
  }

  @Override
  public void init(ProcessorContext<Object, Object> context) {
    StreamsConfigRequirements.validateSettings(spec, context);
    if (!routes.forwardsToStream && !routes.hasTopics()) {
      throw new IllegalStateException(
          "limiter \"%s\" has no output. Call allowed() or allowedTo() on it"
              .formatted(spec.names().limiterName()));
    }
    task = new LimiterTask<>(spec, routes, taskRegistry, context);
  }

  @Override
  public void process(Record<Object, LimiterEntryNode<K, V>> record) {
    record.value().runCallback(requireNonNull(task));
  }

  @Override
  public void close() {
    if (task != null) {
      task.close();
      task = null;
    }
  }
}
