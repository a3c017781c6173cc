package dev.sluice.internal.streams.record;

import org.apache.kafka.common.utils.Utils;

/** Assigns each tenant to the partition that owns its state. */
public final class TenantPartitioner {
  private TenantPartitioner() {}

  /** Returns the partition that Kafka's Java producer selects for a record with this key. */
  public static int getPartition(byte[] tenant, int partitionCount) {
    return Utils.toPositive(Utils.murmur2(tenant)) % partitionCount;
  }
}
