package dev.sluice.app.downstream;

import dev.sluice.policy.Health;
import org.jspecify.annotations.Nullable;

/** Measures one signal of the downstream's health. Confined to one thread. */
interface HealthProbe extends AutoCloseable {
  /**
   * The result of one measurement of the downstream's lag or load.
   *
   * @param reading null if the measurement produced no value
   * @param problem a message for the operator, or null
   */
  record ProbeResult(
      Health.@Nullable Reading reading, @Nullable String problem, long nextPollDelayMs) {}

  /** Takes one measurement. Throws an unchecked exception if the source is unavailable. */
  ProbeResult measureHealth();

  /** Returns the text that precedes the cause in the message about a failed measurement. */
  String getFailureMessagePrefix();

  @Override
  default void close() {}
}
