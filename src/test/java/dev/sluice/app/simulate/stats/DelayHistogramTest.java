package dev.sluice.app.simulate.stats;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class DelayHistogramTest {
  private static DelayHistogram createWithRange(long firstMs, long lastMs) {
    DelayHistogram delays = new DelayHistogram();
    LongStream.rangeClosed(firstMs, lastMs).forEach(delays::recordDelay);
    return delays;
  }

  @Test
  void smallSampleIsExactAndCountsPassedEventsAsZero() {
    assertThat(createWithRange(1, 1000).computePercentiles(0))
        .isEqualTo(new DelayPercentiles(500, 900, 990, 1000));
    assertThat(createWithRange(1, 20).computePercentiles(80))
        .isEqualTo(new DelayPercentiles(0, 10, 19, 20));
  }

  @Test
  void largeSampleHasUnderOnePercentErrorAndBoundedHeap() {
    DelayHistogram delays = createWithRange(1, 10);
    delays.mergeFrom(createWithRange(11, 99_000));
    delays.mergeFrom(createWithRange(99_001, 100_000));

    assertThat(delays.getCount()).isEqualTo(100_000);
    assertThat(delays.computePercentiles(0).p50Ms()).isBetween(50_000L, 50_499L);
    assertThat(delays.computePercentiles(100_000).p99Ms()).isBetween(98_000L, 98_979L);
    assertThat(delays.computePercentiles(0).maxMs()).isEqualTo(100_000);
    assertThat(delays.getHeapBytes()).isBetween(1000L, 20_000L);
  }
}
