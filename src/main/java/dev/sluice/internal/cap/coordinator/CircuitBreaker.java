package dev.sluice.internal.cap.coordinator;

import dev.sluice.policy.Adaptation;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import org.jspecify.annotations.Nullable;

/**
 * Opens when the lag or load exceeds its threshold. It closes after at least {@code MIN_OPEN_MS},
 * when readings taken since it opened show recovery. A missing reading never closes it.
 */
final class CircuitBreaker {
  private static final long MIN_OPEN_MS = 3000;

  private final Downstream downstream;
  private boolean open;
  private long openedAtMs;

  CircuitBreaker(Downstream downstream, boolean open, long nowMs) {
    this.downstream = downstream;
    this.open = open && downstream.hasBreaker();
    openedAtMs = nowMs - MIN_OPEN_MS;
  }

  boolean isOpen() {
    return open;
  }

  void updateState(Health health, long nowMs) {
    Long maxLag = downstream.maxLag();
    Double maxLoad = downstream.trip();
    if ((maxLag != null && exceedsThreshold(health.lag(), (double) maxLag))
        || (maxLoad != null && exceedsThreshold(health.load(), maxLoad))) {
      openedAtMs = open ? openedAtMs : nowMs;
      open = true;
    } else if (open && nowMs - openedAtMs >= MIN_OPEN_MS) {
      // The closing thresholds are lower (hysteresis), so the breaker does not reopen immediately.
      boolean lagRecovered = maxLag == null || hasRecovered(health.lag(), (double) maxLag / 2);
      boolean loadRecovered =
          maxLoad == null
              || hasRecovered(
                  health.load(),
                  downstream.adaptation() instanceof Adaptation.ToLoad load
                      ? load.high()
                      : maxLoad);
      open = !(lagRecovered && loadRecovered);
    }
  }

  private static boolean exceedsThreshold(Health.@Nullable Reading reading, double threshold) {
    return reading != null && reading.value() > threshold;
  }

  private boolean hasRecovered(Health.@Nullable Reading reading, double threshold) {
    return reading != null && reading.atMs() > openedAtMs && reading.value() <= threshold;
  }
}
