package dev.sluice.app.runtime;

import dev.sluice.Throttled;
import dev.sluice.app.concurrent.Futures;
import dev.sluice.app.concurrent.GuardedTask;
import dev.sluice.app.concurrent.MonitorScheduler;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.downstream.DownstreamHealthMonitor;
import dev.sluice.app.extract.EventExtractors;
import dev.sluice.app.fencing.OrphanTransactionAborter;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.app.offsets.OffsetResetHandler;
import dev.sluice.app.offsets.SourceOffsets;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.provision.TombstoneRetention;
import dev.sluice.app.retrytopic.RetryTopicClaim;
import dev.sluice.app.retrytopic.RetryTopicElection;
import dev.sluice.app.retrytopic.RetryTopicPurger;
import dev.sluice.app.runtime.client.ProgressTracker;
import dev.sluice.app.runtime.client.RestoreProgressListener;
import dev.sluice.app.runtime.client.SluiceClientSupplier;
import dev.sluice.app.runtime.monitor.DeploymentChangeMonitor;
import dev.sluice.app.runtime.monitor.ProcessSuspensionDetector;
import dev.sluice.app.runtime.monitor.SnapshotMonitor;
import dev.sluice.app.runtime.monitor.StatusMonitor;
import dev.sluice.app.runtime.monitor.TopicChangeMonitor;
import dev.sluice.app.startup.DeploymentStateTrackers;
import dev.sluice.app.startup.StateDirectoryValidator;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one {@link KafkaStreams} client and its monitors on a fixed set of topics, and reports its
 * readiness and liveness. An in-process restart creates a new runner.
 */
final class StreamsRunner {
  private static final Logger LOG = LoggerFactory.getLogger(StreamsRunner.class);
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(20);
  private static final long STATUS_INTERVAL_MS = 1000;
  private static final long DEPLOYMENT_CHECK_INTERVAL_MS = 5000;

  /**
   * The duration without progress after which the instance is not ready. It exceeds a rebalance
   * that waits for a crashed instance.
   */
  private static final long READINESS_STALL_TIMEOUT_MS = 15_000;

  /**
   * The duration without progress after which the instance is not live. It exceeds two of Streams'
   * own retries, which take a minute each.
   */
  private static final long LIVENESS_STALL_TIMEOUT_MS = 150_000;

  /**
   * The reason why Kafka Streams stopped without a stop request: a failure, a reason to restart, or
   * both.
   *
   * @param restartReason describes a change that requires a restart, such as a deleted topic
   */
  record TerminationCause(Optional<String> restartReason, Optional<Throwable> failure) {}

  private final DeploymentContext context;
  private final DeploymentStateTrackers trackers;
  private final SnapshotMonitor snapshotMonitor;
  private final ProcessSuspensionDetector suspensionDetector;
  private final StatusMonitor statusMonitor;
  private final DownstreamHealthMonitor healthMonitor;
  private final ConfiguredTopology topology;
  private final ProgressTracker progressTracker =
      new ProgressTracker(() -> System.nanoTime() / 1_000_000);
  private final RestoreProgressListener restoreListener =
      new RestoreProgressListener(progressTracker);
  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
  private final CompletableFuture<String> detectedChange = new CompletableFuture<>();
  private final TopicChangeMonitor topicMonitor;
  private final DeploymentChangeMonitor deploymentMonitor;
  private final @Nullable RetryTopicPurger purger;
  private final OrphanTransactionAborter transactionAborter;
  private final SluiceClientSupplier clientSupplier;
  private final KafkaStreams streams;

  StreamsRunner(
      DeploymentContext context,
      DeploymentStateTrackers trackers,
      EventExtractors extractors,
      CompressionFallback compression,
      ProvisionedTopics provisionedTopics,
      InstanceIdAndAddress identity,
      StatusMonitor statusMonitor) {
    Configuration config = context.getConfig();
    AdminFacade admin = context.getAdmin();
    this.context = context;
    this.trackers = trackers;
    this.statusMonitor = statusMonitor;
    healthMonitor =
        new DownstreamHealthMonitor(
            config,
            admin,
            config.topics().getDistinctOutputs().stream().map(provisionedTopics::getTopic).toList(),
            context::describeFailure);
    deploymentMonitor = new DeploymentChangeMonitor(trackers.store(), config, provisionedTopics);
    RetryTopicClaim claim = deploymentMonitor.getRetryTopicClaim();
    topology =
        ConfiguredTopology.of(
            config,
            extractors,
            provisionedTopics,
            context.getPolicyStore().getActivePolicies(),
            healthMonitor,
            compression,
            trackers
                .retryTopicElection()
                .createUnaddressedRecordFilter(claim, config.topics().getDistinctOutputs()));
    snapshotMonitor = new SnapshotMonitor(trackers, provisionedTopics, topology.limiter());
    purger =
        claim.created()
            ? new RetryTopicPurger(
                admin,
                config,
                provisionedTopics,
                snapshotMonitor::collectReports,
                trackers.retryTopicElection())
            : null;
    TombstoneRetention retention = new TombstoneRetention(config);
    suspensionDetector =
        new ProcessSuspensionDetector(System::currentTimeMillis, retention.getMaxStateAgeMs());
    topicMonitor =
        new TopicChangeMonitor(
            admin, provisionedTopics.topicsByName(), retention, suspensionDetector);

    transactionAborter =
        new OrphanTransactionAborter(new TransactionAdmin(admin, config.name()), config.kafka());
    transactionAborter.monitorTopics(config.topics());
    describeStoppedInput().ifPresent(LOG::warn);
    Set<String> pausedTopics =
        deploymentMonitor.getDrainState().stopped()
            ? Set.copyOf(config.topics().inputs())
            : Set.of();
    OffsetResetHandler offsetResetHandler =
        new OffsetResetHandler(
            trackers.store(),
            trackers.lossRecorder(),
            provisionedTopics,
            SourceOffsets.getTopicNames(config));
    clientSupplier =
        new SluiceClientSupplier(
            topology.limiter(),
            identity,
            progressTracker,
            transactionAborter.getTransactionRecovery(),
            pausedTopics,
            this::onRebalance,
            offsetResetHandler);
    streams = new KafkaStreams(topology.topology(), topology.settings(), clientSupplier);
    StateDirectoryValidator.prepareStateDirectory(
        streams, config, provisionedTopics, deploymentMonitor.getStateEpoch());
  }

  Throttled<?, ?> getLimiter() {
    return topology.limiter();
  }

  List<String> getHealthProblems() {
    return healthMonitor.getErrorMessages();
  }

  boolean hasDeploymentChanged() {
    return deploymentMonitor.detectChange().isPresent();
  }

  Optional<String> describeStoppedInput() {
    return deploymentMonitor.getDrainState().describeStoppedInput();
  }

  KafkaStreams getStreams() {
    return streams;
  }

  /** Describes the condition that prevents the instance from processing events, if any. */
  Optional<String> findBlockingProblem() {
    Optional<String> blockingTransaction = transactionAborter.getBlockedPartitionMessage();
    if (blockingTransaction.isPresent()) {
      return blockingTransaction;
    }
    if (progressTracker.getStallDurationMs() > READINESS_STALL_TIMEOUT_MS) {
      return Optional.of(
          "No progress for "
              + READINESS_STALL_TIMEOUT_MS / 1000
              + " s. --kafka-log warn shows what Kafka's clients wait for");
    }
    return topicMonitor
        .getLeaderlessTopic()
        .map(topic -> "A partition of topic " + topic + " has no leader");
  }

  boolean isReady() {
    return streams.state() == KafkaStreams.State.RUNNING
        && statusMonitor.isBrokerReachable()
        && findBlockingProblem().isEmpty();
  }

  /**
   * Returns false after a long time without progress, unless Kafka is the cause, in which case
   * restarting the process would not help.
   */
  boolean isLive() {
    return Math.min(
                progressTracker.getStallDurationMs(), statusMonitor.getBrokerReachableDurationMs())
            < LIVENESS_STALL_TIMEOUT_MS
        || topicMonitor.getLeaderlessTopic().isPresent()
        || transactionAborter.getBlockedPartitionMessage().isPresent();
  }

  TerminationCause runUntilTerminated(CompletableFuture<?> stopSignal, Runnable periodicTask) {
    streams.setUncaughtExceptionHandler(thrown -> {
      failure.complete(thrown);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.setStateListener((state, _) -> onStateChange(state));
    streams.setGlobalStateRestoreListener(restoreListener);
    MonitorScheduler monitors = new MonitorScheduler("monitor", context::describeFailure);
    Runnable logStatus = new GuardedTask("status log", context::describeFailure, this::logStatus);
    try {
      streams.start();
      scheduleMonitors(monitors);
      CompletableFuture<Object> termination =
          CompletableFuture.anyOf(stopSignal, failure, detectedChange);
      while (!termination.isDone()) {
        logStatus.run();
        if (!statusMonitor.isBrokerReachable()) {
          clientSupplier.discardProducers();
        }
        periodicTask.run();
        Futures.awaitCompletion(termination, STATUS_INTERVAL_MS);
      }
      if (stopSignal.isDone()) {
        statusMonitor.logFinalTotals(topology.limiter().stats());
      }
    } finally {
      monitors.shutdownNow();
      healthMonitor.close();
      if (suspensionDetector.wasSuspendedTooLong()) {
        StateDirectoryValidator.invalidateState(context.getConfig());
      }
      Map<Integer, Long> eventCounts = snapshotMonitor.countWaitingEvents();
      closeStreams();
      if (statusMonitor.isBrokerReachable()) {
        snapshotMonitor.captureFinalSnapshots(eventCounts, context::describeFailure);
      }
    }
    Optional<String> restartReason =
        Optional.ofNullable(detectedChange.getNow(null))
            .or(() ->
                Optional.ofNullable(failure.getNow(null))
                    .flatMap(CompressionFallback::findRestartReason));
    return new TerminationCause(
        failure.isDone() ? restartReason.or(topicMonitor::detectChange) : restartReason,
        Optional.ofNullable(failure.getNow(null)));
  }

  private void scheduleMonitors(MonitorScheduler monitors) {
    monitors.scheduleMonitor(
        "orphaned transactions",
        OrphanTransactionAborter.POLL_INTERVAL_MS,
        transactionAborter::checkTransactions);
    monitors.scheduleMonitor(
        "topics",
        TopicChangeMonitor.POLL_INTERVAL_MS,
        () -> topicMonitor.detectConfirmedChange().ifPresent(detectedChange::complete));
    // Checks the deployment topic periodically. Each rebalance also triggers the check, but Kafka
    // may not have responded at that time.
    monitors.scheduleMonitor("deployment", DEPLOYMENT_CHECK_INTERVAL_MS, this::checkDeployment);
    monitors.scheduleMonitor(
        "deployment repair",
        DEPLOYMENT_CHECK_INTERVAL_MS,
        trackers.store()::rewriteValuesFollowedByInvalidRecords);
    monitors.scheduleMonitor(
        "losses", DEPLOYMENT_CHECK_INTERVAL_MS, trackers.lossRecorder()::flushLosses);
    monitors.scheduleMonitor(
        "snapshots", snapshotMonitor.getIntervalMs(), snapshotMonitor::captureSnapshots);
    monitors.scheduleMonitor(
        "retry topic election",
        RetryTopicElection.INTERVAL_MS,
        trackers.retryTopicElection()::refreshClaim);
    if (purger != null) {
      monitors.scheduleMonitor("retry topic purge", purger.getIntervalMs(), purger::purgeRecords);
    }
  }

  private void logStatus() {
    statusMonitor.checkStatus(topology.limiter().stats(), findBlockingProblem());
    statusMonitor.logBreakerTransition(topology.limiter().downstream());
  }

  private void onRebalance() {
    transactionAborter.recordRebalance();
    checkDeployment();
  }

  private void checkDeployment() {
    Optional.of("Kafka was unreachable for longer than the changelogs keep tombstones")
        .filter(_ -> suspensionDetector.wasSuspendedTooLong() && statusMonitor.isBrokerReachable())
        .or(deploymentMonitor::detectChange)
        .ifPresent(description -> {
          detectedChange.complete(description);
          clientSupplier.abandonTransactions();
        });
  }

  private void onStateChange(KafkaStreams.State state) {
    progressTracker.setRunning(state == KafkaStreams.State.RUNNING);

    if (state == KafkaStreams.State.RUNNING) {
      long restoredRecordCount = restoreListener.getAndResetRecordCount();
      if (restoredRecordCount > 0) {
        LOG.info("Restored {} changelog records", restoredRecordCount);
      }
      LOG.info("Ready, with partitions {}", listActivePartitions());
    } else if (state == KafkaStreams.State.ERROR) {
      failure.complete(new IllegalStateException("another instance shut the deployment down"));
    }
  }

  private List<Integer> listActivePartitions() {
    return streams.metadataForLocalThreads().stream()
        .flatMap(thread -> thread.activeTasks().stream())
        .map(task -> task.taskId().partition())
        .sorted()
        .toList();
  }

  private void closeStreams() {
    if (detectedChange.isDone()) {
      clientSupplier.abandonTransactions();
    }
    CloseOptions closeOptions =
        CloseOptions.timeout(CLOSE_TIMEOUT)
            .withGroupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    if (!streams.close(closeOptions)) {
      throw new IllegalStateException(
          detectedChange.thenApply(description -> description + ", and Sluice ").getNow("")
              + "could not commit before stopping. The last events will be read again",
          failure.getNow(null));
    }
  }
}
