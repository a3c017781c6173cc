package dev.sluice.benchmark.baseline;

import dev.sluice.limit.Rate;
import io.github.bucket4j.Bandwidth;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.local.SynchronizationStrategy;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.utils.Bytes;

/**
 * A baseline with one unsynchronized Bucket4j bucket per tenant on the heap. It has no durable
 * state, eviction or backlog.
 */
final class Bucket4jLimiter implements TransactionalConsumerLoop.BatchLimiter {
  private final Map<Bytes, Bucket> buckets = new HashMap<>();
  private final Bandwidth limit;

  Bucket4jLimiter(JobConfig job) {
    Rate rate = Rate.parse(job.rate());
    limit =
        Bandwidth.builder()
            .capacity(job.burst())
            .refillGreedy(rate.amount().longValueExact(), Duration.ofMillis(rate.periodMs()))
            .build();
  }

  @Override
  public boolean[] tryConsume(List<ConsumerRecord<byte[], byte[]>> events) {
    boolean[] allowed = new boolean[events.size()];
    for (int i = 0; i < allowed.length; i++) {
      Bytes tenant = Bytes.wrap(events.get(i).key());
      allowed[i] = buckets.computeIfAbsent(tenant, _ -> createBucket()).tryConsume(1);
    }
    return allowed;
  }

  private Bucket createBucket() {
    return Bucket.builder()
        .addLimit(limit)
        .withSynchronizationStrategy(SynchronizationStrategy.NONE)
        .build();
  }
}
