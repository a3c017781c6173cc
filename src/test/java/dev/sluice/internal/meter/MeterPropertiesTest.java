package dev.sluice.internal.meter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.PropertyRunner;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.TimeMeter;
import java.time.Duration;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class MeterPropertiesTest {
  private static final long START_MS = 1_700_000_000_000L;

  /** A request that arrives {@code delayMs} after the previous one. */
  record Request(long delayMs, long cost, boolean hasWaitingEvent) {}

  private static List<Request> generateRequests(PropertyRunner random) {
    return random.nextList(
        50,
        400,
        () ->
            new Request(
                random.nextLong(0, random.pickOne(3, 300, 20_000)),
                random.nextLong(1, 12),
                random.pickOne(true, false)));
  }

  private static Limit generateLimit(PropertyRunner random) {
    return new Limit(
        random.pickOne(Algorithm.values()),
        Rate.of(random.nextLong(12, 500), Duration.ofMillis(random.nextLong(1000, 30_000))),
        random.nextLong(12, 100),
        Cost.of("cost"));
  }

  @Test
  void neverExceedsRateBoundInAnyInterval() {
    PropertyRunner.checkProperty(
        1000,
        random -> {
          Limit limit = generateLimit(random);
          List<Request> requests = generateRequests(random);
          EventHistory history = new EventHistory();
          Meter meter = limit.createMeter(START_MS);
          long nowMs = START_MS;
          for (Request request : requests) {
            nowMs += request.delayMs();
            meter.advanceTo(nowMs, request.hasWaitingEvent());
            if (meter.getWaitMs(request.cost()) == 0) {
              meter.chargeCost(request.cost());
              long id = history.sentEvents.size();
              history.addSentEvent(
                  new EventHistory.SentEvent(id, "a", 0, request.cost(), nowMs, ""));
              history.releases.add(new EventHistory.ReleasedEvent(id, 0, nowMs, -1, ""));
            }
          }

          assertThat(history.releases).isNotEmpty();
          GuaranteeAssertions.assertRateBound(history, "a", limit);
        });
  }

  @Test
  void admitsExactlyAtReportedWaitTime() {
    PropertyRunner.checkProperty(
        500,
        random -> {
          Limit limit = generateLimit(random);
          List<Request> requests = generateRequests(random);
          Meter meter = limit.createMeter(START_MS);
          long nowMs = START_MS;
          for (Request request : requests) {
            nowMs += request.delayMs() % 50;
            meter.advanceTo(nowMs, false);
            long waitMs = meter.getWaitMs(request.cost());
            if (waitMs > 0) {
              meter.advanceTo(nowMs + waitMs - 1, request.hasWaitingEvent());
              assertThat(meter.getWaitMs(request.cost())).isEqualTo(1);
              nowMs += waitMs;
              meter.advanceTo(nowMs, request.hasWaitingEvent());
            }
            assertThat(meter.getWaitMs(request.cost())).isZero();
            meter.chargeCost(request.cost());
          }
        });
  }

  @Test
  void restoresEqualStateAndReplenishesAtReportedTime() {
    PropertyRunner.checkProperty(
        500,
        random -> {
          Limit limit = generateLimit(random);
          List<Request> requests = generateRequests(random);
          Meter meter = limit.createMeter(START_MS);
          Meter restoredMeter = limit.createMeter(START_MS);
          long nowMs = START_MS;
          for (Request request : requests) {
            nowMs += request.delayMs();
            meter.advanceTo(nowMs, request.hasWaitingEvent());
            restoredMeter.advanceTo(nowMs, request.hasWaitingEvent());
            assertThat(restoredMeter.getWaitMs(request.cost()))
                .isEqualTo(meter.getWaitMs(request.cost()));
            if (meter.getWaitMs(request.cost()) == 0) {
              meter.chargeCost(request.cost());
            }
            restoredMeter = limit.createMeter(nowMs);
            restoredMeter.restoreState(meter.saveState());
          }
          long replenishedAtMs = meter.getFullyReplenishedAtMs();
          if (replenishedAtMs > nowMs) {
            meter.advanceTo(replenishedAtMs - 1, false);
            assertThat(meter.getBalance()).isLessThan(limit.burst());
          }
          meter.advanceTo(replenishedAtMs, false);
          assertThat(meter.getBalance()).isGreaterThanOrEqualTo(limit.burst());
        });
  }

  @Test
  void slidingLogAdmitsWheneverWindowHasCapacity() {
    PropertyRunner.checkProperty(
        500,
        random -> {
          Limit randomLimit = generateLimit(random);
          List<Request> requests = generateRequests(random);
          Limit limit = new Limit(Algorithm.SLIDING_LOG, randomLimit.rate(), 1, randomLimit.cost());
          Meter meter = limit.createMeter(START_MS);
          NavigableMap<Long, Long> chargesByTime = new TreeMap<>();
          long nowMs = START_MS;
          for (Request request : requests) {
            nowMs += request.delayMs() % 500;
            meter.advanceTo(nowMs, request.hasWaitingEvent());
            long costInWindow =
                chargesByTime.tailMap(nowMs - limit.rate().periodMs(), false).values().stream()
                    .mapToLong(cost -> cost)
                    .sum();
            boolean fits = costInWindow + request.cost() <= limit.burst();
            assertThat(meter.getWaitMs(request.cost()) == 0).isEqualTo(fits);
            if (fits) {
              meter.chargeCost(request.cost());
              chargesByTime.merge(nowMs, request.cost(), Long::sum);
            }
          }
        });
  }

  @Test
  void tokenBucketMatchesBucket4j() {
    PropertyRunner.checkProperty(
        1000,
        random -> {
          Limit randomLimit = generateLimit(random);
          List<Request> requests = generateRequests(random);
          Rate rate = randomLimit.rate();
          long burst = Math.max(12, randomLimit.burst());
          Meter meter =
              new Limit(Algorithm.TOKEN_BUCKET, rate, burst, randomLimit.cost())
                  .createMeter(START_MS);
          AtomicLong nowMs = new AtomicLong(START_MS);
          Bucket referenceBucket =
              Bucket.builder()
                  .addLimit(limit ->
                      limit
                          .capacity(burst)
                          .refillGreedy(
                              rate.amount().longValueExact(), Duration.ofMillis(rate.periodMs())))
                  .withCustomTimePrecision(createTimeMeter(nowMs))
                  .build();
          for (Request request : requests) {
            meter.advanceTo(nowMs.addAndGet(request.delayMs()), false);
            long referenceWaitNanos =
                referenceBucket.estimateAbilityToConsume(request.cost()).getNanosToWaitForRefill();
            // Bucket4j rounds its wait down to a nanosecond, and Sluice up to a millisecond.
            assertThat(meter.getWaitMs(request.cost()) * 1_000_000 - referenceWaitNanos)
                .isBetween(0L, 1_000_000L);
            boolean passes = meter.getWaitMs(request.cost()) == 0;
            assertThat(passes).isEqualTo(referenceBucket.tryConsume(request.cost()));
            if (passes) {
              meter.chargeCost(request.cost());
            }
            assertThat(meter.getBalance()).isEqualTo(referenceBucket.getAvailableTokens());
          }
        });
  }

  private static TimeMeter createTimeMeter(AtomicLong nowMs) {
    return new TimeMeter() {
      @Override
      public long currentTimeNanos() {
        return nowMs.get() * 1_000_000;
      }

      @Override
      public boolean isWallClockBased() {
        return true;
      }
    };
  }
}
