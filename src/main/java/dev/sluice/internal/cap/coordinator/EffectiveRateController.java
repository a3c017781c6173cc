package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.policy.Adaptation;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.report.DownstreamReport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Computes the cap's effective rate: the configured rate, reduced by the warm-up, feedback control
 * and the circuit breaker.
 */
final class EffectiveRateController {
  /**
   * The maximum age of a coordinator snapshot that counts as a handover. An older snapshot
   * indicates a restart, so the warm-up starts again.
   */
  private static final long MAX_HANDOVER_GAP_MS = 3000;

  /** With a circuit breaker, no lease is issued until the first reading or this timeout. */
  private static final long FIRST_READING_TIMEOUT_MS = 2000;

  /** The minimum idle time that resets the warm-up, so that short gaps in traffic do not. */
  private static final long MIN_IDLE_MS = 5000;

  /** An open breaker passes one event per second, and at most this fraction of the cap. */
  private static final double MAX_PROBE_FRACTION = 0.05;

  private final Downstream downstream;
  private final Supplier<Health> healthSupplier;
  private final double maxRate;
  private final CircuitBreaker breaker;
  private final @Nullable FeedbackController feedbackController;
  private final ThroughputHistory throughput = new ThroughputHistory();
  private final long startedMs;
  private Health currentHealth = Health.UNKNOWN;
  private boolean awaitingFirstReading;
  private boolean breakerJustOpened;
  private long nowMs;
  private long lastDemandMs;

  /**
   * The time at which the warm-up began. Null until the first demand after a start or a reset of
   * the warm-up.
   */
  private @Nullable Long warmUpStartMs;

  /**
   * The feedback controller's rate. It is 0 until the first reading, which means the minimum rate.
   */
  private double feedbackRate;

  EffectiveRateController(
      Downstream downstream,
      Supplier<Health> healthSupplier,
      CapCoordinator.@Nullable CoordinatorSnapshot snapshot,
      long nowMs) {
    this.downstream = downstream;
    this.healthSupplier = healthSupplier;
    this.nowMs = nowMs;
    maxRate = downstream.getSharedBucket().rate().perSecond();
    startedMs = nowMs;
    lastDemandMs = nowMs;
    awaitingFirstReading = downstream.hasBreaker();
    breaker = new CircuitBreaker(downstream, snapshot != null && snapshot.breakerOpen(), nowMs);
    feedbackController =
        switch (downstream.adaptation()) {
          case Adaptation.ToLag lag -> new LagFeedbackController(lag.target(), throughput);
          case Adaptation.ToLoad load -> new LoadFeedbackController(load, throughput);
          case null -> null;
        };
    feedbackRate = snapshot == null || feedbackController == null ? 0 : snapshot.adaptedRate();
    if (snapshot != null
        && snapshot.warmUpElapsedMs() >= 0
        && nowMs - snapshot.atMs() < MAX_HANDOVER_GAP_MS) {
      warmUpStartMs = nowMs - snapshot.warmUpElapsedMs();
    }
  }

  void recordDemand(CapMessage.Demand demand, long atMs) {
    throughput.recordDemand(demand, atMs);
    if (demand.getTotalRate() > 0) {
      warmUpStartMs = warmUpStartMs == null ? Long.valueOf(atMs) : warmUpStartMs;
      lastDemandMs = atMs;
    }
  }

  void updateRate(long toMs, long wallMs) {
    nowMs = toMs;
    throughput.recordSample(nowMs);
    Health suppliedHealth = healthSupplier.get();
    currentHealth =
        new Health(
            downstream.needsLag() ? toMonotonicReading(suppliedHealth.lag(), wallMs) : null,
            downstream.needsLoad() ? toMonotonicReading(suppliedHealth.load(), wallMs) : null);
    awaitingFirstReading &= isSignalMissing() && nowMs - startedMs < FIRST_READING_TIMEOUT_MS;
    boolean wasOpen = breaker.isOpen();
    breaker.updateState(currentHealth, nowMs);
    breakerJustOpened = breaker.isOpen() && !wasOpen;
    if (wasOpen || nowMs >= getWarmUpResetMs()) {
      warmUpStartMs = null;
    }
    Health.Reading reading =
        feedbackController instanceof LagFeedbackController
            ? currentHealth.lag()
            : currentHealth.load();
    if (feedbackController != null && reading != null) {
      double nextRate =
          feedbackController.computeNextRate(
              feedbackRate == 0 ? getWarmUpRate() : getClampedFeedbackRate(), reading, nowMs);
      // The feedback rate is also limited to the warm-up rate, so that it ramps up only while
      // health readings arrive.
      feedbackRate = Math.max(getMinRate(), Math.min(getWarmUpRate(), nextRate));
    }
  }

  /** Converts a reading's time to the monotonic clock. Returns null if it is missing or stale. */
  private Health.@Nullable Reading toMonotonicReading(
      Health.@Nullable Reading reading, long wallMs) {
    return reading == null || !reading.isUsable(wallMs)
        ? null
        : new Health.Reading(reading.value(), reading.atMs() - wallMs + nowMs);
  }

  private boolean isSignalMissing() {
    return (downstream.needsLag() && currentHealth.lag() == null)
        || (downstream.needsLoad() && currentHealth.load() == null);
  }

  double getEffectiveRate() {
    return breaker.isOpen()
        ? Math.min(throughput.getMeanCost(), MAX_PROBE_FRACTION * maxRate)
        : Math.min(getWarmUpRate(), getClampedFeedbackRate());
  }

  private double getWarmUpRate() {
    long warmUpMs = downstream.warmUpMs();
    return getWarmUpElapsedMs() >= warmUpMs || warmUpMs == 0
        ? maxRate
        : maxRate * (1 + 2.0 * (double) Math.max(0, getWarmUpElapsedMs()) / (double) warmUpMs) / 3;
  }

  private double getClampedFeedbackRate() {
    return Math.min(maxRate, Math.max(getMinRate(), feedbackRate));
  }

  private double getMinRate() {
    return downstream.adaptation() == null ? maxRate : downstream.adaptation().min().perSecond();
  }

  long getWarmUpResetMs() {
    return warmUpStartMs == null || downstream.warmUpMs() == 0
        ? Long.MAX_VALUE
        : lastDemandMs + Math.max(MIN_IDLE_MS, downstream.warmUpMs());
  }

  long getWarmUpElapsedMs() {
    return warmUpStartMs == null ? -1 : Math.max(0, nowMs - warmUpStartMs);
  }

  double getFeedbackRate() {
    return feedbackRate;
  }

  boolean hasRecentThroughput() {
    return throughput.getCostPerSecond() > 0;
  }

  boolean isAwaitingFirstReading() {
    return awaitingFirstReading;
  }

  boolean isBreakerOpen() {
    return breaker.isOpen();
  }

  boolean hasBreakerJustOpened() {
    return breakerJustOpened;
  }

  DownstreamReport createReport(@Nullable Double fairShare) {
    boolean hasCap = downstream.cap() != null;
    return new DownstreamReport(
        getState(),
        hasCap || isBreakerOpen() ? getEffectiveRate() : null,
        hasCap ? maxRate : null,
        downstream.getSharedBucket().cost().toString(),
        throughput.getCostPerSecond(),
        fairShare,
        toFiniteValue(currentHealth.lag()),
        toFiniteValue(currentHealth.load()),
        isSignalMissing());
  }

  private DownstreamReport.State getState() {
    if (isBreakerOpen()) {
      return DownstreamReport.State.BREAKER_OPEN;
    }
    if (getEffectiveRate() >= maxRate) {
      return DownstreamReport.State.FULL;
    }
    // During a warm-up, the feedback rate lags the warm-up rate by one health reading, so the
    // comparison has a margin.
    return getWarmUpRate() < maxRate && getClampedFeedbackRate() > 0.8 * getWarmUpRate()
        ? DownstreamReport.State.WARMING_UP
        : DownstreamReport.State.ADAPTED;
  }

  /** Clamps the reading to a finite value, because JSON cannot represent infinity. */
  private static @Nullable Double toFiniteValue(Health.@Nullable Reading reading) {
    return reading == null
        ? null
        : Math.clamp(reading.value(), -Double.MAX_VALUE, Double.MAX_VALUE);
  }
}
