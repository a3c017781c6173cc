package dev.sluice.internal.streams.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import org.junit.jupiter.api.Test;

/** Sizes are in MiB. The disk has 100,000 MiB, of which 1,024 are the reserve. */
class DiskSpaceMonitorTest {
  private final DiskSpaceMonitor monitor = new DiskSpaceMonitor(new File("."), () -> 0);

  private boolean isFull(long freeMib, long waitingMib) {
    return monitor.isNearlyFull(freeMib << 20, 100_000L << 20, waitingMib << 20);
  }

  @Test
  void reportsFullBelowReserve() {
    assertThat(isFull(1024, 9000)).isFalse();
    assertThat(isFull(1023, 9000)).isTrue();
  }

  @Test
  void countsReleasedBytesAsFreeUpToHalfOfReserve() {
    assertThat(isFull(900, 9000)).isTrue();
    assertThat(isFull(900, 8900)).isTrue();
    assertThat(isFull(900, 8800)).isFalse();
    assertThat(isFull(511, 0)).isTrue();
  }

  @Test
  void reportsFullWhenAnotherProcessFillsDisk() {
    assertThat(isFull(900, 9000)).isTrue();
    assertThat(isFull(9000, 100)).isFalse();
    assertThat(isFull(900, 100)).isTrue();
  }
}
