package dev.sluice.streams;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RocksDbMemoryBudgetTest {
  @ParameterizedTest
  @CsvSource({"256, 90, 16", "512, 180, 41", "1024, 256, 256", "1024, 512, 131", "65536, 512, 256"})
  void fitsTheCacheBesideTheHeap(long limitMib, long heapMib, long expectedCacheMib) {
    assertThat(RocksDbMemoryBudget.calculateCacheBytes(limitMib << 20, heapMib << 20))
        .isEqualTo(expectedCacheMib << 20);
  }
}
