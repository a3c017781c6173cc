package dev.sluice.it.support;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.guarantees.EventHistory;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;

/**
 * Sends events to an input topic, and records Sluice's committed output in an {@link EventHistory}.
 * Each event carries its id in the header {@code id}. Not thread-safe.
 */
public final class TrafficDriver implements AutoCloseable {
  public final EventHistory history = new EventHistory();

  /** The most recent output or dead-letter record of each event. */
  public final Map<Long, ConsumerRecord<byte[], byte[]>> finalRecordsById = new HashMap<>();

  /**
   * The time at which each release was polled, for checks that must not use Sluice's timestamps.
   */
  public final Map<Long, Long> observedAtMsById = new HashMap<>();

  /** The timestamp of each event's record on the retry topic. */
  public final Map<Long, Long> retriedAtMsById = new HashMap<>();

  private final Set<String> retryRecordKeys = new HashSet<>();
  private final String inputTopic;
  private final KafkaProducer<byte[], byte[]> producer;
  private final KafkaConsumer<byte[], byte[]> consumer;

  /**
   * Consumes {@code topics}, which must exist. The suffixes {@code -retry} and {@code -dlt}
   * identify retry and dead-letter topics, and any other topic is an output.
   */
  public TrafficDriver(String inputTopic, Map<String, Object> producerSettings, String... topics) {
    this(getBroker(), inputTopic, producerSettings, topics);
  }

  /** Uses the cluster of {@code kafka} instead of the test class's broker. */
  public TrafficDriver(
      KafkaTestClient kafka,
      String inputTopic,
      Map<String, Object> producerSettings,
      String... topics) {
    this.inputTopic = inputTopic;
    producer = kafka.createProducer(producerSettings);
    consumer = kafka.createConsumer(topics);
  }

  /**
   * Consumes the output, retry and dead-letter topics of {@code inputTopic} under their default
   * names.
   */
  public static TrafficDriver forInput(String inputTopic) {
    return new TrafficDriver(
        inputTopic, Map.of(), inputTopic + "-allowed", inputTopic + "-retry", inputTopic + "-dlt");
  }

  public static byte[] toBytes(String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }

  public long getNextId() {
    return history.sentEvents.size();
  }

  /** Sends an event that is keyed by its tenant. */
  public long sendEvent(String tenant, int partition) {
    return sendEvent(tenant, 1, createRecord(partition, null, toBytes(tenant), toBytes("event")));
  }

  public ProducerRecord<byte[], byte[]> createRecord(
      int partition, Long timestampMs, byte[] key, byte[] value) {
    return new ProducerRecord<>(inputTopic, partition, timestampMs, key, value);
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  public // A failed send shows as a missing event.
  long sendEvent(String tenant, long cost, ProducerRecord<byte[], byte[]> record) {
    long id = getNextId();
    record.headers().add("id", toBytes(Long.toString(id)));
    String fingerprint = fingerprintRecord(record.key(), record.value(), record.headers());
    history.addSentEvent(
        new EventHistory.SentEvent(
            id, tenant, record.partition(), cost, System.currentTimeMillis(), fingerprint));
    producer.send(record);
    return id;
  }

  public void seekToEnd() {
    consumer.endOffsets(consumer.assignment()).forEach(consumer::seek);
  }

  public void pollRecords() {
    for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(5))) {
      String idText = getHeader(record, "id");
      if (idText == null) {
        assertThat(getHeader(record, "sluice-probe"))
            .as("the sluice-probe header of a record without an id")
            .isNotNull();
        continue;
      }
      long id = Long.parseLong(idText);
      String fingerprint = fingerprintRecord(record.key(), record.value(), record.headers());
      if (record.topic().endsWith("-retry")) {
        String ticket = getHeader(record, "sluice-ticket");
        if (ticket != null) {
          // The ticket's first two fields identify the deployment.
          String deployment = Arrays.toString(Arrays.copyOf(ticket.split(";", 3), 2));
          assertThat(retryRecordKeys.add(deployment + id))
              .as("event %d has one retry record", id)
              .isTrue();
        }
        retriedAtMsById.put(id, record.timestamp());
        continue;
      }
      finalRecordsById.put(id, record);
      if (record.topic().endsWith("-dlt")) {
        history.deadLetters.add(
            new EventHistory.DeadLetter(id, getHeader(record, "sluice-reason"), fingerprint));
      } else {
        long delayedMs =
            Long.parseLong(Objects.toString(getHeader(record, "sluice-delayed-ms"), "-1"));
        history.releases.add(
            new EventHistory.ReleasedEvent(
                id, record.partition(), record.timestamp(), delayedMs, fingerprint));
        observedAtMsById.put(id, System.currentTimeMillis());
      }
    }
  }

  public void pollUntil(String description, BooleanSupplier condition) {
    Waits.createWait(description)
        .pollInterval(Duration.ofMillis(10))
        .until(() -> {
          pollRecords();
          return condition.getAsBoolean();
        });
  }

  public void pollFor(long durationMs) {
    long endMs = System.currentTimeMillis() + durationMs;
    pollUntil(durationMs + " ms to elapse", () -> System.currentTimeMillis() >= endMs);
  }

  /**
   * Polls until every event is released or dead-lettered, and for 500 ms more to detect duplicates.
   */
  public void awaitAllEvents() {
    producer.flush();
    pollUntil(
        "every event to be released or dead-lettered",
        () -> finalRecordsById.size() + history.discardedCount >= history.sentEvents.size());
    pollFor(500);
  }

  public static String getHeader(ConsumerRecord<?, ?> record, String name) {
    Header header = record.headers().lastHeader(name);
    return header == null ? null : new String(header.value(), UTF_8);
  }

  private static String fingerprintRecord(byte[] key, byte[] value, Headers headers) {
    return Stream.of(headers.toArray())
        .filter(
            header -> !header.key().startsWith("sluice-") && !header.key().equals("retry-after"))
        .map(header -> header.key() + "=" + Arrays.hashCode(header.value()))
        .collect(joining(" ", Arrays.hashCode(key) + " " + Arrays.hashCode(value) + " ", ""));
  }

  @Override
  public void close() {
    producer.close();
    consumer.close();
  }
}
