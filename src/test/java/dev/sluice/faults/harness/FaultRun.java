package dev.sluice.faults.harness;

import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * One deployment with its load generator and output audit, into which a scenario injects faults.
 */
public final class FaultRun implements AutoCloseable {
  private static final int DRAIN_RATE = 10_000;
  private static final Duration TIMEOUT = Duration.ofMinutes(3);

  /**
   * The result of a run.
   *
   * @param notes measurements reported by the scenario
   */
  public record Result(
      int faultCount, long eventCount, List<String> violations, List<String> notes) {}

  public final KafkaCluster cluster;
  public final String inputTopic;
  public final String outputTopic;
  public final OutputAudit audit;
  public final InstanceGroup instances;
  public final FaultLoadGenerator load;
  public final SplittableRandom random;

  /** Called on the consumer thread for each output record, after the audit. */
  public volatile Consumer<ConsumerRecord<byte[], byte[]>> onRelease = _ -> {};

  private final Path faultLog;
  private final Map<String, BackgroundConsumer> consumers = new HashMap<>();
  private final List<String> notes = new ArrayList<>();
  private final Set<String> expectedReasons = new HashSet<>();
  private int faultCount;

  public FaultRun(
      KafkaCluster cluster, String inputTopic, TenantProfile tenants, SuiteOptions options)
      throws IOException {
    this.cluster = cluster;
    this.inputTopic = inputTopic;
    outputTopic = inputTopic + "-allowed";
    Path directory = Files.createDirectories(options.outputDirectory().resolve(inputTopic));
    faultLog = directory.resolve("faults.log");
    random = new SplittableRandom(options.seed());
    cluster.createTopic(inputTopic, TenantProfile.PARTITION_COUNT);
    audit = new OutputAudit(tenants);
    instances = new InstanceGroup(directory, inputTopic, tenants, audit);
    instances.kafkaSettings.put("bootstrap.servers", cluster.getBootstrapServers());
    instances.kafkaSettings.putAll(options.kafkaSettings());
    load = new FaultLoadGenerator(cluster.client, inputTopic, options.seed());
  }

  /** Starts the instances, and then the consumers that audit the output and dead-letter topics. */
  public void startInstances(int instanceCount) throws IOException {
    for (int instanceId = 0; instanceId < instanceCount; instanceId++) {
      instances.startInstance(instanceId);
    }
    for (int instanceId : instances.getInstanceIds()) {
      waitUntil(
          "instance " + instanceId,
          () -> instances.getProcess(instanceId).getOutput().contains("Ready, with"));
    }
    startReadingOutput();
    consumers.put(
        "dead letters",
        new BackgroundConsumer(cluster.client, inputTopic + "-dlt", audit::recordDeadLetter));
  }

  public void startReadingOutput() {
    consumers.put(
        "output",
        new BackgroundConsumer(
            cluster.client,
            outputTopic,
            record -> {
              audit.recordRelease(record, System.currentTimeMillis());
              onRelease.accept(record);
            }));
  }

  public void stopReadingOutput() {
    consumers.remove("output").readToEndAndStop();
  }

  /** Counts and logs a fault that is about to be injected. */
  public void recordFault(String description) throws IOException {
    faultCount++;
    Files.writeString(
        faultLog,
        Instant.now() + " " + description + "\n",
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
  }

  public int getFaultCount() {
    return faultCount;
  }

  public void addNote(String note) {
    notes.add(note);
  }

  public void expectDeadLetters(String reason) {
    expectedReasons.add(reason);
  }

  public void waitUntil(String description, BooleanSupplier condition) {
    Waits.waitUntil(
        description,
        TIMEOUT,
        () -> {
          instances.assertAllAlive();
          consumers.values().forEach(BackgroundConsumer::throwIfFailed);

          return condition.getAsBoolean();
        });
  }

  /** Waits for a new release of every flooding tenant, and therefore of every partition. */
  public void awaitReleases() {
    long nowMs = System.currentTimeMillis();
    waitUntil("a release of every flooding tenant", () -> audit.hasReleasedEveryFloodSince(nowMs));
  }

  public void awaitAssignment(int instanceId) {
    waitUntil(
        "partitions on instance " + instanceId,
        () -> !instances.getAssignedPartitions(instanceId).isEmpty());
  }

  public void sleepUpToMs(int maxMs) {
    Waits.sleepMs(random.nextInt(maxMs));
  }

  /** Stops the load, and waits until every event is released or dead-lettered. */
  public void awaitAllEvents() {
    long sentCount = sumCounts(load.stopAndGetSentCounts());
    waitUntil("every event", () -> audit.getCompletedCount() >= sentCount);
  }

  /** Drains the backlogs through one instance with higher limits, and audits the complete run. */
  public Result drainAndAudit() throws IOException {
    int[][] sentCounts = load.stopAndGetSentCounts();
    List<Integer> instanceIds = instances.getInstanceIds();
    for (int instanceId : instanceIds) {
      instances.stopInstance(instanceId);
    }
    audit.recordDrainStart(System.currentTimeMillis());
    instances.floodRate = DRAIN_RATE;
    instances.downstreamYaml = "{}";
    int drainInstanceId = instanceIds.isEmpty() ? 0 : instanceIds.getFirst();
    instances.startInstance(drainInstanceId);
    awaitDrained(() -> sumCounts(sentCounts) - audit.getCompletedCount());
    // Leaves time for a duplicate to arrive after the last event.
    Waits.sleepMs(2000);
    instances.stopInstance(drainInstanceId);
    consumers.values().forEach(BackgroundConsumer::readToEndAndStop);

    List<String> violations = new ArrayList<>(audit.findViolations(sentCounts));
    if (!expectedReasons.equals(audit.getDeadLetterCounts().keySet())) {
      violations.add(
          "dead letters "
              + audit.getDeadLetterCounts()
              + "; expected the reasons "
              + expectedReasons);
    }
    return new Result(faultCount, sumCounts(sentCounts), violations, notes);
  }

  /** Returns early after 60 s without progress. The audit then reports the missing events. */
  private void awaitDrained(LongSupplier outstanding) {
    long remainingCount = outstanding.getAsLong();
    for (int stalledSeconds = 0; remainingCount > 0 && stalledSeconds < 60; ) {
      instances.assertAllAlive();
      Waits.sleepMs(1000);
      long previousCount = remainingCount;
      remainingCount = outstanding.getAsLong();
      stalledSeconds = remainingCount < previousCount ? 0 : stalledSeconds + 1;
    }
  }

  private static long sumCounts(int[][] sentCounts) {
    return Arrays.stream(sentCounts).flatMapToInt(Arrays::stream).asLongStream().sum();
  }

  @Override
  public void close() throws IOException {
    load.close();
    instances.close();
    consumers.values().forEach(BackgroundConsumer::close);
  }
}
