package dev.sluice.app.runtime.monitor;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.event.Stats;
import dev.sluice.report.DownstreamReport;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tracks broker reachability, and logs changes in an instance's problems, breaker state and totals.
 * One thread runs the checks, and any thread may read the broker status.
 */
public final class StatusMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(StatusMonitor.class);
  private static final long REPORT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final int PING_TIMEOUT_MS = 5000;

  private final AdminFacade admin;
  private final String bootstrapServers;
  private @Nullable KafkaFuture<String> pendingPing;
  private volatile boolean isBrokerReachable = true;
  private volatile long reachableSinceNanos = System.nanoTime();
  private Optional<String> lastProblem = Optional.empty();
  private boolean wasBreakerOpen;
  private String lastReportedTotals = "";
  private long nextReportNanos = System.nanoTime();

  public StatusMonitor(AdminFacade admin, String bootstrapServers) {
    this.admin = admin;
    this.bootstrapServers = bootstrapServers;
  }

  /** Returns the result of the last ping. Streams stays RUNNING even if no broker is reachable. */
  public boolean isBrokerReachable() {
    return isBrokerReachable;
  }

  public Optional<String> getBrokerErrorMessage() {
    return isBrokerReachable ? Optional.empty() : Optional.of(describeUnreachableBroker());
  }

  private String describeUnreachableBroker() {
    return "Kafka at " + bootstrapServers + " does not respond. Events wait until it does";
  }

  public long getBrokerReachableDurationMs() {
    return isBrokerReachable
        ? TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - reachableSinceNanos)
        : 0;
  }

  public void checkStatus(Stats stats, Optional<String> problem) {
    if (!problem.equals(lastProblem)) {
      lastProblem = problem;
      lastProblem.ifPresentOrElse(LOG::warn, () -> LOG.info("Making progress again"));
    }
    if (pendingPing != null && pendingPing.isDone()) {
      updateBrokerReachability(!pendingPing.isCompletedExceptionally());
    }
    if (pendingPing == null || pendingPing.isDone()) {
      pendingPing = admin.pingCluster(PING_TIMEOUT_MS);
    }
    if (System.nanoTime() - nextReportNanos >= 0) {
      logTotalsIfChanged(stats);
    }
  }

  public void logBreakerTransition(Optional<DownstreamReport> downstream) {
    downstream.ifPresent(report -> {
      boolean isOpen = report.state() == DownstreamReport.State.BREAKER_OPEN;
      if (isOpen && !wasBreakerOpen) {
        LOG.warn(
            "The breaker is open, so events wait{}{}",
            report.lag() == null ? "" : ". Lag: " + report.lag().longValue(),
            report.load() == null ? "" : ". Query: " + report.load());
      } else if (wasBreakerOpen && !isOpen) {
        LOG.info("The breaker has closed");
      }
      wasBreakerOpen = isOpen;
    });
  }

  private void updateBrokerReachability(boolean isReachable) {
    if (isReachable && !isBrokerReachable) {
      reachableSinceNanos = System.nanoTime();
      LOG.info("Kafka at {} responds again", bootstrapServers);
    } else if (!isReachable && isBrokerReachable) {
      LOG.warn(describeUnreachableBroker());
    }
    isBrokerReachable = isReachable;
  }

  /** Logs the totals at shutdown. Must be called before the partitions are revoked. */
  public void logFinalTotals(Stats stats) {
    logTotalsIfChanged(stats);
    if (stats.waitingEvents() > 0) {
      LOG.info("Still waiting in this instance's partitions: {} events", stats.waitingEvents());
    }
  }

  /** Logs the counts of dropped, dead-lettered, lost and ignored records, if they have changed. */
  private void logTotalsIfChanged(Stats stats) {
    String totals = formatTotals(stats);
    if (!totals.equals(lastReportedTotals) && !totals.isEmpty()) {
      LOG.info("In this instance's partitions so far: {}", totals);
      nextReportNanos = System.nanoTime() + REPORT_INTERVAL_NANOS;
      lastReportedTotals = totals;
    }
  }

  private static String formatTotals(Stats stats) {
    return Stream.of(
            Map.entry("dropped", stats.dropped()),
            Map.entry("dead-lettered", stats.deadLettered()),
            Map.entry("lost from the retry topic", stats.lost()),
            Map.entry("retry or shares records ignored", stats.ignored()))
        .filter(total -> total.getValue() > 0)
        .map(total -> total.getValue() + " " + total.getKey())
        .collect(joining(", "));
  }
}
