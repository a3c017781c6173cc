package dev.sluice.app.runtime;

import dev.sluice.app.concurrent.GuardedTask;
import dev.sluice.app.concurrent.MonitorScheduler;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.controlplane.ConfigFileWatcher;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.error.ErrorMessageMapper;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.extract.EventExtractors;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.provision.ProvisionedTopics;
import dev.sluice.app.runtime.monitor.StatusMonitor;
import dev.sluice.app.schema.registry.RegistryOutageException;
import dev.sluice.app.startup.DeploymentPreparer;
import dev.sluice.app.startup.DeploymentStateTrackers;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The lifecycle of one Sluice instance. It prepares the deployment and runs Kafka Streams until a
 * stop is requested. It repeats both steps after a change to a topic or to the deployment, and
 * after a schema registry outage.
 */
public final class SluiceApplication {
  private static final Logger LOG = LoggerFactory.getLogger(SluiceApplication.class);

  /**
   * For this long after a topic change, a failure causes a restart instead of an exit. Instances
   * that have not yet detected the change can make this instance fail.
   */
  private static final long RESTART_GRACE_PERIOD_NANOS = TimeUnit.SECONDS.toNanos(20);

  private final Configuration config;
  private final ConfigFileWatcher.@Nullable ConfigSource configFileSource;
  private volatile @Nullable InstanceStatus instanceStatus;
  private volatile boolean failed;
  private long gracePeriodEndNanos = System.nanoTime();

  /**
   * Creates the application. If {@code configFileSource} is not null, edits of the file's policies
   * are published while it runs.
   */
  public SluiceApplication(
      Configuration config, ConfigFileWatcher.@Nullable ConfigSource configFileSource) {
    this.config = config;
    this.configFileSource = configFileSource;
  }

  /**
   * Returns the instance's status, or empty until the topics are provisioned and the policies are
   * loaded.
   */
  public Optional<InstanceStatus> getInstanceStatus() {
    return Optional.ofNullable(instanceStatus);
  }

  /**
   * Returns whether the instance has neither failed nor stalled. Starting, restoring and waiting
   * for Kafka or the schema registry all count as live.
   */
  public boolean isLive() {
    return !failed && getInstanceStatus().map(InstanceStatus::isLive).orElse(true);
  }

  /** Returns whether the instance is processing its assigned partitions and committing. */
  public boolean isReady() {
    return getInstanceStatus().map(InstanceStatus::isReady).orElse(false);
  }

  /**
   * Runs until {@code stopSignal} completes, then commits and leaves the group.
   *
   * @param apiAddress see {@link InstanceIdAndAddress#address}
   * @throws ConfigurationException if the topics or the stored state conflict with the
   *     configuration
   * @throws SluiceFatalException on any other failure
   */
  public void run(String apiAddress, CompletableFuture<?> stopSignal) {
    try (AdminFacade admin = new AdminFacade(config.kafka())) {
      admin.awaitConnection();
      if (stopSignal.isDone()) {
        return;
      }
      DeploymentStateTrackers trackers = DeploymentStateTrackers.create(config, admin);
      ProvisionedTopics provisionedTopics =
          DeploymentPreparer.prepareDeployment(config, admin, trackers);
      try (DeploymentContext context =
          DeploymentContext.openForInstance(config, admin, provisionedTopics)) {
        runUntilStopped(
            context,
            trackers,
            provisionedTopics,
            InstanceIdAndAddress.create(apiAddress),
            stopSignal);
      }
    } catch (KafkaException | IllegalArgumentException | IllegalStateException e) {
      throw ErrorMessageMapper.toFatalException(e, config);
    } finally {
      failed = !stopSignal.isDone();
    }
  }

  private void runUntilStopped(
      DeploymentContext context,
      DeploymentStateTrackers trackers,
      ProvisionedTopics initialTopics,
      InstanceIdAndAddress identity,
      CompletableFuture<?> stopSignal) {
    StatusMonitor statusMonitor =
        new StatusMonitor(context.getAdmin(), config.kafka().bootstrapServers());
    EventExtractors extractors = ConfiguredTopology.createExtractors(config);
    CompressionFallback compression = new CompressionFallback();
    RegistryOutageBackoff registryBackoff =
        new RegistryOutageBackoff(extractors.getSchemaResolver());
    Function<ProvisionedTopics, StreamsRunner> runnerFactory =
        provisionedTopics -> {
          context
              .getPolicyStore()
              .getActivePolicies()
              .setMaxRecordBytes(provisionedTopics.template().getMaxInputMessageBytes());
          return new StreamsRunner(
              context,
              trackers,
              extractors,
              compression,
              provisionedTopics,
              identity,
              statusMonitor);
        };
    ConfigFileWatcher configFileWatcher =
        new ConfigFileWatcher(context.getPolicyStore(), config, configFileSource);
    configFileWatcher.start();
    InstanceStatus status =
        new InstanceStatus(
            context,
            trackers.lossRecorder(),
            identity,
            statusMonitor,
            configFileWatcher,
            registryBackoff,
            runnerFactory.apply(initialTopics));
    instanceStatus = status;
    MonitorScheduler monitors = new MonitorScheduler("file-monitor", context::describeFailure);
    Runnable sampleSeries =
        new GuardedTask("time series", context::describeFailure, status::sampleThroughput);
    try {
      monitors.scheduleMonitor(
          "policy file", ConfigFileWatcher.POLL_INTERVAL_MS, configFileWatcher::pollFile);
      while (true) {
        LOG.info(
            "Starting {}: {}, tenant from {}", config.name(), config.topics(), config.tenant());
        StreamsRunner.TerminationCause termination =
            status.getRunner().runUntilTerminated(stopSignal, sampleSeries);
        Optional<RegistryOutageException> outage =
            termination.failure().flatMap(ErrorMessageMapper::findRegistryOutage);
        if (outage.isPresent()) {
          registryBackoff.awaitRegistryRecovery(
              outage.get(), stopSignal, status.getRunner()::hasDeploymentChanged, sampleSeries);
        } else {
          throwUnlessRestartable(termination);
        }
        if (stopSignal.isDone()) {
          return;
        }
        status.replaceRunner(
            runnerFactory.apply(
                DeploymentPreparer.prepareDeployment(config, context.getAdmin(), trackers)));
      }
    } finally {
      monitors.shutdownNow();
    }
  }

  private void throwUnlessRestartable(StreamsRunner.TerminationCause termination) {
    if (termination.restartReason().isPresent()) {
      LOG.warn("{}. Restarting Kafka Streams", termination.restartReason().get());
      gracePeriodEndNanos = System.nanoTime() + RESTART_GRACE_PERIOD_NANOS;
    } else if (termination.failure().isPresent()) {
      SluiceFatalException failure =
          ErrorMessageMapper.toFatalException(termination.failure().get(), config);
      if (System.nanoTime() - gracePeriodEndNanos > 0) {
        throw failure;
      }
      LOG.warn("Restarting Kafka Streams: {}", failure.getMessage());
    }
  }
}
