package dev.sluice.internal.engine;

import com.google.common.util.concurrent.RateLimiter;
import dev.sluice.internal.engine.metering.LimitBalances;
import dev.sluice.limit.Limit;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.TimeMeter;
import io.github.bucket4j.local.SynchronizationStrategy;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/**
 * Measures one admission decision, round-robin over 1,000 tenants whose token buckets are already
 * in memory and never empty.
 *
 * <p>In Kafka Streams, Sluice is supplied the time once per batch of events. Guava always reads its
 * own clock and Bucket4j supports both, so both variants are measured.
 */
@State(Scope.Thread)
public class DecisionBenchmark {
  private static final int TENANT_COUNT = 1000;
  private static final int RATE_PER_SECOND = 1_000_000;
  private static final long[] ONE_EVENT = {1};

  private final LimitBalances[] meterSets = new LimitBalances[TENANT_COUNT];
  private final Bucket[] buckets = new Bucket[TENANT_COUNT];
  private final Bucket[] bucketsWithSuppliedTime = new Bucket[TENANT_COUNT];
  private final RateLimiter[] limiters = new RateLimiter[TENANT_COUNT];
  private long suppliedTimeMs = System.currentTimeMillis();
  private int tenantIndex;

  public DecisionBenchmark() {
    List<Limit> limits = List.of(Limit.tokenBucket(RATE_PER_SECOND + "/s", RATE_PER_SECOND));
    TimeMeter suppliedClock =
        new TimeMeter() {
          @Override
          public long currentTimeNanos() {
            return suppliedTimeMs * 1_000_000;
          }

          @Override
          public boolean isWallClockBased() {
            return true;
          }
        };
    Arrays.setAll(meterSets, _ -> new LimitBalances(limits, suppliedTimeMs));
    Arrays.setAll(buckets, _ -> createBucket(TimeMeter.SYSTEM_MILLISECONDS));
    Arrays.setAll(bucketsWithSuppliedTime, _ -> createBucket(suppliedClock));
    Arrays.setAll(limiters, _ -> RateLimiter.create(RATE_PER_SECOND));
  }

  private static Bucket createBucket(TimeMeter clock) {
    return Bucket.builder()
        .addLimit(limit ->
            limit.capacity(RATE_PER_SECOND).refillGreedy(RATE_PER_SECOND, Duration.ofSeconds(1)))
        .withCustomTimePrecision(clock)
        .withSynchronizationStrategy(SynchronizationStrategy.NONE)
        .build();
  }

  @Benchmark
  public void sluiceGivenTime() {
    requireAdmitted(tryAcquire(meterSets[nextTenantIndex()], suppliedTimeMs));
  }

  @Benchmark
  public void sluiceReadingClock() {
    requireAdmitted(tryAcquire(meterSets[nextTenantIndex()], System.currentTimeMillis()));
  }

  @Benchmark
  public void bucket4jGivenTime() {
    requireAdmitted(bucketsWithSuppliedTime[nextTenantIndex()].tryConsume(1));
  }

  @Benchmark
  public void bucket4jReadingClock() {
    requireAdmitted(buckets[nextTenantIndex()].tryConsume(1));
  }

  @Benchmark
  public void guavaReadingClock() {
    requireAdmitted(limiters[nextTenantIndex()].tryAcquire());
  }

  private static boolean tryAcquire(LimitBalances meters, long nowMs) {
    meters.advance(nowMs, false);
    if (meters.computeWaitMs(ONE_EVENT) > 0) {
      return false;
    }
    meters.charge(ONE_EVENT);
    return true;
  }

  /** Advances the supplied time after each round, so that every decision computes a refill. */
  private int nextTenantIndex() {
    if (++tenantIndex == TENANT_COUNT) {
      tenantIndex = 0;
      suppliedTimeMs++;
    }
    return tenantIndex;
  }

  private static void requireAdmitted(boolean isAdmitted) {
    if (!isAdmitted) {
      throw new IllegalStateException("a tenant within its limit was rejected");
    }
  }
}
