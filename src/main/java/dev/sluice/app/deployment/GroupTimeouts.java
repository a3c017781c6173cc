package dev.sluice.app.deployment;

import java.time.Duration;

/** Timeouts that determine how soon a crashed member leaves a consumer group. */
public final class GroupTimeouts {
  /**
   * Sluice's default {@code session.timeout.ms}, and the minimum that brokers allow by default. A
   * crashed instance's partitions are not processed for this long.
   */
  public static final int SESSION_TIMEOUT_MS = 6000;

  /** How long to wait for a group to empty. A crashed member stays for its session timeout. */
  public static final Duration GROUP_EXIT_TIMEOUT = Duration.ofMillis(2L * SESSION_TIMEOUT_MS);

  private GroupTimeouts() {}
}
