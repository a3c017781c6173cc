package dev.sluice.internal.engine.spi;

/**
 * Selects the background work that a limiter schedules in addition to releases and cap messages.
 * Maintenance is the detection of lost retry records, the removal of replenished states, and the
 * limit on the age of a transaction.
 */
public enum MaintenanceMode {
  /** Runs the background work, and also requests periodic ticks to poll for policy updates. */
  POLLING,

  /**
   * Runs the background work, but requests a tick only when some is due. For policies that never
   * change.
   */
  ON_DEMAND,

  /**
   * Runs no background work. For a host such as the simulator, which has no transactions and never
   * loses a retry record.
   */
  DISABLED
}
