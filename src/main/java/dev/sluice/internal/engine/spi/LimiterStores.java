package dev.sluice.internal.engine.spi;

import dev.sluice.event.Tenant;

/**
 * The stores in which a limiter keeps its state, and the limits on their growth.
 *
 * @param tenants tenant and subkey states, the partition metadata and the cap coordinator's
 *     snapshot
 * @param backlog the segments of the event queues, and the backlogs that are paged out
 */
public record LimiterStores(ByteStore tenants, ByteStore backlog, ResourceLimits resourceLimits) {
  /** The maximum size of a stored value: half of Kafka's default maximum record size. */
  public static final int MAX_VALUE_BYTES = 512 * 1024;

  /** An upper bound on the size of one write, including the key and the record overhead. */
  public static final int MAX_WRITE_BYTES = MAX_VALUE_BYTES + 4 * Tenant.MAX_BYTES;
}
