package dev.sluice.benchmark.harness;

import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.baseline.JobConfig;
import dev.sluice.benchmark.baseline.TenantLocation;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;

/**
 * A running instance of Sluice or of a baseline, with its own topics. Every output record that is
 * read is verified. One thread may send events while another reads the output.
 */
public final class BenchmarkSubject implements AutoCloseable {
  /** The wall-clock time of a batch of events, and the CPU time of the subject's processes. */
  public record Timing(int eventCount, double seconds, long cpuNanos) {
    public double getEventsPerSecond() {
      return eventCount / seconds;
    }

    public Timing plus(Timing other) {
      return new Timing(
          eventCount + other.eventCount, seconds + other.seconds, cpuNanos + other.cpuNanos);
    }
  }

  /**
   * The timings of a batch with excess events, each from {@code startNanos}, when the batch became
   * visible. For a baseline, {@code retryRecordsWritten} is {@code retryRecordsConsumed}.
   */
  public record FloodTiming(
      long startNanos,
      Timing inputCommitted,
      Timing retryRecordsWritten,
      Timing retryRecordsConsumed) {
    public FloodTiming plus(FloodTiming other) {
      return new FloodTiming(
          startNanos,
          inputCommitted.plus(other.inputCommitted),
          retryRecordsWritten.plus(other.retryRecordsWritten),
          retryRecordsConsumed.plus(other.retryRecordsConsumed));
    }
  }

  /** Receives each output record after it is verified. */
  public interface OutputListener {
    OutputListener NONE = (_, _) -> {};

    void onRelease(int eventNumber, ConsumerRecord<byte[], byte[]> record);
  }

  /** A measured batch whose output is unread, and the output's end offsets after the batch. */
  private record PendingOutput(
      int eventCount, int totalSentCount, Map<TopicPartition, Long> endOffsets) {}

  private static final Duration POLL_TIMEOUT = Duration.ofMillis(500);

  /** The default {@code wait-in-place}. */
  private static final double WAIT_IN_PLACE_SECONDS = 1;

  public final OutputVerifier outputVerifier;

  private final BenchmarkEnvironment environment;
  private final String id;
  private final KafkaConsumer<byte[], byte[]> outputConsumer;
  private final JobConfig jobConfig;
  private final Map<TopicPartition, Long> verifiedRetryOffsets = new HashMap<>();
  private RetryTopicVerifier retryVerifier;
  private PendingOutput pendingOutput;
  private SubjectSpec spec;
  private EventGenerator events;
  private SubjectProcesses processes;
  private long startedNanos;
  private volatile int sentCount;

  /** Creates the subject's topics. No process runs until {@link #start}. */
  public BenchmarkSubject(BenchmarkEnvironment environment, SubjectSpec spec) {
    this.environment = environment;
    this.spec = spec;
    events = spec.events();
    id = environment.generateRunId();
    jobConfig = createJobConfig(0);
    environment.createTopics(
        List.of(
            jobConfig.getInputTopic(),
            jobConfig.getOutputTopic(),
            jobConfig.getRetryTopic(),
            jobConfig.getDeadLetterTopic()),
        events.partitionCount());
    outputConsumer =
        environment.createConsumer(jobConfig.getOutputTopic(), events.partitionCount());
    boolean keyedByTenant =
        spec.implementation() == Implementation.PASS_THROUGH
            && events.tenantLocation() != TenantLocation.KEY;
    outputVerifier = new OutputVerifier(getLabel(), events, keyedByTenant);
  }

  private JobConfig createJobConfig(int redisPort) {
    return new JobConfig(
        spec.implementation(),
        environment.getBootstrapServers(),
        id,
        events.partitionCount(),
        events.tenantLocation(),
        spec.limit().rate().toString(),
        spec.limit().burst(),
        redisPort);
  }

  public void start() {
    startedNanos = System.nanoTime();
    try {
      processes =
          new SubjectProcesses(
              spec, createJobConfig(EmbeddedKafka.findFreePort(0)), getWorkingDirectory());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Restarts with {@code limit} and the existing state, after {@link SubjectProcesses#stop}. */
  public void restartWithLimit(Limit limit) {
    spec = spec.withLimit(limit);
    start();
  }

  /**
   * Kills the instance, and starts another that has no local state.
   *
   * @param downstreamYaml the new instance's {@code downstream} section
   */
  public void killAndReplaceInstance(String downstreamYaml) {
    processes.close();
    deleteWorkingDirectory();
    spec = spec.withDownstream(downstreamYaml);
    start();
  }

  public String getLabel() {
    return spec.label();
  }

  public String getOutputTopic() {
    return jobConfig.getOutputTopic();
  }

  public SubjectSpec getSpec() {
    return spec;
  }

  public SubjectProcesses getProcesses() {
    return processes;
  }

  public int getSentCount() {
    return sentCount;
  }

  /**
   * Sends the next {@code eventCount} events in one transaction, so that they become visible
   * together. Verifies any pending output meanwhile, and commits only after that.
   */
  public void sendInTransaction(int eventCount) {
    environment.runInTransaction(producer ->
        Waits.runConcurrently(
            List.of(() -> sendEvents(producer, eventCount), this::verifyPendingOutput)));
  }

  @SuppressWarnings({
    "FutureReturnValueIgnored", // A failed send is detected as a missing event.
    "NonAtomicVolatileUpdate" // Only one thread sends at a time.
  })
  public void sendEvents(KafkaProducer<byte[], byte[]> producer, int eventCount) {
    String inputTopic = jobConfig.getInputTopic();
    int firstNumber = sentCount;
    sentCount = firstNumber + eventCount;
    for (int number = firstNumber; number < firstNumber + eventCount; number++) {
      producer.send(events.createRecord(inputTopic, number));
    }
  }

  /**
   * Sends a batch, and measures the time until the subject has committed the end offsets of every
   * topic that it consumes. Retry records may still be unwritten: see {@link #measureFloodIngest}.
   */
  public Timing measureIngest(int eventCount) {
    IngestTimer timer = sendAndStartTimer(eventCount);
    timer.awaitInputCommitted();
    return logTiming(timer.awaitSourcesConsumed());
  }

  /**
   * Sends a batch, and measures it until every retry record is written and read back.
   *
   * @param floodEventCount how many of the events belong to tenants that exceed their limits
   * @param floodTenantCount the number of those tenants
   */
  public FloodTiming measureFloodIngest(int eventCount, int floodEventCount, int floodTenantCount) {
    IngestTimer timer = sendAndStartTimer(eventCount);
    Timing inputCommitted = timer.awaitInputCommitted();
    if (spec.implementation() != Implementation.SLUICE) {
      // A baseline writes each retry record in the transaction that consumes its event.
      Timing consumed = logTiming(timer.awaitSourcesConsumed());
      return new FloodTiming(timer.getStartNanos(), inputCommitted, consumed, consumed);
    }
    FloodTiming timing =
        timer.awaitRetryRecords(
            inputCommitted,
            floodEventCount - floodTenantCount * computeMaxNonExcess(inputCommitted.seconds()));
    logTiming(timing.retryRecordsWritten());
    return timing;
  }

  /** Measures a batch in which every tenant exceeds its limit. */
  public FloodTiming measureFloodIngest(int eventCount) {
    return measureFloodIngest(eventCount, eventCount, events.tenantCount());
  }

  /** Waits until the subject has consumed all of its input, and writes no more retry records. */
  public void awaitIngestComplete() {
    measureFloodIngest(0);
  }

  private IngestTimer sendAndStartTimer(int eventCount) {
    IngestTimer timer = new IngestTimer(environment, this, jobConfig, eventCount);
    sendInTransaction(eventCount);
    timer.start();
    return timer;
  }

  private Timing logTiming(Timing timing) {
    System.err.printf(
        "  %s: %,d events in %.2f s%n", getLabel(), timing.eventCount(), timing.seconds());
    return timing;
  }

  /**
   * Reads Sluice's new retry records, and fails the run unless each excess event has exactly one.
   */
  public void verifyRetryTopic() {
    if (retryVerifier == null) {
      retryVerifier = new RetryTopicVerifier(getLabel(), events);
    }
    List<TopicPartition> partitions = listPartitions(jobConfig.getRetryTopic());
    Map<TopicPartition, Long> endOffsets = environment.fetchLastStableOffsets(partitions);
    try (KafkaConsumer<byte[], byte[]> consumer =
        environment.createConsumer(jobConfig.getRetryTopic(), partitions.size())) {
      verifiedRetryOffsets.forEach(consumer::seek);
      while (partitions.stream()
          .anyMatch(partition -> consumer.position(partition) < endOffsets.get(partition))) {
        consumer
            .poll(POLL_TIMEOUT)
            .forEach(record -> retryVerifier.verifyRecord(record, sentCount));
      }
      partitions.forEach(
          partition -> verifiedRetryOffsets.put(partition, consumer.position(partition)));
    }
    retryVerifier.requireComplete(
        sentCount, computeMaxNonExcess(Waits.getElapsedSeconds(startedNanos)));
  }

  /**
   * Measures a batch of events that are all within their limits. Its output is verified while the
   * next batch is sent, so call {@link #verifyPendingOutput} after the last batch.
   */
  public Timing measurePassThrough(int eventCount) {
    Timing timing = measureIngest(eventCount);
    pendingOutput =
        new PendingOutput(
            eventCount,
            sentCount,
            environment.fetchEndOffsets(listPartitions(jobConfig.getOutputTopic())));
    deleteConsumedRecords();
    return timing;
  }

  /**
   * Reads the output of the last {@link #measurePassThrough}, unless it was already read. Fails the
   * run if over 1% of the batch was released after its measurement ended.
   */
  public void verifyPendingOutput() {
    PendingOutput batch = pendingOutput;
    if (batch == null) {
      return;
    }
    pendingOutput = null;
    int[] lateCount = {0};
    readOutputUntil(
        () -> outputVerifier.getReceivedCount() >= batch.totalSentCount(),
        (_, record) -> lateCount[0] += isAtOrAfterEndOffset(record, batch.endOffsets()) ? 1 : 0);
    // A leaky bucket can still delay the last few events by a millisecond.
    if (lateCount[0] > batch.eventCount() / 100) {
      throw new InvalidRunException(
          "%s delayed %,d events that were within their limits"
              .formatted(getLabel(), lateCount[0]));
    }
  }

  private static boolean isAtOrAfterEndOffset(
      ConsumerRecord<?, ?> record, Map<TopicPartition, Long> endOffsets) {
    return record.offset()
        >= endOffsets.get(new TopicPartition(record.topic(), record.partition()));
  }

  public void readAllSentEvents(OutputListener listener) {
    readOutputUntil(() -> outputVerifier.getReceivedCount() == sentCount, listener);
  }

  /** Reads all sent events, then any later output, to detect duplicates after the last event. */
  public void readToEndOfOutput(OutputListener listener) {
    readAllSentEvents(listener);
    awaitIngestComplete();
    readAvailableOutput();
  }

  /** Reads up to the output topic's current end offsets. */
  public void readAvailableOutput() {
    Map<TopicPartition, Long> endOffsets = outputConsumer.endOffsets(outputConsumer.assignment());
    readOutputUntil(
        () -> IngestTimer.hasReachedEndOffsets(getOutputPositions(), endOffsets),
        OutputListener.NONE);
  }

  public void readOutputUntil(BooleanSupplier condition, OutputListener listener) {
    while (!condition.getAsBoolean()) {
      waitUntil("more output", () -> pollOutput(listener) || condition.getAsBoolean());
    }
  }

  public boolean pollOutput(OutputListener listener) {
    ConsumerRecords<byte[], byte[]> records = outputConsumer.poll(POLL_TIMEOUT);
    records.forEach(
        record -> listener.onRelease(outputVerifier.verifyRecord(record, sentCount), record));
    return !records.isEmpty();
  }

  private Map<TopicPartition, Long> getOutputPositions() {
    return outputConsumer.assignment().stream()
        .collect(Collectors.toMap(partition -> partition, outputConsumer::position));
  }

  /** Returns the sum of the output topic's end offsets, which includes transaction markers. */
  public long fetchOutputEndOffsetSum() {
    return environment.fetchEndOffsetSum(listPartitions(jobConfig.getOutputTopic()));
  }

  /** Returns the output topic's last stable offsets, by partition number. */
  public long[] fetchVisibleOutputOffsets() {
    List<TopicPartition> partitions = listPartitions(jobConfig.getOutputTopic());
    return partitions.stream()
        .mapToLong(environment.fetchLastStableOffsets(partitions)::get)
        .toArray();
  }

  /** Fails the run if anything was written to the dead-letter topic. */
  public void requireNoDeadLetters() {
    long offsetSum = environment.fetchEndOffsetSum(listPartitions(jobConfig.getDeadLetterTopic()));
    if (offsetSum > 0) {
      throw new InvalidRunException(
          "%s dead-lettered about %,d of %,d events".formatted(getLabel(), offsetSum, sentCount));
    }
  }

  /** Returns an upper bound on the events that the limit allows one tenant since the last start. */
  public double getMaxReleasesSinceStart() {
    return computeMaxReleases(Waits.getElapsedSeconds(startedNanos));
  }

  /** Returns an upper bound on one flooding tenant's events that pass or wait in place. */
  private double computeMaxNonExcess(double seconds) {
    return computeMaxReleases(seconds + WAIT_IN_PLACE_SECONDS);
  }

  /** Allows twice the burst, which a fixed window can release around a window boundary. */
  private double computeMaxReleases(double seconds) {
    return 2.0 * spec.limit().burst()
        + createJobConfig(0).getTokensPerMs() * (seconds * 1000 + Limit.SLACK_MS);
  }

  /**
   * Sends an over-limit burst from one new tenant, and fails the run if the limit is not enforced.
   */
  public void verifyLimitIsEnforced() {
    verifyPendingOutput();
    int burstStartNumber = sentCount;
    events = events.withBurstFrom(burstStartNumber);
    outputVerifier.setExpectedEvents(events);
    long startNanos = System.nanoTime();
    measureIngest((int) (computeMaxReleases(10) + spec.limit().burst()));
    readAvailableOutput();
    outputVerifier.requireAtMost(
        burstStartNumber + computeMaxReleases(Waits.getElapsedSeconds(startNanos)));
    if (spec.implementation().keepsBacklog()) {
      outputVerifier.requireNoneSkipped(sentCount);
    }
  }

  /** Deletes the consumed records from the broker, to free disk space. */
  public void deleteConsumedRecords() {
    Map<TopicPartition, Long> consumedOffsets = environment.fetchCommittedOffsets(id);
    consumedOffsets.putAll(getOutputPositions());
    environment.deleteRecordsBelow(consumedOffsets);
  }

  public void waitUntil(String description, BooleanSupplier condition) {
    Waits.waitUntil(getLabel() + ": " + description, processes, condition);
  }

  private List<TopicPartition> listPartitions(String topic) {
    return BenchmarkEnvironment.listPartitions(topic, events.partitionCount());
  }

  @Override
  public void close() {
    if (processes != null) {
      processes.close();
    }
    outputConsumer.close();
    environment.deleteTopics(id);
    deleteWorkingDirectory();
  }

  private Path getWorkingDirectory() {
    return environment.workingDirectory.resolve(id);
  }

  private void deleteWorkingDirectory() {
    try {
      Utils.delete(getWorkingDirectory().toFile());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
