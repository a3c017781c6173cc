package dev.sluice.app.runtime;

import dev.sluice.app.controlplane.ConfigFileWatcher;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.loss.LossRecorder;
import dev.sluice.app.loss.TopicLosses;
import dev.sluice.app.offsets.SourceOffsets;
import dev.sluice.app.runtime.monitor.StatusMonitor;
import dev.sluice.event.Stats;
import dev.sluice.report.Counts;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.streams.KafkaStreams;

/**
 * Exposes a running instance's health, counters and reports. It outlives the in-process restarts of
 * Kafka Streams. Thread-safe.
 */
public final class InstanceStatus {
  /** The timeout of a partition query. An idle stream thread responds within 100 ms. */
  private static final Duration QUERY_TIMEOUT = Duration.ofMillis(800);

  private final DeploymentContext context;
  private final LossRecorder lossRecorder;
  private final InstanceIdAndAddress identity;
  private final StatusMonitor statusMonitor;
  private final ConfigFileWatcher configFileWatcher;
  private final RegistryOutageBackoff registryBackoff;
  private final ThroughputRecorder throughputRecorder = new ThroughputRecorder();
  private final Counts previousRunCounts = new Counts();
  private volatile StreamsRunner runner;

  InstanceStatus(
      DeploymentContext context,
      LossRecorder lossRecorder,
      InstanceIdAndAddress identity,
      StatusMonitor statusMonitor,
      ConfigFileWatcher configFileWatcher,
      RegistryOutageBackoff registryBackoff,
      StreamsRunner initialRunner) {
    this.context = context;
    this.lossRecorder = lossRecorder;
    this.identity = identity;
    this.statusMonitor = statusMonitor;
    this.configFileWatcher = configFileWatcher;
    this.registryBackoff = registryBackoff;
    runner = initialRunner;
  }

  StreamsRunner getRunner() {
    return runner;
  }

  synchronized void replaceRunner(StreamsRunner nextRunner) {
    previousRunCounts.add(runner.getLimiter().counts());
    runner = nextRunner;
    registryBackoff.clearOutageMessage();
  }

  /**
   * Returns the runner's liveness, or true during a schema registry outage, which restarting the
   * process would not fix.
   */
  boolean isLive() {
    return registryBackoff.getOutageMessage().isPresent() || runner.isLive();
  }

  void sampleThroughput() {
    throughputRecorder.addSample(
        System.nanoTime() / 1_000_000,
        getCounts(),
        getStats().waitingEvents(),
        getDownstreamReport().orElse(null));
  }

  /** Returns the state of the cap, or empty unless this instance coordinates it. */
  public Optional<DownstreamReport> getDownstreamReport() {
    return runner.getLimiter().downstream();
  }

  public DeploymentContext getContext() {
    return context;
  }

  public InstanceIdAndAddress getIdentity() {
    return identity;
  }

  public boolean isReady() {
    return runner.isReady();
  }

  public boolean isIntakeStopped() {
    return runner.describeStoppedInput().isPresent();
  }

  /** Returns the current Streams client, which each in-process restart replaces. */
  public KafkaStreams getStreams() {
    return runner.getStreams();
  }

  public Stats getStats() {
    return runner.getLimiter().stats();
  }

  public synchronized Counts getCounts() {
    Counts counts = runner.getLimiter().counts();
    counts.add(previousRunCounts);
    return counts;
  }

  /** Returns the reasons why the active policies may be out of date, by metric label. */
  public Map<String, Optional<String>> getPolicyProblems() {
    PolicyTopicStore policyStore = context.getPolicyStore();
    return new TreeMap<>(
        Map.of(
            "unreadable",
            policyStore.getReadErrorMessage(),
            "bad-record",
            policyStore.getInvalidRecordMessage(),
            "file",
            configFileWatcher.getLastError()));
  }

  /** Returns the whole deployment's losses on its source topics and changelogs, by topic. */
  public Map<String, TopicLosses> getLossesByTopic() {
    return lossRecorder.getLossesByTopic(SourceOffsets.getTopicNames(context.getConfig()));
  }

  private List<String> getProblems() {
    return Stream.concat(
            Stream.concat(
                    Stream.of(
                        statusMonitor.getBrokerErrorMessage(),
                        registryBackoff.getOutageMessage().or(() -> runner.findBlockingProblem()),
                        runner.describeStoppedInput()),
                    getPolicyProblems().values().stream())
                .flatMap(Optional::stream),
            Stream.concat(
                runner.getHealthProblems().stream(), lossRecorder.describeRecentLosses().stream()))
        .toList();
  }

  /**
   * Queries the local partitions, and creates this instance's report. Its throughput series covers
   * the last {@code seriesSeconds}.
   */
  public CompletableFuture<InstanceReport> createReport(Question query, int seriesSeconds) {
    List<CompletableFuture<PartitionReport>> responses =
        runner.getLimiter().ask(query, QUERY_TIMEOUT);
    return CompletableFuture.allOf(responses.toArray(CompletableFuture[]::new))
        // Builds the report asynchronously, because a stream thread completes the responses and
        // must not do that work.
        .handleAsync(
            (_, _) ->
                new InstanceReport(
                    identity.id(),
                    isReady(),
                    context.getPolicyStore().getActivePolicies().getPolicyVersion().version(),
                    getProblems(),
                    responses.stream()
                        .filter(response -> !response.isCompletedExceptionally())
                        .map(CompletableFuture::join)
                        .toList(),
                    throughputRecorder.getCurrentRates(),
                    throughputRecorder.getSeries(seriesSeconds)),
            Thread::startVirtualThread);
  }
}
