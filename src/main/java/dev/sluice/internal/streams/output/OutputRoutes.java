package dev.sluice.internal.streams.output;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The destinations of released events. They are set after the limiter node is added to the
 * topology, and do not change once it runs.
 */
public final class OutputRoutes {
  /** Whether released events are forwarded to the stream that {@code allowed()} returns. */
  public boolean forwardsToStream;

  /** The output topic of a source that {@link #topicBySource} does not list. */
  public @Nullable String defaultTopic;

  /** The output topic by source topic, for sources that do not use {@link #defaultTopic}. */
  public Map<String, String> topicBySource = Map.of();

  public boolean hasTopics() {
    return defaultTopic != null || !topicBySource.isEmpty();
  }
}
