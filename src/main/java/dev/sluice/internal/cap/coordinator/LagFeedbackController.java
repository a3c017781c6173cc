package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.meter.Meter;
import dev.sluice.policy.Health;
import java.util.ArrayList;
import java.util.List;

/**
 * Sets the rate to the consumer's measured throughput, plus a proportional term that brings the lag
 * to its target within a few seconds. The throughput is the released events minus the growth in
 * lag. There is no integral term, so errors do not accumulate and cause oscillation.
 */
final class LagFeedbackController implements FeedbackController {
  private static final double MIN_WINDOW_MS = 1500;

  /**
   * The minimum time over which a lag error is corrected. It is over twice the delay until a rate
   * change affects the lag, so that the lag does not overshoot.
   */
  private static final double MIN_SETTLING_MS = 3000;

  /**
   * With no lag, the consumer's capacity is unknown, so the rate grows by this fraction per window.
   */
  private static final double PROBE_GROWTH_PER_WINDOW = 0.4;

  private record LagSample(long atMs, double lag, double releasedEvents) {}

  private final double targetLag;
  private final ThroughputHistory throughput;
  private final List<LagSample> samples = new ArrayList<>();

  LagFeedbackController(long targetLag, ThroughputHistory throughput) {
    this.targetLag = (double) targetLag;
    this.throughput = throughput;
  }

  @Override
  public double computeNextRate(double rate, Health.Reading reading, long nowMs) {
    LagSample sample =
        new LagSample(
            reading.atMs(),
            Math.clamp(reading.value(), 0, (double) Meter.MAX_AMOUNT),
            throughput.getReleasedEventsAt(reading.atMs()));
    if (samples.isEmpty()) {
      samples.add(sample);
      return sample.lag() > 2 * targetLag ? 0 : rate;
    }
    double sampleIntervalMs = (double) (sample.atMs() - samples.getLast().atMs());
    if (sampleIntervalMs <= 0) {
      return rate;
    }
    samples.add(sample);
    // A consumer that commits infrequently reports changes late, and needs slower corrections.
    double delayMs = Math.max(sampleIntervalMs, 2.0 * (double) (nowMs - sample.atMs()));
    double windowMs = Math.max(MIN_WINDOW_MS, delayMs);
    while (samples.size() > 2 && (double) (sample.atMs() - samples.get(1).atMs()) >= windowMs) {
      samples.remove(0);
    }
    LagSample oldestSample = samples.get(0);
    double consumedPerMs =
        (sample.releasedEvents()
                - oldestSample.releasedEvents()
                - (sample.lag() - oldestSample.lag()))
            / (double) (sample.atMs() - oldestSample.atMs());
    double correctedRate =
        1000
            * throughput.getMeanCost()
            * (consumedPerMs + (targetLag - sample.lag()) / Math.max(MIN_SETTLING_MS, 2 * delayMs));
    double headroom = 1 - 2 * sample.lag() / targetLag;
    return headroom > 0
        ? Math.max(
            correctedRate,
            rate * (1 + PROBE_GROWTH_PER_WINDOW * headroom * sampleIntervalMs / windowMs))
        : correctedRate;
  }
}
