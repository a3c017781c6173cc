package dev.sluice.internal.cap.coordinator;

import dev.sluice.policy.Health;

/** Adjusts the cap's rate in response to one health signal. */
interface FeedbackController {
  /**
   * Returns the cap's new rate, before it is clamped. Returns {@code rate} unchanged if the health
   * reading was already processed.
   */
  double computeNextRate(double rate, Health.Reading reading, long nowMs);
}
