package dev.sluice;

import java.util.Map;

/**
 * A topic that the application must create before the limiter starts.
 *
 * @param name the topic's name
 * @param partitions the partition count to create it with. The retry topic must have at least this
 *     many
 * @param settings the topic settings that the limiter requires or recommends
 */
public record RequiredTopic(String name, int partitions, Map<String, String> settings) {
  /** Makes an immutable copy of {@code settings}. */
  public RequiredTopic {
    settings = Map.copyOf(settings);
  }
}
