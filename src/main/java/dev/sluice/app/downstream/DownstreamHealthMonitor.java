package dev.sluice.app.downstream;

import dev.sluice.app.concurrent.GuardedTask;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.internal.text.ControlCharacterFilter;
import dev.sluice.policy.Health;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Supplies the configured lag and load readings, which background threads measure. A probe runs
 * only while {@link #get} is being called, so only the instance that coordinates the cap sends
 * requests. Thread-safe.
 */
public final class DownstreamHealthMonitor implements Supplier<Health>, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DownstreamHealthMonitor.class);
  private static final long IDLE_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long RETRY_DELAY_MS = 1000;

  private final class ProbePoller {
    final Supplier<HealthProbe> probeFactory;
    final AtomicBoolean isRunning = new AtomicBoolean();
    final Runnable guardedPollLoop =
        new GuardedTask("downstream health", describeFailure, this::pollWhileRequested);
    volatile Health.@Nullable Reading reading;
    volatile @Nullable String problem;

    ProbePoller(Supplier<HealthProbe> probeFactory) {
      this.probeFactory = probeFactory;
    }

    Health.@Nullable Reading getLatestReading() {
      if (!isClosed && isRunning.compareAndSet(false, true)) {
        Thread.ofPlatform().daemon().name("sluice-health").start(guardedPollLoop);
      }
      return reading;
    }

    private void pollWhileRequested() {
      try (HealthProbe probe = probeFactory.get()) {
        while (!isClosed && System.nanoTime() - lastRequestNanos < IDLE_TIMEOUT_NANOS) {
          HealthProbe.ProbeResult result = measureOrReportFailure(probe);
          reading = result.reading();
          updateErrorMessage(result.problem());
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(result.nextPollDelayMs()));
        }
      } finally {
        reading = null;
        problem = null;
        isRunning.set(false);
      }
    }

    private HealthProbe.ProbeResult measureOrReportFailure(HealthProbe probe) {
      try {
        return probe.measureHealth();
      } catch (RuntimeException e) {
        return new HealthProbe.ProbeResult(
            null,
            probe.getFailureMessagePrefix() + ": " + describeFailure.apply(e),
            RETRY_DELAY_MS);
      }
    }

    private void updateErrorMessage(@Nullable String newProblem) {
      String printableProblem =
          newProblem == null || isClosed ? null : ControlCharacterFilter.sanitizeLine(newProblem);
      if (printableProblem != null && !printableProblem.equals(problem)) {
        LOG.warn(printableProblem);
      } else if (printableProblem == null && problem != null && !isClosed) {
        LOG.info("The downstream health probe has recovered");
      }
      problem = printableProblem;
    }
  }

  private final Function<Throwable, String> describeFailure;
  private final Optional<ProbePoller> lagPoller;
  private final Optional<ProbePoller> loadPoller;
  private volatile long lastRequestNanos;
  private volatile boolean isClosed;

  /**
   * Creates a monitor. {@code describeFailure} turns a probe's exception into a message without
   * secrets.
   */
  public DownstreamHealthMonitor(
      Configuration config,
      AdminFacade admin,
      List<TopicInfo> outputs,
      Function<Throwable, String> describeFailure) {
    this.describeFailure = describeFailure;
    lagPoller =
        config
            .downstream()
            .consumerGroup()
            .map(groupId ->
                new ProbePoller(() ->
                    new ConsumerLagProbe(
                        admin.getGroup(groupId),
                        groupId,
                        outputs,
                        new TopicRecordClient(config.kafka()))));
    loadPoller =
        config
            .downstream()
            .query()
            .map(query -> new ProbePoller(() -> new PrometheusQueryProbe(query)));
  }

  @Override
  public Health get() {
    lastRequestNanos = System.nanoTime();
    return new Health(
        lagPoller.map(ProbePoller::getLatestReading).orElse(null),
        loadPoller.map(ProbePoller::getLatestReading).orElse(null));
  }

  public List<String> getErrorMessages() {
    return Stream.concat(lagPoller.stream(), loadPoller.stream())
        .map(poller -> poller.problem)
        .filter(Objects::nonNull)
        .toList();
  }

  @Override
  public void close() {
    isClosed = true;
  }
}
