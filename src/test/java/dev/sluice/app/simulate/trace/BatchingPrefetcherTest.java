package dev.sluice.app.simulate.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BatchingPrefetcherTest {
  @Test
  void rethrowsProducerFailureAfterEarlierItems() {
    try (BatchingPrefetcher<Integer> prefetcher =
        new BatchingPrefetcher<>(
            "test",
            sink -> {
              IntStream.range(0, 10_000).boxed().forEach(sink);
              throw new IllegalStateException("broken");
            })) {
      assertThat(Stream.generate(prefetcher::next).limit(10_000).toList())
          .isEqualTo(IntStream.range(0, 10_000).boxed().toList());
      assertThatThrownBy(prefetcher::next).hasMessage("broken");
    }
  }

  @Test
  void boundsReadAheadAndStopsProducerOnClose() {
    AtomicInteger producedCount = new AtomicInteger();
    try (BatchingPrefetcher<Integer> prefetcher =
        new BatchingPrefetcher<>(
            "test", sink -> Stream.generate(producedCount::incrementAndGet).forEach(sink))) {
      assertThat(prefetcher.next()).isEqualTo(1);
    }

    assertThat(producedCount).hasValueLessThan(10_000);
  }
}
