package dev.sluice.benchmark.baseline;

import java.util.Map;

/** The program that a benchmark subject runs: Sluice, or a baseline that this project wrote. */
public enum Implementation {
  /** The Sluice application, started by its launcher. */
  SLUICE("Sluice"),
  /** Sluice's library in {@link TypedOrdersTopology}. */
  LIBRARY("Sluice library"),
  /** See {@link PassThroughTopology}. */
  PASS_THROUGH("Streams pass-through"),
  /** {@link TypedOrdersTopology} without a limiter. */
  TYPED_PASS_THROUGH("Typed Streams pass-through"),
  /** See {@link RocksDbLimiterTopology}. */
  ROCKSDB_LIMITER("Streams RocksDB limiter"),
  /** {@link RedisLimiter} in a {@link TransactionalConsumerLoop}. */
  REDIS_LIMITER("Redis Lua limiter"),
  /** {@link Bucket4jLimiter} in a {@link TransactionalConsumerLoop}. */
  BUCKET4J_LIMITER("In-memory Bucket4j");

  /** The baselines that {@code --without} can exclude, by that flag's value. */
  public static final Map<String, Implementation> BASELINES_BY_FLAG_VALUE =
      Map.of(
          "floor", PASS_THROUGH,
          "usual", ROCKSDB_LIMITER,
          "redis", REDIS_LIMITER,
          "bucket4j", BUCKET4J_LIMITER);

  /** The name in tables and charts. */
  public final String label;

  Implementation(String label) {
    this.label = label;
  }

  /**
   * Returns whether excess events are released later. The Redis and Bucket4j baselines write them
   * to the retry topic, and never consume that topic.
   */
  public boolean keepsBacklog() {
    return this == SLUICE || this == LIBRARY || this == ROCKSDB_LIMITER;
  }

  public boolean enforcesLimit() {
    return this != PASS_THROUGH && this != TYPED_PASS_THROUGH;
  }
}
