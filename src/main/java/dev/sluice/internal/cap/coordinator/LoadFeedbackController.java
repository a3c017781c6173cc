package dev.sluice.internal.cap.coordinator;

import dev.sluice.policy.Adaptation;
import dev.sluice.policy.Health;

/**
 * Steps the rate towards the center of the load band, assuming that load is proportional to rate.
 * It takes the next step when the load has responded to the last one, or after a step interval. The
 * signal's delay is unknown, so each oscillation across the band doubles that interval.
 */
final class LoadFeedbackController implements FeedbackController {
  private static final long MIN_STEP_INTERVAL_MS = 2000;
  private static final long MAX_STEP_INTERVAL_MS = 64_000;

  /**
   * The load counts as having responded to a rate change once it has changed by this fraction of
   * that rate change, on a log scale.
   */
  private static final double MIN_RESPONSE_FRACTION = 0.7;

  private final Adaptation.ToLoad band;
  private final ThroughputHistory throughput;
  private long stepIntervalMs = MIN_STEP_INTERVAL_MS;
  private long lastOutOfBandMs;
  private int direction;
  private boolean wasInBand;

  /**
   * The number of consecutive rate changes in the current direction since the load left its target
   * range.
   */
  private int stepCount;

  private long lastStepMs = Long.MIN_VALUE / 2;
  private double loadAtLastStep;
  private double lastStepFactor;

  LoadFeedbackController(Adaptation.ToLoad band, ThroughputHistory throughput) {
    this.band = band;
    this.throughput = throughput;
  }

  @Override
  public double computeNextRate(double rate, Health.Reading reading, long nowMs) {
    double load = reading.value();
    int requiredDirection = load > band.high() ? -1 : load < band.low() ? 1 : 0;
    if (requiredDirection == 0) {
      wasInBand = true;
      return rate;
    }
    boolean reversesDirection = requiredDirection == -direction;
    if (reversesDirection
        && reading.atMs() - lastOutOfBandMs < Math.max(4, stepCount) * stepIntervalMs) {
      stepIntervalMs = Math.min(MAX_STEP_INTERVAL_MS, 2 * stepIntervalMs);
    }
    stepCount = reversesDirection || wasInBand ? 0 : stepCount;
    lastOutOfBandMs = reading.atMs();
    direction = requiredDirection;
    wasInBand = false;
    long sinceLastStepMs = reading.atMs() - lastStepMs;
    // A new overload lowers the rate immediately.
    if (sinceLastStepMs
            < (hasRespondedToLastRateChange(load) ? MIN_STEP_INTERVAL_MS : stepIntervalMs)
        && !(reversesDirection && requiredDirection < 0)) {
      return rate;
    }
    stepCount++;
    lastStepMs = Math.max(nowMs, reading.atMs());
    loadAtLastStep = load;
    lastStepFactor = computeRateChangeFactor(load, requiredDirection);
    // Step down from the actual throughput, or a rate far above it would take several steps to have
    // any effect.
    return lastStepFactor
        * (requiredDirection > 0
            ? rate
            : Math.min(rate, Math.max(rate / 2, throughput.getCostPerSecond())));
  }

  private boolean hasRespondedToLastRateChange(double load) {
    return Math.log(load / loadAtLastStep) / Math.log(lastStepFactor) >= MIN_RESPONSE_FRACTION;
  }

  private double computeRateChangeFactor(double load, int requiredDirection) {
    double bandCenter = (band.low() + band.high()) / 2;
    double ratio = bandCenter > 0 && load > 0 ? bandCenter / load : requiredDirection + 1;
    // Successive decreases grow, because a utilization saturates at 1 however large the overload.
    return requiredDirection > 0
        ? Math.clamp(ratio, 1.05, 1.5)
        : Math.max(0.5, Math.pow(Math.min(0.95, ratio), stepCount));
  }
}
