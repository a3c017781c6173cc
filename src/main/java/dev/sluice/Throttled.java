package dev.sluice;

import dev.sluice.event.Stats;
import dev.sluice.internal.streams.LimiterTopology;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.report.Counts;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.streams.kstream.KStream;

/**
 * A limiter that has been added to a topology. Call {@link #allowed} or {@link #allowedTo} before
 * building the topology. The monitoring methods are thread-safe, and cover the partitions that this
 * process runs.
 *
 * @param <K> the type of the event keys
 * @param <V> the type of the event values
 */
public final class Throttled<K, V> {
  private final LimiterSettings<K, V> spec;
  private final LimiterTopology<K, V> topology;

  Throttled(LimiterSettings<K, V> spec, LimiterTopology<K, V> topology) {
    this.spec = spec;
    this.topology = topology;
  }

  /**
   * Returns the stream of released events. They are partitioned by tenant, so Streams repartitions
   * them before a join or an aggregation.
   */
  public KStream<K, V> allowed() {
    return topology.getAllowedStream();
  }

  /**
   * Writes released events to {@code topic}. Each goes to the partition with the number of its
   * source partition, modulo the topic's partition count.
   */
  public void allowedTo(String topic) {
    allowedTo(Map.of(), topic);
  }

  /**
   * Like {@link #allowedTo(String)}, with an output topic for each source topic.
   *
   * @param topicBySource the output topic by source topic
   * @param defaultTopic the output topic for events from any other or an unknown source, such as a
   *     send-back whose headers were not copied
   */
  public void allowedTo(Map<String, String> topicBySource, String defaultTopic) {
    topology.addOutputSinks(topicBySource, defaultTopic);
  }

  /**
   * Like {@link #allowedTo(Map, String)}, but an event from any other topic is dead-lettered as
   * {@code unknown-source}.
   */
  public void allowedTo(Map<String, String> topicBySource) {
    if (topicBySource.isEmpty()) {
      throw new IllegalArgumentException("topicBySource is empty. Name at least one output topic");
    }
    topology.addOutputSinks(topicBySource, null);
  }

  /** Returns the topics to create first: the retry, dead-letter and {@code allowedTo} topics. */
  public List<RequiredTopic> requiredTopics() {
    List<RequiredTopic> topics = new ArrayList<>();
    topics.add(createRequiredTopic(spec.retryTopic(), Sluice.RETRY_RETENTION));
    topics.add(createRequiredTopic(spec.deadLetterTopic(), Sluice.DEAD_LETTER_RETENTION));
    for (String outputTopic : topology.getOutputTopics()) {
      topics.add(new RequiredTopic(outputTopic, spec.partitions(), getSizeSetting(outputTopic)));
    }
    return List.copyOf(topics);
  }

  private RequiredTopic createRequiredTopic(String topic, Duration retention) {
    Map<String, String> settings = new HashMap<>(getSizeSetting(topic));
    settings.put(TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_DELETE);
    settings.put(TopicConfig.RETENTION_MS_CONFIG, Long.toString(retention.toMillis()));
    settings.put(TopicConfig.RETENTION_BYTES_CONFIG, "-1");
    return new RequiredTopic(topic, spec.partitions(), settings);
  }

  private Map<String, String> getSizeSetting(String topic) {
    int maxMessageBytes = spec.topicLimits().apply(topic).maxMessageBytes();
    return Map.of(TopicConfig.MAX_MESSAGE_BYTES_CONFIG, Integer.toString(maxMessageBytes));
  }

  /**
   * Returns the backlog size and the totals of dropped, dead-lettered and lost events, as of each
   * partition's last commit.
   */
  public Stats stats() {
    return topology.getTaskRegistry().getStats();
  }

  /**
   * Returns the earliest time at which a partition has work even if no record arrives, in epoch
   * milliseconds, or {@link Long#MAX_VALUE} if there is none.
   */
  public long nextWorkAtMs() {
    return topology.getTaskRegistry().getNextTickWallMs();
  }

  /**
   * Returns a copy of the event counts since the process started, as of each partition's last
   * commit.
   */
  public Counts counts() {
    return topology.getTaskRegistry().copyCounts();
  }

  /**
   * Submits a query to each partition of this process, and returns one future per partition. A
   * future completes when the partition's stream thread calls {@link #answerQuestions}.
   *
   * @param question the tenants to report
   * @param timeout the time after which a future fails with a {@code TimeoutException}
   */
  public List<CompletableFuture<PartitionReport>> ask(Question question, Duration timeout) {
    return topology.getTaskRegistry().submitQuery(question, timeout);
  }

  /**
   * Answers the pending queries for the calling stream thread's partitions. Call it between polls,
   * for example from a consumer that your own {@code KafkaClientSupplier} creates.
   *
   * @param wallMs the current time, in epoch milliseconds
   */
  public void answerQuestions(long wallMs) {
    topology.getTaskRegistry().processQueries(wallMs);
  }

  /**
   * Returns the state of the cap and circuit breaker as of the last commit, or empty unless this
   * process runs partition 0, which coordinates them.
   */
  public Optional<DownstreamReport> downstream() {
    return topology.getTaskRegistry().findDownstreamReport();
  }
}
